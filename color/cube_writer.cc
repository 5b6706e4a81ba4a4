// Writes .cube files.
#include "color/table.h"
#include "color/text.h"
#include "runtime/core/error.h"

namespace lutra {

namespace {

/// A line with a keyword is a range, which rounding could leave empty.
void append_line(std::string& text, std::string_view start, std::span<const float> numbers) {
  text += start;
  for (const float number : numbers) {
    start.empty() ? text::append_number(text, number) : text::append_exact_number(text, number);
    text += ' ';
  }
  text.back() = '\n';
}

/// Resolve's range is the same for all channels. Adobe's domain need not be.
void append_header(std::string& text, const TablePart& part, std::string_view name,
                   bool for_resolve) {
  if (part.size == 0) return;
  text += join_text(name, "_SIZE ", part.size, "\n");
  if (part.min == TablePart().min && part.max == TablePart().max) return;
  if (for_resolve && std::ranges::count(part.min, part.min[0]) == 3 &&
      std::ranges::count(part.max, part.max[0]) == 3) {
    return append_line(text, join_text(name, "_INPUT_RANGE "),
                       std::array{part.min[0], part.max[0]});
  }
  append_line(text, "DOMAIN_MIN ", part.min);
  append_line(text, "DOMAIN_MAX ", part.max);
}

}  // namespace

Result<std::string> ColorTable::to_cube() const {
  return no_throw([&]() -> Result<std::string> {
    const auto& [title, shaper, cube] = *data_;
    const bool for_resolve = shaper.size > 0 && cube.size > 0;
    std::string text;
    // OpenColorIO refuses a title in Resolve's form.
    if (!title.empty())
      text = for_resolve ? join_text("# ", title, "\n") : join_text("TITLE \"", title, "\"\n");
    append_header(text, shaper, "LUT_1D", for_resolve);
    append_header(text, cube, "LUT_3D", for_resolve);
    for (const TablePart* part : {&shaper, &cube}) {
      for (int64_t row = 0; row < part->count; ++row) {
        append_line(text, "", std::array{part->at(0, row), part->at(1, row), part->at(2, row)});
      }
    }
    return text;
  });
}

}  // namespace lutra
