// The programs that were frozen for each format version, and the answers that they gave.
#pragma once

#include <filesystem>

#include "tests/support/call.h"

namespace lutra::test {

/// One run of one method.
struct Answer {
  Values inputs;
  Values outputs;
};

struct Frozen {
  std::filesystem::path path;
  Program program;
  /// By method.
  std::vector<Answer> answers;

  static Frozen load(const std::filesystem::path& path);
  /// By its name in format version 1, without the ending.
  static Frozen named(std::string_view name);

  /// The least that the first method runs in. It depends on the CPU.
  size_t smallest_budget(int threads) const;

  /// For the method at this position.
  ExecutorOptions options(size_t method = 0, ExecutorOptions base = {.threads = 1}) const;
};

const std::vector<Frozen>& all_frozen();

/// The content of a .answers file.
std::string encode(std::span<const Answer> answers);

/// Empty if they agree as the answers of different CPUs do. Otherwise it says how they differ.
std::string find_difference(Values actual, Values expected);

}  // namespace lutra::test
