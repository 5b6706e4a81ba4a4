package ai.lutra;

import android.graphics.ImageFormat;

/** Like a real one, it refuses to give its planes once it is closed. */
final class FakeCameraImage extends FakeImage {
  final CameraFrame frame = new CameraFrame();
  private boolean isClosed;

  FakeCameraImage() {
    super(ImageFormat.YUV_420_888, CameraFrame.WIDTH, CameraFrame.HEIGHT);
  }

  @Override
  public Plane[] getPlanes() {
    if (isClosed) {
      throw new IllegalStateException("Image is already closed");
    }
    int stride = CameraFrame.STRIDE;
    return new Plane[] {
      plane(frame.y, stride, 1), plane(frame.u, stride, 2), plane(frame.v, stride, 2)
    };
  }

  @Override
  public void close() {
    isClosed = true;
  }
}
