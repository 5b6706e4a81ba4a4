// lutra-bench: times a program on the device that it will ship on.
#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lutra/c_api.h"
#include "runtime/core/printable.h"

namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;
constexpr const char* kUsage = R"(Usage: lutra-bench PROGRAM.lutra [OPTIONS]

Times a program on noise.

  --shape [NAME=]SHAPE   As in 1x3x512x512, or 1080x1920 for an image
  --runs N               The default is a second's worth
  --sustain SECONDS      Runs for so long, and shows how the speed changes
  --threads N            The default is one for each performance core
  --memory-budget SIZE   Tiles to stay within this, as in 512M
  --approximate-statistics
                         When tiling, takes statistics from a reduced copy
  --backend NAME,...     xnnpack, vulkan, arm or coreml, best first
  --strict               Refuses rather than falls back to the CPU
  --checked              Tries each backend against the CPU first
  --fp16                 Multiplies in half precision where the device can
  --cache FOLDER         Keeps compiled shaders and Core ML models there
  --method NAME          The default is the first
  --isa NAME             The default is the fastest
  --weights-file FILE    If the program's is not beside it
  --json
)";

struct Arguments {
  const char* program = nullptr;
  const char* cache = nullptr;
  std::vector<std::string_view> backends;
  std::vector<std::string_view> shapes;
  lutra_load_options loading{};
  lutra_executor_options executor{};
  lutra_benchmark_options benchmark{};
};

