// Shows that long work is still going.
#pragma once

#include <string>
#include <thread>

namespace lutra::tools {

/// While it lives, keeps "label (3 s)" on standard error. It is silent for the first second,
/// and whenever standard error is not a terminal.
class Progress {
 public:
  explicit Progress(std::string label);

 private:
  std::jthread ticker_;
};

}  // namespace lutra::tools
