package ai.lutra;

/** Hears how far a run has come, on the thread that runs. */
public interface ProgressListener {
  /** {@code done} rises to 1. An exception cancels the run, which then throws it. */
  void onProgress(float done);
}
