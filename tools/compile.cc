#include "compiler/compile.h"

#include <fmt/core.h>

#include <optional>

#include "compiler/emit/writer.h"
#include "host/error.h"
#include "runtime/program/file_bytes.h"
#include "tools/calibration.h"
#include "tools/calibration_report.h"
#include "tools/commands.h"
#include "tools/io/bytes.h"
#include "tools/io/file_names.h"
#include "tools/io/files.h"
#include "tools/io/folder_lock.h"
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

compiler::WeightFile open_weight_file(const fs::path& path) {
  return refusing_at(path.string(), [&] {
    if (!path.has_filename()) refuse("it names no file");
    const fs::path target = resolve_output(path);
    std::error_code absent;
    const FileBytes existing =
        fs::exists(target, absent) ? or_refuse(FileBytes::map(target.string())) : FileBytes();
    return compiler::WeightFile(path.filename().string(), existing.bytes);
  });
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

/// Refuses bad output paths before the long work starts.
void check_outputs(const CompileArguments& arguments, const OutputFiles& files) {
  files.check(arguments.output);
  if (const std::string& weights = arguments.weights_file; !weights.empty()) {
    if (is_same_file(weights, arguments.output)) {
      refuse(weights, ": the program and its weights need a file each");
    }
    open_weight_file(weights);
    files.check(weights);
    check_weights_name(weights);
  }
  check_program_name(arguments.output);
}

/// A program that holds its own weights, and its report.
struct Built {
  std::vector<std::byte> program;
  std::string report;
  /// Notes for standard error.
  std::string notes;
};

Program load_built(const Built& built) {
  return or_refuse(Program::load(built.program, {.verify_weights = false}));
}

Built build_from_program(const CompileArguments& arguments, OutputFiles& files) {
  const Program given = or_refuse(Program::load(arguments.models[0]));
  // Its weights file may be an output too, since that only grows.
  const fs::path weights = weights_file_of(given, arguments.models[0]);
  if (!is_same_file(weights, arguments.weights_file)) files.protect(weights, "the model's weights");
  files.check(arguments.output);
  Built built;
  built.report = add_payloads(arguments.payload, given, built.program, files);
  return built;
}

Built build_from_models(const CompileArguments& arguments,
                        std::span<const compiler::Source> sources, Progress& progress,
                        OutputFiles& files) {
  const std::vector<std::string> methods = compiler::list_methods(sources);
  SampleFolder samples(arguments.samples.value_or(""), methods, arguments.white);
  std::string calibrations;
  compiler::Options options = arguments.options;
  if (arguments.samples) {
    compiler::Calibration& calibration = options.calibration.emplace(arguments.calibration);
    calibration.samples = std::bind_front(&SampleFolder::samples_for, &samples);
    calibration.on_progress = std::bind_front(&Progress::show, &progress);
    calibration.on_report = [&](const auto& found) { calibrations += describe_calibration(found); };
  }
  compiler::Compiled compiled = compiler::compile_models(sources, options);
  for (const fs::path& data : compiled.external_data) files.protect(data, "the model's weights");
  for (const fs::path& sample : samples.used()) files.protect(sample, "a calibration sample");
  files.check(arguments.output);

  Built built{std::move(compiled.program), {}, arguments.samples ? samples.describe_skipped() : ""};
  // Regions are cut from the graph as a device will load it.
  const Program portable = load_built(built);
  built.report = summarize(portable, compiled.reports) + calibrations;
  if (arguments.payload.target) {
    std::vector<std::byte> with_payloads;
    built.report += add_payloads(arguments.payload, portable, with_payloads, files);
    built.program = std::move(with_payloads);
  }
  return built;
}

/// Returns lines for the report.
std::string save_program(const CompileArguments& arguments, const Built& built,
                         OutputFiles& files) {
  std::string report;
  const auto add = [&](const std::string& path, std::span<const std::byte> bytes) {
    files.add(path, as_text(bytes));
    report += report_text("wrote {} ({} bytes)\n", path, bytes.size());
  };
  if (arguments.weights_file.empty()) {
    add(arguments.output, built.program);
    files.commit();
    return report;
  }
  const Program whole = load_built(built);
  const ProgramData& data = ProgramData::of(whole);
  // Other compiles may add to the file too. Each reads it anew and replaces it under this lock.
  const FolderLock lock(resolve_output(arguments.weights_file).parent_path());
  compiler::WeightFile weights = open_weight_file(arguments.weights_file);
  const std::vector<std::byte> program =
      compiler::write_methods(data.methods, data.metadata, &weights);
  // The weights go first, so that no program is ever there without them.
  add(arguments.weights_file, weights.bytes());
  add(arguments.output, program);
  files.commit();
  return report;
}

}  // namespace

void compile(const CompileArguments& arguments) {
  check_payload_arguments(arguments.payload);
  const std::vector<compiler::Source> sources = parse_sources(arguments.models);
  OutputFiles files;
  for (const compiler::Source& source : sources) files.protect(source.path, "the model");
  check_outputs(arguments, files);

  std::optional<Progress> progress("compiling");
  const Built built = takes_program(arguments)
                          ? build_from_program(arguments, files)
                          : build_from_models(arguments, sources, *progress, files);
  const std::string saved = save_program(arguments, built, files);
  progress.reset();
  fmt::print(stderr, "{}", built.notes);
  fmt::print("{}{}", built.report, saved);
}

}  // namespace lutra::tools
