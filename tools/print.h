// Text for a terminal. Names come from files, so none may hold an escape sequence or start a line.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <tuple>

#include "runtime/core/printable.h"

namespace lutra::tools {

template <class Value>
auto as_printable(const Value& value) {
  if constexpr (std::is_convertible_v<const Value&, std::string_view>) {
    return printable(value);
  } else {
    return value;
  }
}

/// As `fmt::format`, but only `format` itself can break a line.
template <class... Arguments>
std::string report_text(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return std::apply(
      [&](const auto&... each) { return fmt::vformat(format, fmt::make_format_args(each...)); },
      std::tuple{as_printable(arguments)...});
}

template <class... Arguments>
void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print("{}", report_text(format, std::forward<Arguments>(arguments)...));
}

}  // namespace lutra::tools
