#include "compiler/compile.h"

#include <fmt/core.h>

#include <optional>

#include "compiler/ir/error.h"
#include "runtime/program/file_bytes.h"
#include "tools/calibration.h"
#include "tools/commands.h"
#include "tools/io/bytes.h"
#include "tools/io/output_files.h"
#include "tools/payload.h"
#include "tools/print.h"
#include "tools/progress.h"
#include "tools/summary.h"

namespace lutra::tools {

namespace {

namespace fs = std::filesystem;

/// Each argument is MODEL or METHOD=MODEL. Several models are named after their files by default.
std::vector<compiler::Source> parse_sources(const std::vector<std::string>& arguments) {
  std::vector<compiler::Source> sources;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (std::error_code error;
        equals == std::string::npos || equals == 0 || fs::exists(argument, error)) {
      sources.push_back(
          {arguments.size() == 1 ? "forward" : fs::path(argument).stem().string(), argument});
    } else {
      sources.push_back({argument.substr(0, equals), argument.substr(equals + 1)});
    }
  }
  return sources;
}

compiler::WeightFile open_weight_file(const fs::path& path, const fs::path& program) {
  return refusing_at(path.string(), [&] {
    std::error_code error;
    const auto resolved = [&](const fs::path& each) {
      return fs::weakly_canonical(fs::absolute(each), error);
    };
    if (resolved(path) == resolved(program)) refuse("the program and its weights need a file each");
    if (!path.has_filename()) refuse("it names no file");
    const FileBytes existing =
        fs::exists(path, error) ? or_refuse(FileBytes::map(path.string())) : FileBytes();
    return compiler::WeightFile(path.filename().string(), existing.bytes);
  });
}

/// Calibration shows its progress, and appends what it finds to `report`.
compiler::Options with_quantization(const CompileArguments& arguments, Progress& progress,
                                    std::string& report) {
  compiler::Quantization quantization{arguments.weight_format};
  if (arguments.samples) {
    compiler::Calibration& calibration = quantization.calibration.emplace(arguments.calibration);
    calibration.samples = [&](const std::string& method, std::span<const InputInfo> inputs) {
      return samples_in(*arguments.samples, method, inputs, arguments.white);
    };
    calibration.on_progress = std::bind_front(&Progress::show, &progress);
    calibration.on_report = [&](const auto& found) { report += describe_calibration(found); };
  }
  compiler::Options options = arguments.options;
  options.quantization = std::make_shared<const compiler::Quantization>(std::move(quantization));
  return options;
}

/// A program, such as one from PyTorch, can be given a payload and nothing else.
bool takes_program(const CompileArguments& arguments) {
  if (arguments.models.size() != 1 || !arguments.models[0].ends_with(".lutra")) return false;
  if (!arguments.payload.target)
    refuse(arguments.models[0], ": it is already a program; --payload can add to it");
  if (!arguments.model_option.empty()) {
    refuse(arguments.models[0], ": it is already a program, so ", arguments.model_option,
           " cannot change it");
  }
  return true;
}

}  // namespace

void compile(const CompileArguments& arguments) {
  check_payload_target(arguments.payload);
  const std::vector<compiler::Source> sources = parse_sources(arguments.models);
  for (const compiler::Source& source : sources) {
    protect_input(source.path, arguments.output, "the program would overwrite the model");
  }
  std::optional<compiler::WeightFile> weight_file;
  if (!arguments.weights_file.empty()) {
    weight_file = open_weight_file(arguments.weights_file, arguments.output);
  }
  compiler::WeightFile* const weights = weight_file ? &*weight_file : nullptr;
  const auto weight_bytes = [&] {
    return weights != nullptr ? weights->bytes() : std::span<const std::byte>();
  };

  std::optional<Progress> progress("compiling");
  std::string report;
  std::vector<std::byte> program;
  OutputFiles files;
  if (takes_program(arguments)) {
    const Program given = or_refuse(Program::load(arguments.models[0]));
    report = add_payloads(arguments.payload, given, weights, program, files);
  } else {
    std::string calibrations;
    compiler::Compiled compiled = compiler::compile_onnx(
        sources, with_quantization(arguments, *progress, calibrations), weights);
    // Regions are cut from the graph as a device will load it.
    const Program portable = or_refuse(
        Program::load(compiled.program, {.verify_weights = false, .weights = weight_bytes()}));
    report = summarize(portable, compiled.reports) + calibrations;
    if (arguments.payload.target) {
      report += add_payloads(arguments.payload, portable, weights, program, files);
    } else {
      program = std::move(compiled.program);
    }
  }

  const auto add = [&](const std::string& path, std::span<const std::byte> bytes) {
    files.add(path, as_text(bytes));
    report += report_text("wrote {} ({} bytes)\n", path, bytes.size());
  };
  // The weights go first, so that no program is ever there without them.
  if (weights != nullptr) add(arguments.weights_file, weight_bytes());
  add(arguments.output, program);
  files.commit();
  progress.reset();
  fmt::print("{}", report);
}

}  // namespace lutra::tools
