// The native methods for images. Only these need Android's own libraries.
#include <android/bitmap.h>
#include <dlfcn.h>

#include "bindings/android/jni/arguments.h"
#include "bindings/android/jni/records.h"

namespace lutra::jni {

namespace {

jint reorient(JNIEnv* /*env*/, jint orientation, jint degrees, jboolean mirrors) {
  lutra_image image{};
  image.orientation = orientation;
  image = lutra_image_rotated(image, degrees);
  return (mirrors == JNI_TRUE ? lutra_image_mirrored(image) : image).orientation;
}

jbyteArray to_stored(JNIEnv* env, jlongArray values, jobjectArray buffers) {
  const Arguments arguments(env, values, buffers);
  return Records().transform(lutra_image_to_stored(arguments.images()[0])).finish(env);
}

jobject lock_bitmap(JNIEnv* env, jobject bitmap) {
  AndroidBitmapInfo info{};
  void* pixels = nullptr;
  if (AndroidBitmap_getInfo(env, bitmap, &info) != ANDROID_BITMAP_RESULT_SUCCESS ||
      AndroidBitmap_lockPixels(env, bitmap, &pixels) != ANDROID_BITMAP_RESULT_SUCCESS) {
    if (env->ExceptionCheck() == JNI_FALSE)
      throw_error(env, LUTRA_INVALID_ARGUMENT, "the bitmap's pixels cannot be locked");
    return nullptr;
  }
  return env->NewDirectByteBuffer(pixels, jlong{info.stride} * info.height);
}

void unlock_bitmap(JNIEnv* env, jobject bitmap) { AndroidBitmap_unlockPixels(env, bitmap); }

jlong wrap_hardware_buffer(JNIEnv* env, jobject given, jint width, jint height) {
  // The library must also load on versions of Android that lack this function.
  static void* const library = dlopen("libandroid.so", RTLD_NOW);
  if (library == nullptr) return 0;
  const auto unwrap = reinterpret_cast<AHardwareBuffer* (*)(JNIEnv*, jobject)>(
      dlsym(library, "AHardwareBuffer_fromHardwareBuffer"));
  lutra_hardware_buffer* buffer = nullptr;
  if (unwrap == nullptr || lutra_hardware_buffer_wrap(unwrap(env, given), &buffer) != LUTRA_OK)
    return 0;
  const lutra_image whole = lutra_hardware_buffer_image(buffer);
  if (whole.width == width && whole.height == height) return to_handle(buffer);
  lutra_hardware_buffer_free(buffer);
  return 0;
}

}  // namespace

Natives image_natives() {
  return {native<reorient>("reorient", "(IIZ)I"),
          native<to_stored>("toStored", "([J[Ljava/nio/ByteBuffer;)[B"),
          native<lock_bitmap>("lockBitmap", "(Ljava/lang/Object;)Ljava/nio/ByteBuffer;"),
          native<unlock_bitmap>("unlockBitmap", "(Ljava/lang/Object;)V"),
          native<wrap_hardware_buffer>("wrapHardwareBuffer", "(Ljava/lang/Object;II)J"),
          native<lutra_hardware_buffer_free>("freeHardwareBuffer", "(J)V")};
}

}  // namespace lutra::jni
