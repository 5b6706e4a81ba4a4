# JNI_OnLoad finds these by name, and fails if any is missing.
-keep class ai.lutra.Native {
    native <methods>;
}
-keep class ai.lutra.LutraException {
    <init>(int, byte[]);
}
-keepclassmembers class * implements ai.lutra.ProgressListener {
    void onProgress(float);
}
-keep interface ai.lutra.ProgressListener { *; }
