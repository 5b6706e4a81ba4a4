// The `lutra` command: its arguments and its exit status.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "bindings/common/backends.h"
#include "bindings/common/options.h"
#include "compiler/lower/operator_table.h"
#include "compiler/tflite/importer.h"
#include "host/error.h"
#include "runtime/core/printable.h"
#include "runtime/platform/thread_pool.h"
#include "tools/commands.h"
#include "tools/io/files.h"

namespace lutra::tools {

namespace {

enum ExitStatus : uint8_t { kDone = 0, kRefused = 1, kWrongUsage = 2 };

/// Adds an option that may be repeated. What `store` refuses is wrong usage.
void add_repeatable(CLI::App& command, const std::string& flag, const std::string& form,
                    const std::string& help, const std::function<void(const std::string&)>& store) {
  command.add_option(flag)->description(help)->type_name(form)->take_all()->each(
      [=](const std::string& text) {
        try {
          store(text);
        } catch (const Refusal& refusal) {
          throw CLI::ValidationError(refusal.what());
        }
      });
}

std::string as_written(std::string_view text) { return std::string(text); }

/// Which side of KEY=VALUE may itself hold an equals sign.
enum class FreeText : uint8_t { kKey, kValue };

/// Adds a repeatable option whose values are KEY=VALUE.
template <class Value>
void add_assignments(CLI::App& command, const std::string& flag, const std::string& form,
                     const std::string& help, std::map<std::string, Value>& entries,
                     Value (*parse)(std::string_view), FreeText free = FreeText::kKey) {
  add_repeatable(command, flag, form, help, [=, &entries](const std::string& text) {
    const size_t equals = free == FreeText::kKey ? text.rfind('=') : text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
      refuse("'", text, "' is not of the form ", form);
    }
    const std::string key = text.substr(0, equals);
    if (!entries.emplace(key, parse(text.substr(equals + 1))).second)
      refuse("'", key, "' is given twice");
  });
}

void add_threads(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "One for each performance core by default")
      ->check(CLI::Range(1, ThreadPool::kMaxThreads));
}

CLI::Option* add_white(CLI::App& command, float& white) {
  return command.add_option("--white", white, "The float that stands for a picture's white")
      ->check(CLI::Range(1e-6, 1e6).description(""))
      ->capture_default_str();
}

void add_quantization(CLI::App& command, CompileArguments& arguments) {
  compiler::Calibration& calibration = arguments.calibration;
  command
      .add_option_function<std::string>(
          "--weights",
          [&](const std::string& text) {
            arguments.options.weights = compiler::parse_weight_format(text);
          },
          "Store the weights of float layers in 16, 8 or 4 bits")
      ->check(CLI::IsMember({"fp16", "linear", "linear_symmetric", "int4"}));
  command.add_flag("--dynamic-int8", arguments.options.dynamic_int8,
                   "Give linear layers and 1x1 convolutions int8 products. It needs no samples");
  CLI::Option* const calibrate =
      command
          .add_option_function<std::string>(
              "--calibrate", [&](const std::string& folder) { arguments.samples = folder; },
              "Quantize as far as a floor of accuracy allows, with this folder's pictures or .npy "
              "files")
          ->type_name("DIR");
  command
      .add_option("--percentile", calibration.percentile,
                  "Clip ranges here, as at 99.99, rather than by their effect")
      ->check(CLI::Range(50.0, 100.0).description(""))
      ->needs(calibrate);
  command
      .add_flag("--rank-layers", calibration.ranks_layers,
                "List the layers by the damage that int8 does to the outputs")
      ->needs(calibrate);
  command
      .add_option("--min-cosine", calibration.min_cosine,
                  "Keep the worst layers in float, until the outputs are this like the float ones")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->needs(calibrate);
  command.add_option("--keep-float", calibration.keep_float, "Keep these layers in float")
      ->type_name("PATTERN")
      ->allow_extra_args(false)
      ->needs(calibrate);
  command
      .add_option_function<std::vector<std::string>>(
          "--floor",
          [&](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) {
              try {
                compiler::parse_floor(text, calibration.floors);
              } catch (const Refusal& refusal) {
                throw CLI::ValidationError("--floor", refusal.what());
              }
            }
          },
          "The accuracy to hold, as in psnr=35 or matte:overlap=0.95, or none. The measures are "
          "error, psnr, overlap and cosine")
      ->type_name("[OUTPUT:]MEASURE=BOUND")
      ->allow_extra_args(false)
      ->needs(calibrate);
  command
      .add_flag("--half", calibration.checks_only_halves,
                "Quantize nothing, and only record where half precision holds")
      ->needs(calibrate);
  add_white(command, arguments.white)->needs(calibrate);
}

