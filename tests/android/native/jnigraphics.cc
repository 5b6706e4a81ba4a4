// Stands in for Android's library. The pixels belong to the test's class FakePixels.
#include <android/bitmap.h>

namespace {

/// Null if it is refused.
jobject ask(JNIEnv* env, const char* method, jobject bitmap) {
  jclass owner = env->FindClass("ai/lutra/FakePixels");
  if (owner == nullptr) return nullptr;
  jobject answer = env->CallStaticObjectMethod(
      owner, env->GetStaticMethodID(owner, method, "(Ljava/lang/Object;)Ljava/lang/Object;"),
      bitmap);
  return env->ExceptionCheck() == JNI_TRUE ? nullptr : answer;
}

int result_of(jobject answer) {
  return answer != nullptr ? ANDROID_BITMAP_RESULT_SUCCESS : ANDROID_BITMAP_RESULT_BAD_PARAMETER;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
int AndroidBitmap_getInfo(JNIEnv* env, jobject bitmap, AndroidBitmapInfo* info) {
  jobject answer = ask(env, "describe", bitmap);
  if (answer == nullptr) return result_of(answer);
  jint sizes[3];
  env->GetIntArrayRegion(static_cast<jintArray>(answer), 0, 3, sizes);
  info->width = sizes[0];
  info->height = sizes[1];
  info->stride = sizes[2];
  info->format = ANDROID_BITMAP_FORMAT_RGBA_8888;
  return result_of(answer);
}

int AndroidBitmap_lockPixels(JNIEnv* env, jobject bitmap, void** pixels) {
  jobject answer = ask(env, "lock", bitmap);
  if (answer != nullptr) *pixels = env->GetDirectBufferAddress(answer);
  return result_of(answer);
}

int AndroidBitmap_unlockPixels(JNIEnv* env, jobject bitmap) {
  return result_of(ask(env, "unlock", bitmap));
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
