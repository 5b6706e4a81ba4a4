// Text for a terminal. Names come from files, so none of it may hold an escape sequence.
#pragma once

#include <fmt/core.h>

#include <cstdio>

#include "runtime/core/printable.h"

namespace lutra::tools {

template <class... Arguments>
void print_to(std::FILE* stream, fmt::format_string<Arguments...> format,
              Arguments&&... arguments) {
  const std::string text = fmt::format(format, std::forward<Arguments>(arguments)...);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const bool is_ended = line.size() < rest.size();
    fmt::print(stream, "{}{}", printable(line), is_ended ? "\n" : "");
    rest.remove_prefix(line.size() + (is_ended ? 1 : 0));
  }
}

template <class... Arguments>
void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  print_to(stdout, format, std::forward<Arguments>(arguments)...);
}

}  // namespace lutra::tools
