package androidx.camera.core;

import java.util.concurrent.Executor;

public final class Preview extends UseCase {
  public interface SurfaceProvider {
    void onSurfaceRequested(SurfaceRequest request);
  }

  public static final class Builder {
    public Preview build() {
      return new Preview();
    }
  }

  public native void setSurfaceProvider(Executor executor, SurfaceProvider provider);
}
