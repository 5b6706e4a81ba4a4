# JNI_OnLoad finds these by name, and fails if any is missing.
-keep class ai.lutra.Native {
    native <methods>;
}
-keep class ai.lutra.LutraException {
    <init>(int, byte[]);
}
