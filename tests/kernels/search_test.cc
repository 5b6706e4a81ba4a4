// Gathers, scatters, top-k and suppression.
#include "runtime/ops/search.h"

#include <cmath>

#include "runtime/ops/elementwise.h"
#include "runtime/ops/indexing.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

/// Some count from the end.
TestTensor indices_into(int64_t size, const Shape& shape) {
  const TestTensor floats = TestTensor::uniform(shape, 0.1F - static_cast<float>(size + 1),
                                                static_cast<float>(size) - 0.1F);
  return run_kernel(Isa::kReference, ops::Cast{random_choice({DType::kInt32, DType::kInt64})},
                    {floats});
}

TestTensor any_table() {
  const auto size = [] { return random_choice<int64_t>({1, 2, 3, 4, 7, 33}); };
  return TestTensor::random(random_choice({DType::kFloat32, DType::kUint8, DType::kInt64}),
                            {size(), size(), size()});
}

TEST(Gather, PicksSlicesElementsAndRows) {
  for (int trial = 0; trial < 45; ++trial) {
    const TestTensor table = any_table();
    const int64_t axis = trial % 3;
    const int64_t size = table.shape()[axis];
    check_kernel(ops::Gather{axis},
                 {table, indices_into(size, random_choice<Shape>({{}, {5}, {3, 211}}))}, 0);
    Shape some = table.shape();
    for (int64_t& length : some) length = random_between(1, length);
    some[axis] = random_choice({1, 9, 600});
    check_kernel(ops::GatherElements{axis}, {table, indices_into(size, some)}, 0);
    const int64_t depth = random_between(1, 3 - axis);
    const Shape rows =
        join_dims({sub_dims(table.shape(), 0, axis), {random_choice({1, 523}), depth}});
    check_kernel(
        ops::GatherNd{axis},
        {table, indices_into(std::ranges::min(sub_dims(table.shape(), axis, axis + depth)), rows)},
        0);
  }
}

TEST(Scatter, TheLastUpdateOfAPlaceWinsOrAllAreAdded) {
  for (int trial = 0; trial < 60; ++trial) {
    const ops::Update update = trial < 30 ? ops::Update::kReplace : ops::Update::kAdd;
    const TestTensor table =
        TestTensor::random({random_between(1, 5), 3, random_choice({1, 7, 301})});
    const int64_t axis = trial % 3;
    Shape some = table.shape();
    some[random_between(0, 2)] = 1;
    some[axis] = random_choice({1, 9, 600});
    check_kernel(ops::ScatterElements{axis, update},
                 {table, indices_into(table.shape()[axis], some), TestTensor::random(some)}, 0);
    const int64_t rows = random_choice({1, 523});
    const int64_t size = std::ranges::min(sub_dims(table.shape(), 0, axis + 1));
    check_kernel(ops::ScatterNd{update},
                 {table, indices_into(size, {rows, axis + 1}),
                  TestTensor::random(join_dims({{rows}, sub_dims(table.shape(), axis + 1, 3)}))},
                 0);
  }
}

TEST(Gather, NamesAnIndexThatIsOutside) {
  Model m;
  m.name_nodes("curve");
  m.output("y", m.add(ops::Gather{}, {m.weight({7}), m.input("at", {3}, DType::kInt64)}));
  for (const std::string& isa : tuned_isa_names()) {
    Executor executor = or_refuse(Executor::create(m.program(), {.isa = isa}));
    for (const int64_t index : {int64_t{7}, int64_t{-8}, INT64_MIN, INT64_MAX}) {
      EXPECT_EQ(error_of(executor.run({TestTensor::integers({6, index, -7}).operand()})),
                join_text("gather 'curve': index ", index, " is outside an axis of size 7"));
    }
  }
}

TEST(TopK, KeepsTheOrderOfEqualScores) {
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape{random_choice({1, 3}), random_choice({1, 5, 21, 700}),
                      random_choice({1, 2, 19})};
    const int64_t axis = random_choice({1, 1, 2});
    TestTensor scores = TestTensor::random(shape, 9);
    if (trial % 2 == 0) scores = run_kernel(Isa::kReference, ops::Round{}, {scores});
    for (const float special : {NAN, -NAN, INFINITY, -INFINITY}) {
      if (trial % 3 == 0) scores.values()[random_between(0, shape.element_count() - 1)] = special;
    }
    const int64_t k =
        random_choice({int64_t{1}, random_between(1, shape[axis]), ceil_div(shape[axis], 30)});
    check_kernel(ops::TopK{axis, trial % 4 < 2}, {scores, TestTensor::integers({k})}, 0);
  }
}

TEST(Suppression, KeepsTheSameBoxes) {
  for (int trial = 0; trial < 30; ++trial) {
    const Shape shape{random_between(1, 2), random_between(1, 3), random_choice({1, 9, 67, 301})};
    const TestTensor boxes = run_kernel(Isa::kReference, ops::Round{},
                                        {TestTensor::uniform({shape[0], shape[2], 4}, 0, 12)});
    const TestTensor scores =
        run_kernel(Isa::kReference, ops::Round{}, {TestTensor::random(shape, 20)});
    scores.values().back() = NAN;
    check_kernel(ops::NonMaxSuppression{trial % 2 == 0},
                 {boxes, scores, TestTensor::integers({random_choice({1, 11, 1000})}),
                  TestTensor::floats({random_choice({0.0F, 0.25F, 0.5F})}),
                  TestTensor::floats({random_choice({-INFINITY, 0.0F, 5.0F})})},
                 0);
  }
}

}  // namespace
}  // namespace lutra::test
