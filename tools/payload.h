// Compiles a program's regions ahead of time for an accelerator, for `lutra compile --payload` and
// for `lutra.export`.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lutra/program.h"
#include "tools/io/output_files.h"

namespace lutra::tools {

// The names are in the order of coreml::ComputeUnits and coreml::DeploymentTarget.
inline constexpr std::array<const char*, 4> kComputeUnitNames = {"cpu_only", "cpu_and_gpu", "all",
                                                                 "cpu_and_ne"};
inline constexpr std::array<const char*, 4> kDeploymentTargetNames = {"ios16", "ios17", "ios18",
                                                                      "ios26"};

struct PayloadArguments {
  std::optional<std::string> target;
  /// The folder to save each region in. If it is empty, none is saved.
  std::string folder;
  /// Extra arguments for Vela or the model converter.
  std::vector<std::string> tool_arguments;
  // The last four options are Core ML's.
  std::optional<std::string> compute_units;
  std::optional<std::string> deployment_target;
  bool allows_low_precision = false;
  bool takes_pixel_buffers = false;
};

/// Refuses unknown names, and options that the target does not take. The check is quick, so it can
/// come before any long work.
void check_payload_arguments(const PayloadArguments& arguments);

/// Sets `program` to one with the same graph as `portable`, and new payloads. Adds the files that
/// are to be saved, and returns a report. The arguments must be checked, and name a target.
std::string add_payloads(const PayloadArguments& arguments, const Program& portable,
                         std::vector<std::byte>& program, OutputFiles& files);

}  // namespace lutra::tools
