-keep class androidx.camera.** { *; }

# The sample cancels no run, so this call stands for an app's, which brings a ProgressListener.
-keep class ai.lutra.CoroutinesKt { *** awaitDraw(...); }
