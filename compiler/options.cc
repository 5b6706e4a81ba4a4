#include "compiler/options.h"

#include "compiler/ir/error.h"
#include "compiler/words.h"

namespace lutra::compiler {

namespace {

int64_t parse_size(std::string_view text) {
  const int64_t size = parse_number<int64_t>(text).value_or(-1);
  if (size < 0) refuse("'", text, "' is not a size; write a shape like 1x3x1:4000x1:4000");
  return size;
}

ShapeRange parse_range(std::string_view text) {
  ShapeRange range;
  for (std::string_view dim : split(text, 'x')) {
    if (dim == "?") dim = ":";
    const size_t colon = dim.find(':');
    const bool fixed = colon == std::string_view::npos;
    const std::string_view low = dim.substr(0, colon);
    const std::string_view high = fixed ? dim : dim.substr(colon + 1);
    const int64_t min = !fixed && low.empty() ? 0 : parse_size(low);
    const int64_t max = !fixed && high.empty() ? ShapeRange::kUnbounded : parse_size(high);
    if (min > max) refuse("the bounds ", dim, " are empty");
    range.min.push_back(min);
    range.max.push_back(max);
  }
  if (range.min.too_long()) refuse("'", text, "' has more than ", Shape::kMaxRank, " dimensions");
  return range;
}

}  // namespace

std::vector<ShapeRange> parse_shapes(std::string_view text) {
  std::vector<ShapeRange> ranges;
  for (const std::string_view shape : split(text, ',')) ranges.push_back(parse_range(shape));
  return ranges;
}

}  // namespace lutra::compiler
