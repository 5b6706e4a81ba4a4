// What an executor keeps between runs: a method's state, and results that depend on no input.
#include "runtime/ops/state.h"

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "tests/support/allocations.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using compiler::Formula;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> first_output(Executor& executor, const std::vector<TestTensor>& inputs) {
  const TestTensor output = run(executor, inputs)[0];
  return {output.values().begin(), output.values().end()};
}

/// It adds x to a total, and then gives the total at some index, which may be outside.
Program adder() {
  Model m;
  const ValueId x = m.input("x", {2});
  const ValueId at = m.input("at", {1}, DType::kInt64);
  const ValueId total = m.add(ops::Add{}, {m.add(ops::ReadState{}, {m.floats({100, 200})}), x});
  m.add(ops::WriteState{}, {total});
  m.output("y", m.add(ops::Gather{}, {total, at}));
  return m.program();
}

std::vector<TestTensor> step(int64_t index = 1) {
  return {TestTensor::floats({1, 2}), TestTensor::integers({index})};
}

TEST(State, LastsUntilItIsResetAndIsEachExecutorsOwn) {
  const Program program = adder();
  Executor executor = or_refuse(Executor::create(program));
  Executor other = or_refuse(Executor::create(program));
  EXPECT_THAT(first_output(executor, step()), ElementsAre(202));
  or_refuse(executor.prepare(operands_of(step())));
  or_refuse(executor.release_memory());
  EXPECT_THAT(first_output(executor, step()), ElementsAre(204));
  EXPECT_THAT(first_output(other, step()), ElementsAre(202));
  or_refuse(executor.reset_state());
  EXPECT_THAT(first_output(executor, step(0)), ElementsAre(101));
  const std::vector inputs = step();
  const std::vector operands = operands_of(inputs);
  EXPECT_EQ(count_allocations([&] { or_refuse(executor.run(operands)); }), 0);
  EXPECT_EQ(error_of(executor.run({operands[0]})),
            "method 'forward' takes 2 inputs, and was given 1");
}

TEST(State, SurvivesAFailedOrCancelledRun) {
  std::optional<Executor> executor;
  bool cancels = false;
  const auto on_progress = [&](float /*done*/) {
    if (cancels) executor->cancel();
  };
  executor = or_refuse(Executor::create(adder(), {.on_progress = on_progress}));
  EXPECT_THAT(first_output(*executor, step()), ElementsAre(202));
  EXPECT_THAT(error_of(executor->run(operands_of(step(2)))), HasSubstr("index 2 is outside"));
  cancels = true;
  EXPECT_EQ(executor->run(operands_of(step())).error().code(), ErrorCode::kCancelled);
  cancels = false;
  EXPECT_THAT(first_output(*executor, step()), ElementsAre(204));
}

TEST(State, SlotsCanSwapAndBeReturned) {
  Model m;
  const ValueId x = m.input("x", {1});
  const ValueId older = m.add(ops::ReadState{0}, {m.floats({-2})});
  const ValueId old = m.add(ops::ReadState{1}, {m.floats({-1})});
  m.add(ops::WriteState{1}, {x});
  m.add(ops::WriteState{0}, {old});
  m.output("delayed", older);
  Executor executor = or_refuse(Executor::create(m.program()));
  for (const float frame : {0, 1, 2, 3})
    EXPECT_THAT(first_output(executor, {TestTensor::floats({frame})}), ElementsAre(frame - 2));
}

TEST(State, MayChangeItsOpenSizes) {
  Model m;
  const ValueId x = m.input("x", {kUnknown});
  const ValueId all = m.add(ops::Concat{}, {m.add(ops::ReadState{0, {0}}, {m.floats({0})}), x});
  m.add(ops::WriteState{}, {all});
  m.output("all", all);
  Executor executor = or_refuse(Executor::create(m.program()));
  EXPECT_THAT(first_output(executor, {TestTensor::floats({1})}), ElementsAre(0, 1));
  EXPECT_THAT(first_output(executor, {TestTensor::floats({2, 3})}), ElementsAre(0, 1, 2, 3));
  or_refuse(executor.reset_state());
  EXPECT_THAT(first_output(executor, {TestTensor::floats({4})}), ElementsAre(0, 4));
}

TEST(State, OfAnotherShapeIsRefusedByName) {
  Model m;
  const ValueId x = m.input("x", {kUnknown});
  m.name_nodes("past");
  m.output("y", m.add(ops::Neg{}, {m.add(ops::ReadState{}, {m.floats({1, 2})})}));
  m.add(ops::WriteState{}, {x});
  Executor executor = or_refuse(Executor::create(m.program()));
  EXPECT_THAT(error_of(executor.run({TestTensor::floats({7}).operand()})),
              HasSubstr("write_state 'past': it writes [1]"));
  EXPECT_THAT(first_output(executor, {TestTensor::floats({3, 4})}), ElementsAre(-1, -2));
}

Program with_positions() {
  Model m;
  const ValueId x = m.input("x", {kUnknown, 300});
  const Formula rows = cast(Formula(positions_along(m, x, 0)), DType::kFloat32);
  m.output("y", (Formula(x) + tanh(rows * Formula(m.weight({300}, 0.1F)))).build(m));
  return m.program();
}

TEST(Invariants, AreComputedOnceForEachSize) {
  const Program program = with_positions();
  Executor executor = or_refuse(Executor::create(program));
  for (const int64_t rows : {70, 70, 90, 90, 70}) {
    const std::vector inputs{TestTensor::random({rows, 300})};
    EXPECT_TRUE(all_match(run(executor, inputs), run(program, inputs), 0));
    EXPECT_EQ(or_refuse(executor.profile(operands_of(inputs))).size(), 1);
  }
}

TEST(Invariants, AreNotLeftInTheAppsArena) {
  const Program program = with_positions();
  const TestTensor arena(DType::kUint8, {1 << 20});
  Executor executor =
      or_refuse(Executor::create(program, {.arena = std::as_writable_bytes(arena.bytes())}));
  const std::vector inputs{TestTensor::random({70, 300})};
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(all_match(run(executor, inputs), run(program, inputs), 0));
    std::ranges::fill(arena.bytes(), 0xFF);
  }
}

}  // namespace
}  // namespace lutra::test
