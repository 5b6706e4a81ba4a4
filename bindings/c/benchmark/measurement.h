// What a benchmark finds, and its two written forms.
#pragma once

#include "lutra/executor.h"

namespace lutra::c {

/// Of a stretch of a sustained run.
struct Period {
  double end_seconds;
  double median_milliseconds;
};

struct Measurement {
  int threads = 0;
  std::vector<std::string> devices;
  // In milliseconds.
  double loading = 0;
  double creating = 0;
  double first_run = 0;
  /// In rising order.
  std::vector<double> runs;
  std::vector<Period> periods;
  MemoryUse memory;
  /// Of the whole process.
  int64_t resident_bytes = 0;
  /// Each step's median.
  std::vector<StepTime> profile;
  std::vector<NodePlacement> placement;

  /// By the nearest rank.
  double percentile(int percent) const { return runs[(runs.size() * percent + 99) / 100 - 1]; }
};

std::string to_json(const Measurement& measurement);
std::string to_table(const Measurement& measurement);

}  // namespace lutra::c