constexpr const char* kPayloadGroup = "Payloads";

void add_payload(CLI::App& command, PayloadArguments& arguments) {
  command.option_defaults()->group(kPayloadGroup);
  CLI::Option* const payload =
      command
          .add_option("--payload", arguments.target,
                      "Also compile regions for coreml, tosa, vgf or an NPU such as ethos-u55-128")
          ->type_name("TARGET");
  command.add_option("--save-payload", arguments.folder, "Write each region as a file too")
      ->type_name("DIR");
  command
      .add_option("--payload-arg", arguments.tool_arguments,
                  "Pass an argument to Arm's compiler, as in --payload-arg=--optimise=Size")
      ->allow_extra_args(false);
  command
      .add_option("--compute-units", arguments.compute_units,
                  "What Core ML may use; all by default")
      ->check(CLI::IsMember(kComputeUnitNames));
  command
      .add_option("--deployment-target", arguments.deployment_target,
                  "The oldest system for Core ML; ios16 by default")
      ->check(CLI::IsMember(kDeploymentTargetNames));
  command.add_flag("--allow-low-precision", arguments.allows_low_precision,
                   "Have Core ML compute in half precision, as the Neural Engine needs");
  command.add_flag("--pixel-buffers", arguments.takes_pixel_buffers,
                   "Have Core ML itself read and draw upright 32BGRA pixel buffers");
  for (CLI::Option* option : command.get_options()) {
    if (option != payload && option->get_group() == kPayloadGroup) option->needs(payload);
  }
}

void add_compile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = *app.add_subcommand("compile", "Turn an ONNX or LiteRT model into a program");
  command
      .add_option(
          "model", arguments.models,
          "The .onnx or .tflite file, or one for each method; or a .lutra file, to add a payload")
      ->type_name("[METHOD=]FILE")
      ->required();
  command.add_option("-o,--output", arguments.output, "The .lutra file to write")->required();
  add_assignments(command, "--shape", "NAME=SHAPES",
                  "Fix or bound an input, as in image=1x3x1:4000x1:4000; commas list shapes",
                  arguments.options.shapes, compiler::parse_shapes);
  add_assignments(command, "--dtype", "NAME=DTYPE", "Take or give another dtype, such as uint8",
                  arguments.options.dtypes, compiler::parse_dtype);
  add_assignments(command, "--rename", "OLD=NEW", "Rename an input or output",
                  arguments.options.renames, as_written);
  add_assignments(command, "--metadata", "KEY=VALUE", "Store some text for the app",
                  arguments.options.metadata, as_written, FreeText::kValue);
  add_repeatable(command, "--custom-op", "NAME[=DTYPE:SHAPE]",
                 "Leave an operator to the app, as in acme.Histogram=float32:@0x256, where @K is "
                 "the first input's size on axis K. By default its result is like that input",
                 [&](const std::string& text) {
                   const auto [entry, is_new] = arguments.options.custom_operators.insert(
                       compiler::parse_custom_operator(text));
                   if (!is_new) refuse("'", entry->first, "' is given twice");
                 });
  command.add_option("--weights-file", arguments.weights_file,
                     "Keep the weights in this file, which other programs can share");
  command.add_flag("!--no-optimize", arguments.options.optimizes,
                   "Keep the graph as it is imported");
  add_repeatable(
      command, "--image-input", "NAME[:KEY=VALUE...]",
      "Take an image, as in image:fit=crop:mean=0.5:std=0.5. The keys are order, white, "
      "mean, std, space, fit, size, shorter, longer, multiple, pad, filter and antialias",
      [&](const std::string& text) {
        arguments.options.image_inputs.push_back(compiler::parse_image_input(text));
      });
  add_repeatable(command, "--image-output", "NAME[:KEY=VALUE...]",
                 "Give an image. The keys are order, white, mean, std, space and alpha",
                 [&](const std::string& text) {
                   arguments.options.image_outputs.push_back(compiler::parse_image_output(text));
                 });
  add_repeatable(
      command, "--state", "INPUT=OUTPUT",
      "Keep an output from run to run, and pass it as an input that starts as zeros",
      [&](const std::string& text) {
        const size_t equals = text.find('=');
        if (equals == std::string::npos) refuse("'", text, "' is not INPUT=OUTPUT");
        arguments.options.state.push_back({text.substr(0, equals), text.substr(equals + 1)});
      });
  add_quantization(command, arguments);
  add_payload(command, arguments.payload);
  command.callback([&] {
    for (const CLI::Option* option : command.parse_order()) {
      const std::string name = option->get_name();
      if (option->get_group() != kPayloadGroup && name != "model" && name != "--output" &&
          name != "--weights-file") {
        arguments.model_option = name;
      }
    }
    compile(arguments);
  });
}

