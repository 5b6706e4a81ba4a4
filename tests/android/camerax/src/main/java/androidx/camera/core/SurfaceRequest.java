package androidx.camera.core;

import android.util.Size;
import android.view.Surface;
import androidx.core.util.Consumer;
import java.util.concurrent.Executor;

public final class SurfaceRequest {
  public abstract static class Result {}

  public abstract static class TransformationInfo {
    public abstract int getRotationDegrees();
  }

  public interface TransformationInfoListener {
    void onTransformationInfoUpdate(TransformationInfo info);
  }

  public native Size getResolution();

  public native void setTransformationInfoListener(
      Executor executor, TransformationInfoListener listener);

  public native void clearTransformationInfoListener();

  public native void provideSurface(Surface surface, Executor executor, Consumer<Result> listener);
}
