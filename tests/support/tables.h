// Random parts of lookup tables.
#pragma once

#include <numeric>

#include "runtime/ops/lut.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

/// From 0 to 1, with cells that differ up to tenfold in width.
inline TestTensor random_vertices(int64_t batch, int64_t size) {
  TestTensor vertices = TestTensor::uniform({batch, 3, size}, 0.1F, 1);
  for (int64_t axis = 0; axis < 3 * batch; ++axis) {
    const std::span row = vertices.values().subspan(axis * size, size);
    row[0] = 0;
    std::partial_sum(row.begin(), row.end(), row.begin());
    for (float& vertex : row) vertex /= row.back();
  }
  return vertices;
}

inline ops::LutSampling random_sampling() {
  return {static_cast<ops::LutInterpolation>(random_between(0, 1)), random_between(0, 1) == 1};
}

}  // namespace lutra::test
