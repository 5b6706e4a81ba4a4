// Reads .cube files. A table that is accepted must be written back, and must grade.

#include <cmath>

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzzer.h"

using namespace lutra::test;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto table = lutra::ColorTable::parse_cube(as_text(data, size));
  if (!table) return 0;
  const auto again = lutra::ColorTable::parse_cube(*table->to_cube());
  const auto is_near = [](float a, float b) {
    return std::abs(a - b) <= 1e-8 + 2e-7 * std::abs(b);
  };
  expect(again && std::ranges::equal(again->entries(), table->entries(), is_near),
         "a table survives writing");
  exercise(*table->to_program({.tetrahedral = size % 2 == 0}));
  return 0;
}
