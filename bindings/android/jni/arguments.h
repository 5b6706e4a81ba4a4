// Tensors and images, as Arguments.java lays them out.
#pragma once

#include "bindings/android/jni/java.h"

namespace lutra::jni {

/// The length of each tensor's or image's record in the array of numbers.
inline constexpr size_t kNumbers = 17;

class Arguments {
 public:
  Arguments(JNIEnv* env, jlongArray values, jobjectArray buffers);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  // Both lists have an entry for each value. An image's tensor points to its entry in `images`.
  std::span<const lutra_tensor> tensors() const { return tensors_; }
  std::span<const lutra_image> images() const { return images_; }

 private:
  std::vector<lutra_tensor> tensors_;
  std::vector<lutra_image> images_;
};

/// Writes a record for as many outputs as `target` has room for.
void describe_outputs(JNIEnv* env, std::span<const lutra_tensor> outputs, jlongArray target);

}  // namespace lutra::jni