void add_grade(CLI::App& app, GradeArguments& arguments) {
  CLI::App& command = *app.add_subcommand("grade", "Apply a colour table to a photo");
  command.add_option("photo", arguments.photo, "A PNG, JPEG, WebP, HEIC or AVIF file")->required();
  command.add_option("--lut", arguments.table, "A .cube file, or a table as a picture")->required();
  const std::map<std::string, TableLayout> layouts(std::begin(kLayoutNames),
                                                   std::end(kLayoutNames));
  command
      .add_option_function<std::string>(
          "--lut-layout",
          [&, layouts](const std::string& name) { arguments.layout = layouts.at(name); },
          "How that picture holds the table; detected by default")
      ->check(CLI::IsMember(layouts));
  command.add_option("-o,--output", arguments.output, "The .png, .jpg or .webp file to write")
      ->required();
  command.add_flag("--tetrahedral", arguments.options.tetrahedral, "Rather than trilinear");
  command.add_option_function<std::string>(
      "--lut-space",
      [&](const std::string& name) {
        arguments.options.space = or_refuse(ColorSpace::named(name));
      },
      "The colour space that the table was made for, such as srgb; the photo's own by default");
  command.add_flag("--dither", arguments.dithers, "Hide the banding of an 8-bit result");
  add_threads(command, arguments.threads);
  command.callback([&] { grade(arguments); });
}

void add_fit_lut(CLI::App& app, FitArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("fit-lut", "Learn the colour table that turns one picture into another");
  FitOptions& options = arguments.options;
  command.add_option("before", arguments.before, "A PNG, JPEG, WebP, HEIC or AVIF file")
      ->required();
  command.add_option("after", arguments.after, "The same picture, graded")->required();
  command.add_option("-o,--output", arguments.output, "The .cube file to write")->required();
  command.add_option("--size", options.size, "Points along each axis")->capture_default_str();
  command.add_option("--smoothness", options.smoothness, "Raise it for noisy pictures")
      ->capture_default_str();
  command.add_flag("--adaptive", options.adaptive, "Also learn where the points lie, as a shaper");
  add_threads(command, options.threads);
  command.callback([&] { fit_lut(arguments); });
}

void add_program(CLI::App& command, SessionArguments& arguments) {
  command.add_option("program", arguments.program, "The .lutra file")->required();
  command.add_option("--weights-file", arguments.loading.weights_path,
                     "Its separate weights, if they are not beside it");
}

void add_executor_options(CLI::App& command, ExecutorOptions& options) {
  for (const NamedOption& option : kExecutorOptions) {
    const std::string flag = "--" + option.flag();
    const auto add = [&]<class Value>(NamedOption::Member<Value> member) {
      if constexpr (std::is_same_v<Value, bool>) {
        return command.add_flag(flag, options.*member);
      } else {
        return command.add_option(flag, options.*member);
      }
    };
    CLI::Option* const added = std::visit(add, option.member)->description(option.help);
    if (!option.holds<size_t>()) continue;
    added->transform(CLI::AsSizeValue(false).description(""))
        ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""))
        ->type_name("SIZE");
  }
  command.get_option("--threads")->check(CLI::Range(1, ThreadPool::kMaxThreads));
  command.get_option("--isa")->check(
      CLI::IsMember({"reference", "sse2", "avx2", "avx512", "neon"}));
  // Only `bench` runs often enough for a backend's validation to finish.
  if (command.get_name() != "bench") command.remove_option(command.get_option("--checked"));
}

