#include "tools/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace lutra::tools {

Progress::Progress(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return;
  ticker_ = std::jthread([label = std::move(label)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    int seconds = 0;
    while (!alarm.wait_for(lock, stop, std::chrono::seconds(1),
                           [&] { return stop.stop_requested(); })) {
      fmt::print(stderr, "\r{} ({} s)", label, ++seconds);
    }
    if (seconds > 0) fmt::print(stderr, "\r\033[K");
  });
}

}  // namespace lutra::tools
