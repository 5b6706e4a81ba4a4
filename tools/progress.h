// Shows that long work is still going.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace lutra::tools {

/// While it lives, keeps "label (3 s)" on standard error. It is silent for the first second,
/// and whenever standard error is not a terminal.
class Progress {
 public:
  explicit Progress(std::string label);

  /// Replaces the label with a task and a bar, until all of that is done.
  void show(std::string_view task, size_t done, size_t total);

 private:
  std::mutex mutex_;
  std::string bar_;
  std::jthread ticker_;
};

}  // namespace lutra::tools
