package ai.lutra;

import android.annotation.SuppressLint;
import androidx.camera.core.ImageProxy;

/** CameraX's frames, without copies. Only an app that uses this class needs CameraX. */
public final class CameraImages {
  private CameraImages() {}

  /**
   * A frame as {@link Images#of(android.media.Image, int)} takes it, cropped and turned upright as
   * the proxy says. Keep it open during a run.
   */
  @SuppressLint("UnsafeOptInUsageError")
  public static Image of(ImageProxy proxy) {
    // CameraX keeps its crop on the proxy, and the android.media.Image inside does not have it.
    return Images.frame(
        proxy.getFormat(),
        proxy.getWidth(),
        proxy.getHeight(),
        proxy.getCropRect(),
        proxy.getImageInfo().getRotationDegrees(),
        proxy::getImage,
        () -> planesOf(proxy));
  }

  private static Image.Plane[] planesOf(ImageProxy proxy) {
    ImageProxy.PlaneProxy[] given = proxy.getPlanes();
    Image.Plane[] planes = new Image.Plane[given.length];
    for (int index = 0; index < given.length; ++index) {
      ImageProxy.PlaneProxy plane = given[index];
      planes[index] = Images.plane(plane.getBuffer(), plane.getRowStride(), plane.getPixelStride());
    }
    return planes;
  }
}
