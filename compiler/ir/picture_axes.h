// Which axes of a tensor make it a picture.
#pragma once

#include <optional>

#include "runtime/core/dims.h"

namespace lutra::compiler {

/// The axes that hold the height, width and channels of [1, C, H, W], [1, H, W, C], or either
/// without its first axis. C is 1, 3 or 4.
inline std::optional<Dims> picture_axes(const Shape& shape) {
  const auto is_channel_count = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  const int first = shape.rank() - 3;
  if (first != 0 && (first != 1 || !may_equal(shape[0], 1))) return std::nullopt;
  if (is_channel_count(shape[first])) return Dims{first + 1, first + 2, first};
  if (is_channel_count(shape[first + 2])) return Dims{first, first + 1, first + 2};
  if (!is_known(shape[first])) return Dims{first + 1, first + 2, first};
  return std::nullopt;
}

}  // namespace lutra::compiler
