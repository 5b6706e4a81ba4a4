#include "runtime/core/error.h"

#include <cstdio>

#include "runtime/core/dims.h"
#include "runtime/core/dtype.h"

namespace lutra {

std::string to_text(double number) {
  char text[32];
  const int length = std::snprintf(text, sizeof text, "%g", number);
  return {text, static_cast<size_t>(length)};
}

std::string to_text(DType dtype) { return std::string(dtype_name(dtype)); }

std::string to_text(const Shape& shape) {
  std::string text = "[";
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += shape[axis] == kUnknown ? "?" : to_text(shape[axis]);
  }
  return text + "]";
}

std::string to_text(const ShapeRange& range) {
  if (range.min.rank() == 0) return "scalar";
  std::string text;
  for (int axis = 0; axis < range.min.rank(); ++axis) {
    if (axis > 0) text += "x";
    if (range.min[axis] == 0 && range.max[axis] == ShapeRange::kUnbounded) {
      text += "?";
      continue;
    }
    text += to_text(range.min[axis]);
    if (range.max[axis] == range.min[axis]) continue;
    text += ":";
    if (range.max[axis] != ShapeRange::kUnbounded) text += to_text(range.max[axis]);
  }
  return text;
}

}  // namespace lutra
