package ai.lutra;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.graphics.Bitmap;
import android.graphics.ColorSpace;
import android.graphics.ImageFormat;
import android.hardware.DataSpace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.junit.After;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.GraphicsMode;

/** Alpha and colour spaces, on Android's own Bitmap and Skia. */
@RunWith(RobolectricTestRunner.class)
@Config(sdk = 35, manifest = Config.NONE)
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public final class BitmapTest {
  private final ColorSpace srgb = ColorSpace.get(ColorSpace.Named.SRGB);
  private final ColorSpace displayP3 = ColorSpace.get(ColorSpace.Named.DISPLAY_P3);

  /** Transparent, translucent and opaque, premultiplied. The straight middle is 255, 51, 0. */
  private static final int[] LAYER = {0, 0, 0, 0, 100, 20, 0, 100, 10, 100, 200, 255};

  private static final int[] INVERTED_LAYER = {0, 0, 0, 0, 0, 80, 100, 100, 245, 155, 55, 255};

  private final Executor inverter = Fixtures.inverter();
  private final Executor copier = Fixtures.grader("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n");

  @After
  public void everyBitmapIsUnlocked() {
    inverter.close();
    copier.close();
    assertTrue(FakePixels.LOCKED.isEmpty());
  }

  private static Bitmap blank(int width, int height, ColorSpace space) {
    return Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888, true, space);
  }

  private static Bitmap storing(Bitmap bitmap, int... levels) {
    ByteBuffer bytes = ByteBuffer.allocate(levels.length);
    for (int level : levels) {
      bytes.put((byte) level);
    }
    FakePixels.store(bitmap, bytes.array());
    return bitmap;
  }

  private static Bitmap row(ColorSpace space, int... levels) {
    return storing(blank(levels.length / 4, 1, space), levels);
  }

  private static int[] stored(Bitmap bitmap) {
    return levels(ByteBuffer.wrap(FakePixels.storedBytes(bitmap)));
  }

  private static int[] levels(ByteBuffer bytes) {
    int[] levels = new int[bytes.capacity()];
    Arrays.setAll(levels, index -> bytes.get(index) & 255);
    return levels;
  }

  /** What a program is given, as RGBA. */
  private int[] seen(Image picture) {
    ByteBuffer bytes = ByteBuffer.allocateDirect(4 * picture.getWidth() * picture.getHeight());
    copier.draw(
        picture, Image.packed(Image.Format.RGBA, bytes, picture.getWidth(), picture.getHeight()));
    return levels(bytes);
  }

  private static void assertNear(int[] expected, int[] actual) {
    assertEquals(expected.length, actual.length);
    for (int index = 0; index < expected.length; ++index) {
      assertEquals("byte " + index, expected[index], actual[index], 1);
    }
  }

  @Test
  public void aProgramSeesStraightAlpha() {
    Bitmap layer = row(srgb, LAYER);
    assertArrayEquals(
        new int[] {0, 0, 0, 0, 255, 51, 0, 100, 10, 100, 200, 255}, seen(Images.of(layer)));
    assertArrayEquals(
        new int[] {10, 100, 200, 255, 255, 51, 0, 100},
        seen(Images.of(layer).cropped(1, 0, 2, 1).mirrored()));
    assertArrayEquals(LAYER, stored(layer));
  }

  @Test
  public void aTransparentPixelDoesNotGlow() {
    Bitmap result = blank(3, 1, srgb);
    inverter.draw(Images.of(row(srgb, LAYER)), Images.of(result));
    assertArrayEquals(INVERTED_LAYER, stored(result));
  }

  @Test
  public void gradesInPlaceAndProfiles() {
    Bitmap layer = row(srgb, LAYER);
    inverter.draw(Images.of(layer), Images.of(layer));
    assertArrayEquals(INVERTED_LAYER, stored(layer));
    inverter.profile(List.of(Images.of(layer)), List.of(Images.of(layer)));
    assertArrayEquals(LAYER, stored(layer));
  }

  @Test
  public void anIdentityChangesNoPremultipliedPixel() {
    int[] all = new int[4 * 256 * 256];
    Arrays.setAll(all, at -> at % 4 == 3 ? at / 1024 : Math.min(at / 4 % 256, at / 1024));
    Bitmap result = blank(256, 256, srgb);
    copier.draw(Images.of(storing(blank(256, 256, srgb), all)), Images.of(result));
    assertArrayEquals(all, stored(result));
  }

  @Test
  public void aBitmapWithStraightAlphaIsUsedAsStored() {
    Bitmap straight = blank(1, 1, srgb);
    straight.setPremultiplied(false);
    storing(straight, 200, 50, 0, 10);
    inverter.draw(Images.of(straight), Images.of(straight));
    assertArrayEquals(new int[] {55, 205, 255, 10}, stored(straight));
  }

  @Test
  public void anOpaqueFrameShowsTheResultOverBlack() {
    Bitmap result = blank(3, 1, srgb);
    result.setHasAlpha(false);
    inverter.draw(Images.of(row(srgb, LAYER)), Images.of(result));
    assertArrayEquals(new int[] {0, 0, 0, 255, 0, 80, 100, 255, 245, 155, 55, 255}, stored(result));
  }

  @Test
  public void pixelsThatAreNotDrawnStayAsTheyWere() {
    for (ColorSpace space : List.of(srgb, displayP3)) {
      // The last is pure red, which in P3 lies outside sRGB.
      int[] before = {9, 9, 9, 9, 100, 20, 0, 100, 255, 0, 0, 255};
      Bitmap frame = row(space, before);
      Image clear = Images.of(row(srgb, 0, 0, 0, 0));
      Fixtures.expect(LutraException.class, "frame", () -> inverter.draw(clear, Images.of(frame)));
      Image outside = Images.of(frame).cropped(3, 0, 1, 1);
      Fixtures.expect(LutraException.class, "crop", () -> inverter.draw(clear, outside));
      Fixtures.expect(LutraException.class, "crop", () -> inverter.draw(outside, clear));
      assertArrayEquals(before, stored(frame));
      inverter.draw(clear, Images.of(frame).cropped(0, 0, 1, 1));
      assertArrayEquals(new int[] {0, 0, 0, 0, 100, 20, 0, 100, 255, 0, 0, 255}, stored(frame));
    }
  }

  @Test
  public void aCancelledRunLeavesNoGlow() {
    Image clear = Images.of(blank(1024, 1024, srgb));
    Bitmap result = blank(1024, 1024, srgb);
    ScheduledExecutorService canceller = Executors.newSingleThreadScheduledExecutor();
    canceller.scheduleAtFixedRate(inverter::cancel, 0, 1, TimeUnit.MILLISECONDS);
    int[] levels = {};
    boolean isHalfDrawn = false;
    for (int tries = 0; tries < 500 && !isHalfDrawn; ++tries) {
      result.eraseColor(0xFF123456);
      try {
        inverter.draw(clear, Images.of(result));
      } catch (LutraException cancelled) {
        levels = stored(result);
        isHalfDrawn = levels[3] == 0 && levels[levels.length - 1] == 255;
      }
    }
    canceller.shutdown();
    assertTrue(isHalfDrawn);
    for (int at = 0; at < levels.length; ++at) {
      assertTrue(levels[at] <= levels[at | 3]);
    }
  }

  /** The standards' matrices make sRGB's 200, 100, 50 Display P3's 187, 105, 62. */
  @Test
  public void displayP3IsConvertedBothWays() {
    assertNear(new int[] {200, 100, 50, 255}, seen(Images.of(row(displayP3, 187, 105, 62, 255))));
    Bitmap wide = blank(2, 1, displayP3);
    inverter.draw(Images.of(row(srgb, 55, 155, 205, 255, 0, 0, 0, 0)), Images.of(wide));
    assertNear(new int[] {187, 105, 62, 255, 0, 0, 0, 0}, stored(wide));
  }

  @Test
  public void anIdentityKeepsDisplayP3OutsideSrgb() {
    int[] vivid = {255, 0, 0, 255, 0, 100, 0, 100};
    Bitmap frame = row(displayP3, vivid);
    copier.draw(Images.of(frame), Images.of(frame));
    assertArrayEquals(vivid, stored(frame));
  }

  @Test
  public void theAppsOwnSpaceOutranksTheBitmaps() {
    Image picture = Images.of(row(displayP3, 187, 105, 62, 255));
    assertArrayEquals(
        new int[] {187, 105, 62, 255}, seen(picture.inColorSpace(ai.lutra.ColorSpace.SRGB)));
  }

  /** Android converts a space that Lutra lacks. Adobe RGB's 144, 255, 60 is sRGB's green. */
  @Test
  public void adobeRgbIsConverted() {
    int[] green =
        seen(Images.of(row(ColorSpace.get(ColorSpace.Named.ADOBE_RGB), 144, 255, 60, 255)));
    assertTrue(Arrays.toString(green), green[0] < 8 && green[1] == 255 && green[2] < 8);
  }

  @Test
  public void halvesAndMasksAreDrawnInto() {
    Image orange = Images.of(row(srgb, 255, 188, 0, 255));
    Bitmap halves =
        Bitmap.createBitmap(
            1,
            1,
            Bitmap.Config.RGBA_F16,
            true,
            ColorSpace.get(ColorSpace.Named.LINEAR_EXTENDED_SRGB));
    copier.draw(orange, Images.of(halves));
    assertEquals(0.503, halves.getColor(0, 0).green(), 0.001);
    assertArrayEquals(new int[] {255, 188, 0, 255}, seen(Images.of(halves)));
    Bitmap mask = Bitmap.createBitmap(1, 1, Bitmap.Config.ALPHA_8);
    copier.draw(Images.of(row(srgb, 77, 77, 77, 255)), Images.of(mask));
    assertEquals(77, stored(mask)[0]);
  }

  /** HLG's reference white is 75% of the range, and BT.2446 shows it at 227. */
  @Test
  public void aTenBitHlgFrameIsToneMapped() {
    FakeImage frame =
        new FakeImage(ImageFormat.YCBCR_P010, 2, 2) {
          @Override
          public int getDataSpace() {
            return DataSpace.pack(
                DataSpace.STANDARD_BT2020, DataSpace.TRANSFER_HLG, DataSpace.RANGE_LIMITED);
          }

          @Override
          public Plane[] getPlanes() {
            return new Plane[] {
              plane(tenBits(721), 4, 2), plane(tenBits(512), 4, 4), plane(tenBits(512), 4, 4)
            };
          }
        };
    assertArrayEquals(
        new int[] {227, 227, 227, 255}, seen(Images.of(frame, 0).cropped(1, 1, 1, 1)));
  }

  private static ByteBuffer tenBits(int code) {
    ByteBuffer samples = ByteBuffer.allocateDirect(8).order(ByteOrder.LITTLE_ENDIAN);
    while (samples.hasRemaining()) {
      samples.putShort((short) (code << 6));
    }
    return samples;
  }

  @Test
  public void aColourTableReadsAPremultipliedPicture() {
    int[] grey = new int[4 * 8 * 8];
    Arrays.setAll(grey, at -> at % 4 == 3 ? 51 : 51 / 3);
    Image picture = Images.of(storing(blank(8, 8, srgb), grey));
    try (ColorTable table = ColorTable.fromPicture(picture, ColorTable.Layout.HALD)) {
      assertTrue(table.toCube(), table.toCube().contains("0.3333"));
    }
  }
}