CLI::App& add_session_command(CLI::App& app, const std::string& name, const std::string& help,
                              SessionArguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_program(command, arguments);
  command
      .add_option("-i,--input", arguments.inputs, ".npy files or pictures, in order unless named")
      ->type_name("[NAME=]FILE");
  add_white(command, arguments.white);
  std::vector<std::string> backends{"cpu"};
  for (const BackendFactory& factory : kBackendFactories) backends.emplace_back(factory.name);
  command
      .add_option("--backend", arguments.backends, "Where to run, best first; the CPU by default")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(backends));
  command
      .add_option("--cache", arguments.cache_folder,
                  "A folder for packed weights, compiled shaders and Core ML models")
      ->check(CLI::ExistingDirectory);
  add_executor_options(command, arguments.executor);
  return command;
}

int run_command(int argc, char** argv) {
  CLI::App app("Compiles and runs vision models.", "lutra");
  app.set_version_flag("--version", "lutra " LUTRA_VERSION);
  app.require_subcommand(0, 1);
  CompileArguments compile_arguments;
  GradeArguments grade_arguments;
  FitArguments fit_arguments;
  SessionArguments session;
  std::string output_folder;
  int runs = 0;
  bool json = false;

  add_compile(app, compile_arguments);

  CLI::App& run_app =
      add_session_command(app, "run", "Run a program and save its outputs", session);
  run_app.add_option("-o,--output", output_folder, "The folder for output_K.npy and pictures")
      ->required();
  run_app.callback([&] { run(session, output_folder); });

  CLI::App& bench_app = add_session_command(app, "bench", "Time a program, step by step", session);
  bench_app.add_option("--runs", runs, "How many runs to time; a second's worth by default")
      ->check(CLI::Range(1, 1000000));
  bench_app.add_flag("--json", json, "Print JSON");
  bench_app.get_option("--checked")->excludes("--strict");
  bench_app.callback([&] { bench(session, runs, json); });

  CLI::App& compare_app =
      add_session_command(app, "compare", "Check each node against its reference kernel", session);
  std::optional<double> tolerance;
  compare_app
      .add_option("--tolerance", tolerance, "Of a result's range; 0.001, or 0.02 with --fp16")
      ->check(CLI::Range(0.0, 1.0).description(""));
  compare_app.callback([&] { compare(session, tolerance); });

  CLI::App& inspect_app = *app.add_subcommand("inspect", "Show a program's graph");
  add_program(inspect_app, session);
  Listing listing = Listing::kText;
  inspect_app.add_flag_callback(
                 "--dot", [&] { listing = Listing::kDot; }, "Print it for Graphviz")
      ->excludes(
          inspect_app.add_flag_callback("--json", [&] { listing = Listing::kJson; }, "Print JSON"));
  inspect_app.callback([&] { inspect(session.program, session.loading, listing); });

  app.add_subcommand("operators", "List the ONNX and LiteRT operators that can be compiled")
      ->callback([] {
        std::cout << "## ONNX\n\n" << compiler::operator_table();
        std::cout << "\n## LiteRT\n\n" << compiler::tflite::operator_table();
      });

  add_grade(app, grade_arguments);
  add_fit_lut(app, fit_arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0) refuse("cannot write to standard output");
  return kDone;
}

/// A name from a damaged file may hold anything, and the cause has to stay on one line.
int report(std::string_view cause, std::span<const std::string> details = {}) {
  std::cerr << "lutra: " << printable(cause) << '\n';
  for (const std::string& line : details) std::cerr << "  " << printable(line) << '\n';
  return kRefused;
}

}  // namespace

}  // namespace lutra::tools

int main(int argc, char** argv) {
  try {
    return lutra::tools::run_command(argc, argv);
  } catch (const std::bad_alloc&) {
    return lutra::tools::report("out of memory");
  } catch (const lutra::Refusal& refusal) {
    return lutra::tools::report(refusal.what(), refusal.details());
  } catch (const std::exception& error) {
    return lutra::tools::report(error.what());
  }
}
