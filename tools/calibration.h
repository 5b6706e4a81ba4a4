// The command's side of calibration: samples from a folder, and the report as text.
#pragma once

#include <filesystem>

#include "compiler/quantize/options.h"

namespace lutra::tools {

/// A method's samples lie in the subfolder with its name, if there is one. Several inputs have a
/// subfolder each, and their files pair up by name. `white` is as for `read_input`.
compiler::Samples samples_in(std::filesystem::path folder, const std::string& method,
                             std::span<const InputInfo> inputs, float white);

std::string describe_calibration(const compiler::CalibrationReport& report);

}  // namespace lutra::tools
