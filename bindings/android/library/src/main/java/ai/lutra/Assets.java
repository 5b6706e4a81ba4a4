package ai.lutra;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileNotFoundException;
import java.io.IOException;

/** Programs inside the APK. They are mapped, and never pass through the Java heap. */
public final class Assets {
  private Assets() {}

  public static Program load(AssetManager assets, String name) {
    return load(assets, name, new Program.Loader());
  }

  public static Program load(AssetManager assets, String name, Program.Loader loader) {
    try (AssetFileDescriptor file = open(assets, name)) {
      return loader.load(
          file.getParcelFileDescriptor().getFd(), file.getStartOffset(), file.getLength());
    } catch (LutraException refusal) {
      throw new LutraException(refusal.getCode(), "asset '" + name + "': " + refusal.getMessage());
    } catch (IOException failure) {
      throw new LutraException(
          LutraException.Code.IO, "cannot open the asset '" + name + "': " + failure);
    }
  }

  private static AssetFileDescriptor open(AssetManager assets, String name) throws IOException {
    try {
      return assets.openFd(name);
    } catch (FileNotFoundException compressedOrMissing) {
      assets.open(name).close();
      throw new LutraException(
          LutraException.Code.IO,
          "it is compressed; add androidResources { noCompress += \"lutra\" } to the app's Gradle"
              + " file");
    }
  }
}
