// Names come from a model's file, and may hold anything.
#pragma once

#include <string>
#include <string_view>

namespace lutra {

/// One line of well-formed UTF-8. Controls and broken characters become question marks.
std::string printable(std::string_view text);

}  // namespace lutra
