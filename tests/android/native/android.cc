// Stands in for libandroid. A HardwareBuffer's pixels belong to the test's class FakeHardware.
#include <jni.h>

#include <deque>

#include "tests/backends/android/fake_native_window.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" AHardwareBuffer* AHardwareBuffer_fromHardwareBuffer(JNIEnv* env, jobject given) {
  static std::deque<AHardwareBuffer> all;
  jclass type = env->GetObjectClass(given);
  const auto ask = [&](const char* method) {
    const jint answer = env->CallIntMethod(given, env->GetMethodID(type, method, "()I"));
    return env->ExceptionCheck() == JNI_TRUE ? 0 : answer;
  };
  const jint width = ask("getWidth");
  const jint height = ask("getHeight");
  jclass owner = env->FindClass("ai/lutra/FakeHardware");
  jobject pixels = env->CallStaticObjectMethod(
      owner, env->GetStaticMethodID(owner, "pixelsOf", "(Ljava/lang/Object;)Ljava/lang/Object;"),
      given);
  if (env->ExceptionCheck() == JNI_TRUE) return nullptr;
  using Native = AHardwareBuffer::NativeWindow;
  AHardwareBuffer& buffer =
      all.emplace_back(Native::kRgba, width, height, Native::kCpuReads | Native::kCpuWrites);
  buffer.planes.planes[0] = {env->GetDirectBufferAddress(pixels), 4,
                             static_cast<uint32_t>(4 * width)};
  return &buffer;
}
