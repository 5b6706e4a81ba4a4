package androidx.camera.core;

import java.util.concurrent.Executor;

public final class ImageAnalysis extends UseCase {
  public interface Analyzer {
    void analyze(ImageProxy image);
  }

  public static final class Builder {
    public ImageAnalysis build() {
      return new ImageAnalysis();
    }
  }

  public native void setAnalyzer(Executor executor, Analyzer analyzer);
}
