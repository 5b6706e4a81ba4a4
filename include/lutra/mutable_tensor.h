// Arrays that an app's own operator or backend writes.
#pragma once

#include "lutra/tensor.h"

namespace lutra {

/// A dense, row-major array to fill. For DType::kImage, `data` is one `MutableImage`.
struct MutableTensor {
  DType dtype = DType::kFloat32;
  Shape shape;
  void* data = nullptr;
};

}  // namespace lutra
