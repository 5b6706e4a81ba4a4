#include "compiler/image_options.h"

#include <map>
#include <set>

#include "compiler/words.h"
#include "host/error.h"

namespace lutra::compiler {

namespace {

using Settings = std::map<std::string_view, void (*)(ImageOptions&, std::string_view)>;

template <class T>
T parse_one(std::string_view word) {
  const std::optional<T> number = parse_number<T>(word);
  if (number) return *number;
  refuse("'", word, std::integral<T> ? "' is not a whole number" : "' is not a number");
}

/// One number serves all channels, and three leave alpha as it is.
void parse_channels(std::string_view text, Triple& colors, float& alpha) {
  const std::vector numbers = map_list(split(text, ','), parse_one<float>);
  if (numbers.size() == 2 || numbers.size() > 4)
    refuse("it has ", numbers.size(), " numbers, expected 1, 3 or 4");
  colors = to_triple("it", std::span(numbers).first(std::min<size_t>(numbers.size(), 3)));
  if (numbers.size() != 3) alpha = numbers.back();
}

Settings colour_settings() {
  using enum ops::ChannelOrder;
  return {
      {"order",
       [](auto& o, auto text) {
         o.order = parse_choice<ops::ChannelOrder>(text, {{"rgb", kRgb}, {"bgr", kBgr}});
       }},
      {"white", [](auto& o, auto text) { o.white = parse_one<float>(text); }},
      {"mean", [](auto& o, auto text) { parse_channels(text, o.mean, o.alpha.mean); }},
      {"std", [](auto& o, auto text) { parse_channels(text, o.deviation, o.alpha.deviation); }},
      {"space",
       [](auto& o, auto text) {
         o.space = text == "frame" ? ops::WorkingSpace::of({})
                                   : ops::WorkingSpace::of(or_refuse(ColorSpace::named(text)));
       }},
  };
}

Pair parse_sides(std::string_view text) {
  const std::vector sides = map_list(split(text, 'x'), [](std::string_view side) {
    return side == "?" ? std::nullopt : std::optional(parse_one<int64_t>(side));
  });
  const auto is_empty = [](std::optional<int64_t> side) { return side.value_or(1) < 1; };
  if (sides.size() > 2 || std::ranges::any_of(sides, is_empty) || (!sides.front() && !sides.back()))
    refuse("write it as HEIGHTxWIDTH, of which one may be ?");
  return {sides.front().value_or(0), sides.back().value_or(0)};
}

Settings framing_settings() {
  using enum ImageFit;
  using enum ops::ResizeFilter;
  return {
      {"size", [](auto& o, auto text) { o.size = parse_sides(text); }},
      {"fit",
       [](auto& o, auto text) {
         o.fit = parse_choice<ImageFit>(text, {{"stretch", kStretch},
                                               {"crop", kCrop},
                                               {"letterbox", kLetterbox},
                                               {"pad", kPad},
                                               {"region", kRegion},
                                               {"none", kNone}});
       }},
      {"shorter", [](auto& o, auto text) { o.shorter_side = parse_one<int64_t>(text); }},
      {"longer", [](auto& o, auto text) { o.longer_side = parse_one<int64_t>(text); }},
      {"multiple", [](auto& o, auto text) { o.multiple = parse_one<int64_t>(text); }},
      {"pad", [](auto& o, auto text) { o.padding = parse_one<int64_t>(text); }},
      {"filter",
       [](auto& o, auto text) {
         o.filter = parse_choice<ops::ResizeFilter>(
             text, {{"nearest", kNearest}, {"bilinear", kLinear}, {"bicubic", kCubic}});
       }},
      {"antialias",
       [](auto& o, auto text) {
         o.antialias = parse_choice<bool>(text, {{"0", false}, {"1", true}});
       }},
  };
}

ImageOptions parse(std::string_view text, const Settings& settings) {
  // The name may hold colons, as TensorFlow's do, so it ends where the first setting starts.
  const size_t equals = text.find('=');
  const size_t name_end = equals == std::string_view::npos ? text.size() : text.rfind(':', equals);
  if (name_end == 0 || name_end == std::string_view::npos) {
    refuse("'", text, "' does not start with a name or a position, as in image:mean=0.5");
  }
  ImageOptions options{std::string(text.substr(0, name_end))};
  if (name_end == text.size()) return options;
  std::set<std::string_view> seen;
  for (const std::string_view setting : split(text.substr(name_end + 1), ':')) {
    const std::string_view key = setting.substr(0, setting.find('='));
    if (!settings.contains(key) || key == setting) {
      refuse("'", setting, "' is not KEY=VALUE with one of the keys ",
             join_list(settings, ", ", &Settings::value_type::first));
    }
    if (!seen.insert(key).second) refuse("'", key, "' is given twice");
    refusing_at(key, [&] { settings.at(key)(options, setting.substr(key.size() + 1)); });
  }
  options.is_normalized = seen.contains("white") || seen.contains("mean") || seen.contains("std");
  return options;
}

}  // namespace

ImageOptions parse_image_input(std::string_view text) {
  Settings settings = colour_settings();
  settings.merge(framing_settings());
  return parse(text, settings);
}

ImageOptions parse_image_output(std::string_view text) {
  Settings settings = colour_settings();
  settings["alpha"] = [](auto& o, auto choice) {
    o.passes_alpha = parse_choice<bool>(choice, {{"frame", true}, {"opaque", false}});
  };
  return parse(text, settings);
}

Triple to_triple(std::string_view role, std::span<const float> numbers) {
  if (numbers.size() == 1) return {numbers[0], numbers[0], numbers[0]};
  if (numbers.size() != 3) refuse(role, " has ", numbers.size(), " numbers, expected 1 or 3");
  return {numbers[0], numbers[1], numbers[2]};
}

}  // namespace lutra::compiler
