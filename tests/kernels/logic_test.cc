// Comparisons, `select`, casts, trigonometry and arithmetic on indices.
#include "runtime/ops/logic.h"

#include <cmath>

#include "tests/support/kernel_check.h"

namespace lutra::test {
namespace {

const std::vector<std::pair<Shape, Shape>> kBroadcasts{{{1}, {1}},
                                                       {{37}, {}},
                                                       {{}, {1031}},
                                                       {{3, 700}, {700}},
                                                       {{5, 1, 3}, {67, 3}},
                                                       {{45, 1}, {1, 33}},
                                                       {{2, 131, 67}, {2, 1, 1}}};

/// Few different numbers, so that some are equal.
TestTensor few_levels(DType dtype, const Shape& shape) {
  const TestTensor levels =
      run_kernel(Isa::kReference, ops::Round{}, {TestTensor::random(shape, 2)});
  if (dtype == DType::kFloat32) levels.values().back() = NAN;
  return run_kernel(Isa::kReference, ops::Cast{dtype}, {levels});
}

TEST(Logic, ComparesEveryWay) {
  for (const auto& [a, b] : kBroadcasts) {
    for (int relation = 0; relation <= static_cast<int>(ops::Relation::kLast); ++relation) {
      const DType dtype =
          random_choice({DType::kFloat32, DType::kInt32, DType::kInt64, DType::kUint8});
      check_kernel(ops::Compare{{}, static_cast<ops::Relation>(relation)},
                   {few_levels(dtype, a), few_levels(dtype, b)}, 0);
    }
  }
}

TEST(Logic, SelectsElementsOfAnyWidth) {
  for (const auto& [a, b] : kBroadcasts) {
    for (const DType dtype : {DType::kFloat32, DType::kUint8, DType::kInt64}) {
      check_kernel(ops::Select{},
                   {few_levels(DType::kBool, b), TestTensor::random(dtype, a),
                    TestTensor::random(dtype, random_choice({a, b}))},
                   0);
    }
  }
}

TEST(Logic, IndicesWrapWhenTheyOverflow) {
  for (const auto& [a, b] : kBroadcasts) {
    for (const Op& op :
         std::vector<Op>{ops::Add{}, ops::Sub{}, ops::Mul{}, ops::Min{}, ops::Max{}}) {
      const DType dtype = random_choice({DType::kInt32, DType::kInt64});
      check_kernel(op, {TestTensor::random(dtype, a), TestTensor::random(dtype, b)}, 0);
    }
  }
}

TEST(Cast, SaturatesFloats) {
  const TestTensor extremes = TestTensor::floats(
      {NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 0x1p31F, -0x1p31F, 1e19F, -0.0F, 255.9F, -0.9F});
  for (const DType to : {DType::kInt32, DType::kInt64, DType::kUint8, DType::kBool}) {
    check_kernel(ops::Cast{to}, {extremes}, 0);
    check_kernel(ops::Cast{to}, {TestTensor::random({3, 677}, 300)}, 0);
  }
}

TEST(Cast, WidensAndNarrowsIntegers) {
  const std::array types{DType::kInt32, DType::kInt64, DType::kUint8, DType::kBool,
                         DType::kFloat32};
  for (const DType from : std::span(types).first(4)) {
    for (const DType to : types) {
      if (to == from || (to == DType::kBool && from != DType::kUint8)) continue;
      check_kernel(ops::Cast{to}, {few_levels(from, {5, 131})}, 0);
      if (from != DType::kBool) check_kernel(ops::Cast{to}, {TestTensor::random(from, {531})}, 0);
    }
  }
}

TEST(Trigonometry, HoldsAtAnyAngle) {
  using enum ops::Trigonometry;
  const TestTensor special =
      TestTensor::floats({0, -0.0F, 1, -1, 1.5F, 1e-20F, 9000, -1e30F, NAN, INFINITY, -INFINITY});
  for (const ops::Trigonometry function : {kSin, kCos, kTan, kAsin, kAcos, kAtan}) {
    const ops::Trigonometric op{{}, function};
    check_kernel(op, {special}, 1e-6);
    for (const float range : {1.0F, 10.0F, 8000.0F})
      check_kernel(op, {TestTensor::uniform({3, 1037}, -range, range)}, 1e-6);
  }
}

}  // namespace
}  // namespace lutra::test
