// Reads .cube files. A table that is accepted must be written back, and must grade.

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzzer.h"

using namespace lutra::test;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto table = lutra::ColorTable::parse_cube(as_text(data, size));
  if (!table) return 0;
  const auto again = lutra::ColorTable::parse_cube(*table->to_cube());
  expect(again && std::ranges::equal(again->entries(), table->entries()),
         "a table survives writing");
  exercise(*table->to_program({.tetrahedral = size % 2 == 0}));
  return 0;
}
