// What `lutra compile` says about the program that it made.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "compiler/compile.h"
#include "lutra/program.h"

namespace lutra::tools {

/// The largest shape of an input's first range. Nothing if that has no bound.
std::optional<Shape> default_shape(const InputInfo& input);

/// `reports` has one entry for each method.
std::string summarize(const Program& program, std::span<const compiler::Report> reports);

}  // namespace lutra::tools
