// Methods whose shapes depend on data, and those whose weights are compressed.
#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/image.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/search.h"
#include "tests/support/allocations.h"
#include "tests/support/models.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using compiler::Formula;
using testing::ElementsAre;
using testing::HasSubstr;

ValueId those_above(Model& m, ValueId x, float least) {
  const ValueId room = m.add(ops::NonZero{}, {(least < Formula(x)).build(m)});
  const ValueId found = m.add(ops::Slice{{1}}, {room, m.integers({0}), room + 1});
  return m.add(ops::Gather{}, {x, m.squeeze(found, {0})});
}

/// Three stages, each with an output.
Program sieve() {
  Model m;
  const ValueId x = m.input("x", {kUnknown});
  const ValueId positive = those_above(m, x, 0);
  m.output("large", those_above(m, (Formula(positive) * 2).build(m), 5));
  m.output("negated", m.add(ops::Neg{}, {x}));
  m.output("positive", positive);
  return m.program();
}

std::vector<float> floats_of(const Tensor& tensor) {
  const std::span values = compiler::elements_of<float>(tensor);
  return {values.begin(), values.end()};
}

TEST(Stages, SizesFollowTheData) {
  Executor executor = or_refuse(Executor::create(sieve()));
  const auto outputs_for = [&](const std::vector<float>& x) {
    std::vector<std::vector<float>> outputs;
    std::ranges::transform(or_refuse(executor.run({{DType::kFloat32, {std::ssize(x)}, x.data()}})),
                           std::back_inserter(outputs), floats_of);
    return outputs;
  };
  EXPECT_THAT(outputs_for({3, -1, 2}),
              ElementsAre(ElementsAre(6), ElementsAre(-3, 1, -2), ElementsAre(3, 2)));
  EXPECT_THAT(outputs_for({-1, -2, -3}),
              ElementsAre(ElementsAre(), ElementsAre(1, 2, 3), ElementsAre()));
  EXPECT_THAT(outputs_for({4, 5}),
              ElementsAre(ElementsAre(8, 10), ElementsAre(-4, -5), ElementsAre(4, 5)));
}

TEST(Stages, TheSameCountsAllocateNothing) {
  Executor executor = or_refuse(Executor::create(sieve()));
  const TestTensor first = TestTensor::floats({3, -1, 2});
  const TestTensor second = TestTensor::floats({-7, 1, 9});
  or_refuse(executor.run({first.operand()}));
  EXPECT_EQ(count_allocations([&] { or_refuse(executor.run({second.operand()})); }), 0);
  EXPECT_EQ(or_refuse(executor.profile(std::vector{first.operand()})).back().ops, "gather");
}

TEST(Stages, PreparingLeavesOpenWhatDependsOnData) {
  Executor executor = or_refuse(Executor::create(sieve()));
  const std::span outputs = or_refuse(executor.prepare({{DType::kFloat32, {7}}}));
  EXPECT_EQ(outputs[0].shape, Shape{-1});
  EXPECT_EQ(outputs[1].shape, Shape{7});
}

TEST(Stages, ShareOneBudget) {
  const TestTensor input = TestTensor::uniform({1000}, 3, 4);
  Executor free = or_refuse(Executor::create(sieve()));
  or_refuse(free.run({input.operand()}));
  const size_t needed = or_refuse(free.memory_use()).working_bytes;
  EXPECT_TRUE(
      or_refuse(Executor::create(sieve(), {.memory_budget = needed})).run({input.operand()}));
  EXPECT_THAT(error_of(or_refuse(Executor::create(sieve(), {.memory_budget = needed - 1}))
                           .run({input.operand()})),
              HasSubstr(join_text("need ", needed, " bytes")));
}

TEST(Stages, AnOutputOfALaterStageCannotBeAnInput) {
  Executor executor = or_refuse(Executor::create(sieve()));
  const TestTensor input = TestTensor::floats({3, 4});
  const Tensor large = or_refuse(executor.run({input.operand()}))[0];
  EXPECT_THAT(error_of(executor.run({large})), HasSubstr("copy it first"));
}

TEST(Stages, EachDrawsIntoItsOwnFrame) {
  Model m;
  const ValueId x = m.input("x", {3});
  for (const ValueId values : {those_above(m, x, 0), x}) {
    const ValueId level = m.add(ops::ReduceMin{{{0}}}, {m.add(ops::Abs{}, {values})});
    m.output(to_text(level),
             m.add(ops::WriteImage{}, {m.add(ops::Expand{}, {level, m.integers({1, 1, 1, 3})})}));
  }
  const TestImage late(1, 1);
  const TestImage early(1, 1);
  const TestTensor input = TestTensor::floats({1, -0.2F, 0.6F});
  or_refuse(or_refuse(Executor::create(m.program()))
                .run({input.operand()}, {late.frame(), early.frame()}));
  EXPECT_EQ(late.bytes()[0], 153);
  EXPECT_EQ(early.bytes()[0], 51);
}

TEST(CompressedWeights, StaySmallInTheFileAndArePackedOnce) {
  constexpr int64_t kSide = 128;
  Model m;
  const TestTensor bytes = TestTensor::random(DType::kInt8, {kSide, kSide});
  const ValueId weight = m.add(
      ops::Dequantize{}, {m.constant(bytes.operand()), m.scalar(0.5F), m.number(1, DType::kInt8)});
  m.output("y", m.add(ops::Linear{}, {m.input("x", {kSide}), m.transpose(weight, {1, 0})}));
  EXPECT_LT(m.bytes().size(), 2 * bytes.bytes().size());

  std::vector<float> first_row(kSide);
  first_row[0] = 1;
  const std::vector inputs{TestTensor::floats(first_row)};
  EXPECT_THAT(steps_of(m.program(), inputs), ElementsAre("linear"));
  EXPECT_EQ(run(m.program(), inputs)[0].values()[5],
            (static_cast<int8_t>(bytes.bytes()[5]) - 1) * 0.5F);
}

}  // namespace
}  // namespace lutra::test
