// The ONNX operators that Lutra imports, for people.
#pragma once

#include <string>

namespace lutra::compiler {

/// A Markdown table, with one row for the operators of a family that share their limits.
std::string operator_table();

}  // namespace lutra::compiler
