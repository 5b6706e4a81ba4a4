// Tensors and images, between C and C++.
#pragma once

#include "bindings/c/handles.h"

namespace lutra::c {

ColorSpace to_color_space(int32_t encoding);
MutableImage to_image(const lutra_image& image);
/// A view of all of the buffer.
lutra_image to_c(ImageBuffer& buffer);
lutra_transform to_c(const Transform& transform);
lutra_tensor to_c(const Tensor& tensor);

/// A run's inputs and frames. Their storage is reused, so that a warm run allocates nothing.
class Arguments {
 public:
  Status read(const lutra_tensor* inputs, size_t input_count, const lutra_image* frames,
              size_t frame_count);

  std::span<const Tensor> inputs() const { return inputs_; }
  std::span<const MutableImage> frames() const { return frames_; }

 private:
  Status read_input(const lutra_tensor& given, size_t position);

  std::vector<Tensor> inputs_;
  /// Each input has an entry, which only an image uses.
  std::vector<Image> images_;
  std::vector<MutableImage> frames_;
};

}  // namespace lutra::c