/// The cause may hold a name from the file, and so an escape sequence.
int complain(int status, std::string_view cause) {
  std::fprintf(stderr, "lutra-bench: %s\n", lutra::printable(cause).c_str());
  return status;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

template <class Number>
bool read_positive(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number > 0;
}

/// Bytes, or with K, M or G, so many powers of 1024.
bool read_size(std::string_view text, size_t& bytes) {
  if (text.empty()) return false;
  const size_t unit = std::string_view("KMG").find(text.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  if (shift > 0) text.remove_suffix(1);
  if (!read_positive(text, bytes)) return false;
  bytes = bytes > SIZE_MAX >> shift ? SIZE_MAX : bytes << shift;
  return true;
}

/// Whether the option exists, and its value is sound.
bool take_option(int key, const char* value, Arguments& arguments) {
  int32_t seconds = 0;
  switch (key) {
    case 'n':
      return read_positive(value, arguments.benchmark.runs);
    case 't':
      return read_positive(value, arguments.executor.threads);
    case 'u':
      if (!read_positive(value, seconds)) return false;
      arguments.benchmark.seconds = seconds;
      break;
    case 'g':
      return read_size(value, arguments.executor.memory_budget);
    case 'a':
      arguments.executor.approximate_statistics = true;
      break;
    case 's':
      arguments.shapes.emplace_back(value);
      break;
    case 'b':
      arguments.backends = split(value, ',');
      break;
    case 'r':
      arguments.executor.strict = true;
      break;
    case 'k':
      arguments.executor.checked = true;
      break;
    case 'f':
      arguments.executor.fp16 = true;
      break;
    case 'c':
      arguments.cache = value;
      break;
    case 'm':
      arguments.executor.method = value;
      break;
    case 'i':
      arguments.executor.isa = value;
      break;
    case 'w':
      arguments.loading.weights_path = value;
      break;
    case 'j':
      arguments.benchmark.json = true;
      break;
    default:
      return false;
  }
  return true;
}

/// Gives an exit status, unless the benchmark should run.
std::optional<int> parse(int count, char** words, Arguments& arguments) {
  constexpr option kOptions[] = {{"shape", 1, nullptr, 's'},
                                 {"runs", 1, nullptr, 'n'},
                                 {"sustain", 1, nullptr, 'u'},
                                 {"threads", 1, nullptr, 't'},
                                 {"backend", 1, nullptr, 'b'},
                                 {"strict", 0, nullptr, 'r'},
                                 {"checked", 0, nullptr, 'k'},
                                 {"fp16", 0, nullptr, 'f'},
                                 {"cache", 1, nullptr, 'c'},
                                 {"method", 1, nullptr, 'm'},
                                 {"isa", 1, nullptr, 'i'},
                                 {"weights-file", 1, nullptr, 'w'},
                                 {"memory-budget", 1, nullptr, 'g'},
                                 {"approximate-statistics", 0, nullptr, 'a'},
                                 {"json", 0, nullptr, 'j'},
                                 {"help", 0, nullptr, 'h'},
                                 {}};
  arguments.loading.size = sizeof arguments.loading;
  arguments.executor.size = sizeof arguments.executor;
  arguments.benchmark.size = sizeof arguments.benchmark;
  for (int index = 0, key = 0; (key = getopt_long(count, words, "h", kOptions, &index)) != -1;) {
    if (key == 'h') return std::fputs(kUsage, stdout) < 0 ? kRefused : 0;
    if (key == '?') return kWrongUsage;
    if (take_option(key, optarg, arguments)) continue;
    return complain(kWrongUsage,
                    std::string("--") + kOptions[index].name + " takes a positive whole number");
  }
  if (optind + 1 != count) return complain(kWrongUsage, "name one program; --help has the options");
  if (arguments.benchmark.runs > 0 && arguments.benchmark.seconds > 0)
    return complain(kWrongUsage, "--runs and --sustain exclude each other");
  arguments.program = words[optind];
  return std::nullopt;
}

/// Nothing if the program has no such method.
std::optional<std::vector<std::string_view>> input_names(const lutra_program* program,
                                                         std::string_view method_name) {
  for (size_t method = 0;; ++method) {
    const char* found = lutra_program_method_name(program, method);
    if (found == nullptr) return std::nullopt;
    if (!method_name.empty() && method_name != found) continue;
    std::vector<std::string_view> names;
    while (const char* name = lutra_program_input_name(program, method, names.size()))
      names.emplace_back(name);
    return names;
  }
}

/// A shape with no name is the first input's. Gives the cause of a failure.
std::string set_shape(std::string_view text, const std::vector<std::string_view>& names,
                      std::vector<lutra_tensor>& inputs) {
  const size_t equals = text.rfind('=');
  const auto input = equals == std::string_view::npos
                         ? names.begin()
                         : std::ranges::find(names, text.substr(0, equals));
  if (input == names.end())
    return "the method has no input for the shape '" + std::string(text) + "'";
  lutra_tensor& tensor = inputs[input - names.begin()];
  tensor.rank = 0;
  for (const std::string_view size : split(text.substr(equals + 1), 'x')) {
    if (tensor.rank == LUTRA_MAX_RANK || !read_positive(size, tensor.shape[tensor.rank])) {
      return std::string("'").append(text) + "' is not a shape such as 1x3x512x512";
    }
    ++tensor.rank;
  }
  return {};
}

lutra_backend* make_backend(std::string_view name, const char* cache) {
  if (name == "xnnpack") return lutra_xnnpack_backend();
  if (name == "vulkan") return lutra_vulkan_backend(cache);
  if (name == "coreml") return lutra_coreml_backend(cache, 0);
  return name == "arm" ? lutra_arm_backend() : nullptr;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

int benchmark(Arguments arguments) {
  std::vector<Owned<lutra_backend>> owners;
  std::vector<lutra_backend*> backends;
  for (const std::string_view name : arguments.backends) {
    backends.push_back(
        owners.emplace_back(make_backend(name, arguments.cache), lutra_backend_free).get());
    if (backends.back() == nullptr)
      return complain(kWrongUsage, "there is no backend '" + std::string(name) + "'");
  }
  arguments.executor.backends = backends.data();
  arguments.executor.backend_count = backends.size();

  lutra_program* loaded = nullptr;
  if (lutra_program_load_file(arguments.program, &arguments.loading, &loaded) != LUTRA_OK)
    return complain(kRefused, lutra_last_error());
  const Owned<lutra_program> program(loaded, lutra_program_free);

  const char* const method = arguments.executor.method;
  const std::optional names = input_names(loaded, method != nullptr ? method : "");
  // The library refuses a missing method itself, and lists those that there are.
  if (!names) arguments.shapes.clear();
  std::vector<lutra_tensor> inputs(names ? names->size() : 0, {0, -1, {}, nullptr, 0});
  for (const std::string_view shape : arguments.shapes) {
    if (const std::string cause = set_shape(shape, *names, inputs); !cause.empty())
      return complain(kRefused, cause);
  }
  arguments.benchmark.inputs = inputs.data();
  arguments.benchmark.input_count = inputs.size();

  char* text = nullptr;
  if (lutra_benchmark(loaded, &arguments.executor, &arguments.benchmark, &text) != LUTRA_OK)
    return complain(kRefused, lutra_last_error());
  const Owned<char> report(text, lutra_text_free);
  return std::fputs(text, stdout) < 0 || std::fflush(stdout) != 0
             ? complain(kRefused, "cannot write the report")
             : 0;
}

}  // namespace

int main(int count, char** words) {
  Arguments arguments;
  const std::optional<int> status = parse(count, words, arguments);
  return status ? *status : benchmark(arguments);
}
