// Images whose planes are NumPy's arrays.
#pragma once

#include <variant>

#include "bindings/python/native/arrays.h"

namespace lutra::python {

/// It keeps its arrays alive. The image has passed `check_geometry`.
struct Frame {
  std::vector<GivenArray> planes;
  Image image;
};

using GivenInput = std::variant<Frame, GivenArray>;

/// The tensor points into `given`.
Tensor input_of(const GivenInput& given);

}  // namespace lutra::python
