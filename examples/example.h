// What the examples' `main` functions share.
#pragma once

#include <chrono>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

namespace example {

using Arguments = std::vector<std::string>;

/// Calls `body` with one argument for each of `names`, and turns a failure into an exit status.
inline int run(int argc, char** argv, const Arguments& names, void (*body)(const Arguments&)) {
  if (std::cmp_not_equal(argc - 1, names.size())) {
    std::cerr << "usage: " << argv[0];
    for (const std::string& name : names) std::cerr << ' ' << name;
    std::cerr << '\n';
    return 2;
  }
  try {
    body({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
  return 0;
}

/// Of the second call, since a first run also plans its memory.
double warm_milliseconds(const auto& work) {
  work();
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace example
