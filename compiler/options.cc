#include "compiler/options.h"

#include <cmath>
#include <set>

#include "compiler/words.h"
#include "host/error.h"
#include "runtime/core/dtype.h"
#include "runtime/ops/custom.h"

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

/// Keeps the entries that are for this method, under their plain names.
template <class Entries, class NameOf>
void narrow(Entries& entries, const NameOf& name_of, const std::string& method,
            std::span<const std::string> methods) {
  std::map<std::string, const typename Entries::value_type*> chosen;
  std::set<std::string_view> seen;
  for (const auto& entry : entries) {
    const std::string& name = std::invoke(name_of, entry);
    if (!seen.insert(name).second) refuse("'", name, "' is given twice");
    const auto qualifies = [&](const std::string& each) { return name.starts_with(each + "."); };
    if (qualifies(method)) {
      chosen[name.substr(method.size() + 1)] = &entry;
    } else if (std::ranges::none_of(methods, qualifies)) {
      chosen.emplace(name, &entry);
    }
  }
  Entries narrowed;
  for (const auto& [name, entry] : chosen) {
    if constexpr (requires { entry->second; }) {
      narrowed.emplace(name, entry->second);
    } else {
      narrowed.emplace_back(*entry).name = name;
    }
  }
  entries = std::move(narrowed);
}

}  // namespace

Options options_for(const std::string& method, std::span<const std::string> methods, Options all) {
  if (methods.size() == 1) return all;
  const auto key = [](const auto& entry) -> const std::string& { return entry.first; };
  narrow(all.shapes, key, method, methods);
  narrow(all.dtypes, key, method, methods);
  narrow(all.renames, key, method, methods);
  if (all.calibration) narrow(all.calibration->floors.by_output, key, method, methods);
  narrow(all.image_inputs, &ImageOptions::name, method, methods);
  narrow(all.image_outputs, &ImageOptions::name, method, methods);
  narrow(all.state, &StateOptions::name, method, methods);
  return all;
}

DType parse_dtype(std::string_view text) {
  std::vector<std::pair<std::string_view, DType>> known;
  for (uint8_t number = 0; contains(kAllTypes, DType{number}); ++number) {
    known.emplace_back(dtype_name(DType{number}), DType{number});
  }
  return parse_choice(text, known);
}

WeightFormat parse_weight_format(std::string_view text) {
  using enum WeightFormat;
  return parse_choice<WeightFormat>(text, {{"fp16", kFloat16},
                                           {"linear", kLinear},
                                           {"linear_symmetric", kLinearSymmetric},
                                           {"int4", kInt4}});
}

void parse_floor(std::string_view text, Floors& floors) {
  if (text == "none") {
    floors.are_held = false;
    return;
  }
  const size_t equals = text.rfind('=');
  const std::optional<double> bound = equals == std::string_view::npos
                                          ? std::nullopt
                                          : parse_number<double>(text.substr(equals + 1));
  if (!bound) refuse("'", text, "' is no floor, such as psnr=35, matte:overlap=0.95 or none");
  // An output's name may have colons of its own.
  const std::string_view subject = text.substr(0, equals);
  const size_t colon = subject.rfind(':');
  std::vector<std::pair<std::string_view, Measure>> known;
  for (const std::string_view name : kMeasureNames)
    known.emplace_back(name, static_cast<Measure>(known.size()));
  const Measure measure = parse_choice(subject.substr(colon + 1), known);
  const bool is_fraction = measure == Measure::kOverlap || measure == Measure::kCosine;
  if (!std::isfinite(*bound) || *bound < 0 || (is_fraction && *bound > 1)) {
    refuse("the floor '", text, "' must be ",
           is_fraction ? "from 0 to 1" : "finite and not negative");
  }
  if (colon == std::string_view::npos) {
    floors.by_measure[measure] = *bound;
  } else {
    floors.by_output[std::string(subject.substr(0, colon))] = {measure, *bound};
  }
}

std::vector<ShapeRange> parse_shapes(std::string_view text) {
  return map_list(split(text, ','), parse_range);
}

std::pair<std::string, CustomResult> parse_custom_operator(std::string_view text) {
  const std::vector<std::string_view> sides = split(text, '=');
  const std::vector<std::string_view> parts = split(sides.back(), ':');
  if (sides[0].empty() || sides.size() > 2 || (sides.size() == 2 && parts.size() != 2)) {
    refuse("'", text, "' is not of the form NAME or NAME=DTYPE:SHAPE");
  }
  CustomResult result;
  if (sides.size() == 2) {
    result.dtype = parse_dtype(parts[0]);
    for (const std::string_view dim : split(parts[1], 'x')) {
      const bool copies = dim.starts_with('@');
      const int64_t number = parse_number<int64_t>(dim.substr(copies ? 1 : 0)).value_or(-1);
      if (number < 0) refuse("'", dim, "' is neither a size nor @ and an axis");
      result.shape.push_back(copies ? ops::Custom::size_of_axis(number) : number);
    }
    if (result.shape.too_long()) refuse("'", text, "' has more than ", Shape::kMaxRank, " axes");
  }
  return {std::string(sides[0]), result};
}

}  // namespace lutra::compiler
