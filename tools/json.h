// JSON output.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace lutra::tools {

using Json = nlohmann::ordered_json;

/// Names come from files, so they may hold controls, or not be valid UTF-8.
inline void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace lutra::tools
