package ai.lutra;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.content.res.AssetManager;
import android.graphics.Bitmap;
import android.graphics.Color;
import android.graphics.ImageFormat;
import android.graphics.Rect;
import android.hardware.HardwareBuffer;
import org.junit.After;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;

@RunWith(RobolectricTestRunner.class)
@Config(sdk = 35, manifest = Config.NONE)
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public final class AndroidTest {
  private final Executor inverter = Fixtures.inverter();

  @After
  public void everyBitmapIsUnlocked() {
    inverter.close();
    assertTrue(FakePixels.LOCKED.isEmpty());
  }

  private static Bitmap bitmap(int width, int height) {
    return Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
  }

  @Test
  public void takesAndDrawsBitmaps() {
    Bitmap photo = bitmap(5, 3);
    photo.eraseColor(Color.BLACK);
    photo.setPixel(4, 2, Color.rgb(10, 100, 200));
    Bitmap result = bitmap(5, 3);
    inverter.draw(Images.of(photo), Images.of(result));
    assertEquals(Color.WHITE, result.getPixel(0, 0));
    assertEquals(Color.rgb(245, 155, 55), result.getPixel(4, 2));
  }

  @Test
  public void refusesBitmapsThatItCannotUse() {
    Bitmap photo = bitmap(5, 3);
    Image good = Images.of(photo);
    Image frozen = Images.of(photo.copy(Bitmap.Config.ARGB_8888, false));
    Fixtures.expect(IllegalArgumentException.class, "mutable", () -> inverter.draw(good, frozen));
    Image coarse = Images.of(photo.copy(Bitmap.Config.RGB_565, true));
    Fixtures.expect(IllegalArgumentException.class, "RGB_565", () -> inverter.draw(coarse, good));
    Fixtures.expect(
        LutraException.class, "the frame", () -> inverter.draw(good, Images.of(bitmap(3, 5))));
    photo.recycle();
    Fixtures.expect(IllegalStateException.class, "recycled", () -> inverter.draw(good, good));
  }

  @Test
  public void drawsACameraFrameUpright() {
    FakeCameraImage camera = new FakeCameraImage();
    camera.setCropRect(new Rect(2, 4, 32, 20));
    checkUpright(Images.of(camera, 90), camera);
    camera.format = ImageFormat.JPEG;
    Fixtures.expect(IllegalArgumentException.class, "YUV_420_888", () -> Images.of(camera, 0));
  }

  @Test
  public void takesTheCropAndTheRotationFromCameraXsProxy() {
    FakeCameraImage camera = new FakeCameraImage();
    FakeImageProxy proxy = new FakeImageProxy(camera, new Rect(2, 4, 32, 20), 90);
    assertEquals(CameraFrame.WIDTH, proxy.getImage().getCropRect().width());
    checkUpright(CameraImages.of(proxy), camera);
  }

  @Test
  public void passesHardwareBuffersWhoseUsageSuitsTheGpu() {
    FakeHardware camera = new FakeHardware(HardwareBuffer.USAGE_GPU_SAMPLED_IMAGE);
    FakeHardware screen = new FakeHardware(HardwareBuffer.USAGE_GPU_COLOR_OUTPUT);
    camera.pixels.put(0, (byte) 200);
    inverter.draw(Images.of(camera, 180), Images.of(screen, 0));
    assertEquals(55, screen.pixels.get(screen.pixels.capacity() - 4));
    Fixtures.expect(
        IllegalStateException.class,
        "may not lock",
        () -> inverter.draw(Images.of(screen, 0), Images.of(camera, 0)));
  }

  @Test
  public void readsATranslucentHardwareBitmapThroughACopy() {
    Bitmap photo = bitmap(5, 3);
    photo.eraseColor(Color.argb(128, 255, 0, 0));
    Bitmap result = bitmap(5, 3);
    inverter.draw(Images.of(photo.copy(Bitmap.Config.HARDWARE, false)), Images.of(result));
    assertEquals(Color.argb(128, 0, 255, 255), result.getPixel(4, 2));
  }

  /** The picture is the camera's crop from (2, 4) to (32, 20), turned by 90 degrees. */
  private void checkUpright(Image picture, FakeCameraImage camera) {
    Bitmap result = bitmap(16, 30);
    inverter.draw(picture, Images.of(result));
    for (int y = 0; y < 30; ++y) {
      for (int x = 0; x < 16; ++x) {
        double[] color = camera.frame.colorAt(2 + y, 19 - x);
        assertEquals(255 - color[0], Color.red(result.getPixel(x, y)), 1);
        assertEquals(255 - color[2], Color.blue(result.getPixel(x, y)), 1);
      }
    }
    camera.close();
    Fixtures.expect(
        IllegalStateException.class, "closed", () -> inverter.draw(picture, Images.of(result)));
  }

  @Test
  @SuppressWarnings("deprecation") // Only addAssetPath takes an APK that has no resource table.
  public void mapsAnAssetAndExplainsACompressedOne() {
    AssetManager assets = RuntimeEnvironment.getApplication().getAssets();
    assertTrue(assets.addAssetPath(Fixtures.file("app.apk").getPath()) != 0);
    try (Program program = Assets.load(assets, "stored.lutra");
        Executor executor = program.executor().build()) {
      assertArrayEquals(
          new float[] {14}, executor.run(Tensor.of(new float[] {7}, 1)).get(0).toFloatArray(), 0);
    }
    Program.Loader loader = new Program.Loader().weights(Assets.map(assets, "five.weights"));
    try (Program program = Assets.load(assets, "shift.lutra", loader);
        Executor executor = program.executor().build()) {
      assertEquals(12, executor.run(Tensor.of(new float[] {7}, 1)).get(0).toFloatArray()[99], 0);
    }
    Fixtures.expect(
        LutraException.Code.IO, "noCompress", () -> Assets.load(assets, "squeezed.lutra"));
    Fixtures.expect(
        LutraException.Code.IO,
        "cannot open the asset 'absent'",
        () -> Assets.load(assets, "absent"));
  }
}
