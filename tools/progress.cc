#include "tools/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>

namespace lutra::tools {

Progress::Progress(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return;
  ticker_ = std::jthread([this, label = std::move(label)](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    std::condition_variable_any alarm;
    int seconds = 0;
    while (!alarm.wait_for(lock, stop, std::chrono::seconds(1),
                           [&] { return stop.stop_requested(); })) {
      fmt::print(stderr, "\r{} ({} s)\033[K", bar_.empty() ? label : bar_, ++seconds);
    }
    if (seconds > 0) fmt::print(stderr, "\r\033[K");
  });
}

void Progress::show(std::string_view task, size_t done, size_t total) {
  constexpr size_t kWidth = 30;
  const std::lock_guard lock(mutex_);
  bar_.clear();
  if (done >= total) return;
  const std::string filled(kWidth * done / total, '#');
  bar_ = fmt::format("{} [{:<{}}] {}/{}", task, filled, kWidth, done, total);
}

}  // namespace lutra::tools
