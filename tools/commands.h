// The subcommands of `lutra`. Each throws a Refusal for bad input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/options.h"
#include "lutra/color_table.h"
#include "lutra/executor.h"
#include "tools/payload.h"

namespace lutra::tools {

struct CompileArguments {
  /// Each is FILE or METHOD=FILE.
  std::vector<std::string> models;
  std::string output;
  std::string weights_file;
  compiler::Options options;
  /// One of the given flags that change a model, if there is any.
  std::string model_option;
  PayloadArguments payload;
  /// The folder of samples, which asks for `calibration`.
  std::optional<std::string> samples;
  compiler::Calibration calibration;
  /// As in SessionArguments, for those samples.
  float white = 1;
};

/// What `run`, `bench` and `compare` share.
struct SessionArguments {
  std::string program;
  LoadOptions loading;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  /// `executor_options` completes these options with the backends below.
  ExecutorOptions executor;
  /// The backends' names, best first.
  std::vector<std::string> backends;
  std::string cache_folder;
  /// The value of a fully bright sample in a float tensor.
  float white = 1;
};

struct GradeArguments {
  std::string photo;
  std::string table;
  TableLayout layout = TableLayout::kAuto;
  std::string output;
  GradeOptions options;
  bool dithers = false;
  int threads = 0;
};

struct FitArguments {
  std::string before;
  std::string after;
  std::string output;
  FitOptions options;
};

enum class Listing : uint8_t { kText, kJson, kDot };

void compile(const CompileArguments& arguments);
void run(const SessionArguments& arguments, const std::string& output_folder);
/// Zero `runs` means as many as fit in about a second.
void bench(const SessionArguments& arguments, int runs, bool json);
void compare(const SessionArguments& arguments, std::optional<double> tolerance);
void inspect(const std::string& path, const LoadOptions& options, Listing listing);
void grade(const GradeArguments& arguments);
void fit_lut(const FitArguments& arguments);

}  // namespace lutra::tools
