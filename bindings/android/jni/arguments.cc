#include "bindings/android/jni/arguments.h"

#include <algorithm>
#include <cstring>

namespace lutra::jni {

namespace {

constexpr size_t kBuffers = 3;

struct TensorNumbers {
  jlong dtype;
  jlong rank;
  jlong shape[LUTRA_MAX_RANK];
  jlong address;
  jlong unused[6];
};

struct ImageNumbers {
  jlong dtype;
  jlong format;
  jlong width;
  jlong height;
  jlong encoding;
  jlong crop[4];
  jlong orientation;
  /// Only Java reads this.
  jlong stated_tags;
  jlong strides[kBuffers][2];
};

template <class Numbers>
Numbers numbers_at(const jlong* first) {
  static_assert(sizeof(Numbers) == kNumbers * sizeof(jlong));
  Numbers numbers;
  std::memcpy(&numbers, first, sizeof numbers);
  return numbers;
}

int32_t narrow(jlong number) { return static_cast<int32_t>(number); }

/// The array keeps the buffer alive.
std::span<std::byte> buffer_at(JNIEnv* env, jobjectArray buffers, size_t index) {
  jobject buffer = env->GetObjectArrayElement(buffers, static_cast<jsize>(index));
  const std::span bytes = bytes_of(env, buffer);
  if (buffer != nullptr) env->DeleteLocalRef(buffer);
  return bytes;
}

}  // namespace

Arguments::Arguments(JNIEnv* env, jlongArray values, jobjectArray buffers) {
  const std::vector<jlong> numbers = read_longs(env, values);
  tensors_.resize(numbers.size() / kNumbers);
  images_.resize(tensors_.size());
  for (size_t index = 0; index < tensors_.size(); ++index) {
    const auto given = numbers_at<TensorNumbers>(&numbers[index * kNumbers]);
    const auto described = numbers_at<ImageNumbers>(&numbers[index * kNumbers]);
    const std::span bytes = buffer_at(env, buffers, index * kBuffers);
    lutra_tensor& tensor = tensors_[index];
    tensor = {narrow(given.dtype), narrow(given.rank), {}, bytes.data(), bytes.size()};
    std::ranges::copy(given.shape, tensor.shape);

    lutra_image& image = images_[index];
    if (given.dtype != LUTRA_IMAGE) continue;
    image = {narrow(described.format),
             narrow(described.width),
             narrow(described.height),
             narrow(described.encoding),
             {},
             {},
             narrow(described.orientation)};
    std::ranges::transform(described.crop, image.crop, narrow);
    for (size_t plane = 0; plane < kBuffers; ++plane) {
      const std::span pixels =
          plane == 0 ? bytes : buffer_at(env, buffers, index * kBuffers + plane);
      const auto [row_stride, pixel_stride] = described.strides[plane];
      image.planes[plane] = {pixels.data(), pixels.size(), narrow(row_stride),
                             narrow(pixel_stride)};
    }
    if (image.format == LUTRA_PLATFORM_BUFFER) {
      auto* buffer = from_java<lutra_hardware_buffer*>(described.strides[0][0]);
      image.planes[0] = lutra_hardware_buffer_image(buffer).planes[0];
    }
    // An image with no pixels is a tensor that gives only a shape.
    if (image.planes[0].data != nullptr) tensor.data = &image;
  }
}

void describe_outputs(JNIEnv* env, std::span<const lutra_tensor> outputs, jlongArray target) {
  const size_t room = env->GetArrayLength(target) / kNumbers;
  for (size_t index = 0; index < std::min(outputs.size(), room); ++index) {
    const lutra_tensor& output = outputs[index];
    TensorNumbers numbers{output.dtype, output.rank, {}, to_handle(output.data), {}};
    std::ranges::copy(output.shape, numbers.shape);
    env->SetLongArrayRegion(target, static_cast<jsize>(index * kNumbers), kNumbers,
                            reinterpret_cast<const jlong*>(&numbers));
  }
}

}  // namespace lutra::jni
