// Branches and loops, as an executor runs them.
#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/control.h"
#include "runtime/ops/custom.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "tests/support/allocations.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using compiler::Formula;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> result_of(Executor& executor, const std::vector<TestTensor>& inputs) {
  const TestTensor output = run(executor, inputs)[0];
  return {output.values().begin(), output.values().end()};
}

/// Applies `step` to x as often as the second input says.
Program repeating(const std::function<ValueId(Model& m, ValueId x)>& step,
                  const Dims& open_axes = {}) {
  Model m;
  const ValueId x = m.input("x", {2});
  const Formula count(m.input("count", {1}, DType::kInt64));
  const ValueId block = m.open_block((0 < count).build(m));
  const ValueId done = (Formula(m.add(ops::Carry{0}, {m.integers({0}), block})) + 1).build(m);
  const ValueId next = step(m, m.add(ops::Carry{1, open_axes}, {x, block}));
  const ValueId repeat =
      m.add(ops::Repeat{}, {(Formula(done) < count).build(m), block, done, next});
  m.close_block();
  m.output("y", m.add(ops::Leave{}, {next, repeat, x}));
  return m.program();
}

ValueId doubled(Model& m, ValueId x) { return (Formula(x) * 2).build(m); }
ValueId lengthened(Model& m, ValueId x) { return m.add(ops::Concat{}, {x, m.floats({7})}); }

std::vector<TestTensor> times(int64_t count) {
  return {TestTensor::floats({1, -3}), TestTensor::integers({count})};
}

TEST(Loop, RunsAnyNumberOfTimesAndAllocatesNothingOnceWarm) {
  Executor executor = or_refuse(Executor::create(repeating(doubled)));
  EXPECT_THAT(result_of(executor, times(0)), ElementsAre(1, -3));
  EXPECT_THAT(result_of(executor, times(3)), ElementsAre(8, -24));
  EXPECT_THAT(result_of(executor, times(0)), ElementsAre(1, -3));
  const std::vector inputs = times(50);
  const std::vector operands = operands_of(inputs);
  EXPECT_EQ(count_allocations([&] { or_refuse(executor.run(operands)); }), 0);
}

TEST(Loop, StopsAtItsLimit) {
  Executor executor = or_refuse(Executor::create(repeating(doubled), {.threads = 1}));
  EXPECT_THAT(error_of(executor.run(operands_of(times(INT64_MAX)))),
              HasSubstr("after 100000 iterations"));
  EXPECT_THAT(result_of(executor, times(1)), ElementsAre(2, -6));
}

TEST(Loop, CanBeCancelled) {
  std::optional<Executor> executor;
  int calls = 0;
  const auto cancel_in_time = [&](const CustomCall& /*call*/) {
    if (++calls == 5) executor->cancel();
    return Status();
  };
  const Program program = repeating([](Model& m, ValueId x) {
    ops::Custom custom;
    custom.add_name("test.Cancel");
    return m.add(custom, {x});
  });
  executor = or_refuse(Executor::create(program, {.operators = {{"test.Cancel", cancel_in_time}}}));
  EXPECT_EQ(executor->run(operands_of(times(1000))).error().code(), ErrorCode::kCancelled);
  EXPECT_EQ(calls, 5);
}

TEST(Loop, CarriesAGrowingTensorExceptInALentArena) {
  const Program program = repeating(lengthened, {0});
  Executor executor = or_refuse(Executor::create(program));
  EXPECT_THAT(result_of(executor, times(3)), ElementsAre(1, -3, 7, 7, 7));

  std::vector<std::byte> arena(1 << 16);
  Executor lent = or_refuse(Executor::create(program, {.arena = arena}));
  EXPECT_THAT(error_of(lent.run(operands_of(times(3)))), HasSubstr("lent arena"));
  Executor steady = or_refuse(Executor::create(repeating(doubled), {.arena = arena}));
  EXPECT_THAT(result_of(steady, times(2)), ElementsAre(4, -12));
}

TEST(Loop, MayPassACarriedValueStraightOn) {
  Executor executor =
      or_refuse(Executor::create(repeating([](Model& /*m*/, ValueId x) { return x; })));
  EXPECT_THAT(result_of(executor, times(4)), ElementsAre(1, -3));
}

TEST(Branch, ThatIsNotTakenCannotFail) {
  Model m;
  const ValueId x = m.input("x", {2});
  const ValueId at = m.input("at", {1}, DType::kInt64);
  const ValueId block = m.open_block((Formula(at) < 2).build(m));
  const ValueId picked = m.add(ops::Gather{}, {x, at});
  m.close_block();
  m.output("y", m.add(ops::Leave{}, {picked, block, x}));
  Executor executor = or_refuse(Executor::create(m.program()));
  EXPECT_THAT(result_of(executor, times(9)), ElementsAre(1, -3));
  EXPECT_THAT(result_of(executor, times(1)), ElementsAre(-3));
  EXPECT_THAT(error_of(executor.run(operands_of(times(-9)))), HasSubstr("outside"));
}

TEST(Blocks, ThatDoNotNestAreRefused) {
  const auto refusal = [](const std::function<ValueId(Model&, ValueId, ValueId, ValueId)>& finish) {
    Model m;
    const ValueId flag = m.input("flag", {1}, DType::kBool);
    const auto inside = [&](int64_t number) {
      return m.add(ops::Capture{}, {flag, m.add(ops::Block{number}, {flag})});
    };
    const ValueId a = inside(0);
    m.output("y", finish(m, flag, a, inside(1)));
    return error_of(Executor::create(m.program()));
  };
  EXPECT_THAT(refusal([](Model& /*m*/, ValueId /*flag*/, ValueId a, ValueId /*b*/) { return a; }),
              HasSubstr("lies in a block"));
  EXPECT_THAT(refusal([](Model& m, ValueId flag, ValueId a, ValueId b) {
                return m.add(ops::Leave{}, {m.add(ops::Concat{}, {a, b}), a, flag});
              }),
              HasSubstr("do not nest"));
  EXPECT_THAT(refusal([](Model& m, ValueId flag, ValueId a, ValueId /*b*/) {
                const ValueId left = m.add(ops::Leave{}, {a, a, flag});
                return m.add(ops::Leave{}, {m.add(ops::Concat{}, {a, left}), a, flag});
              }),
              HasSubstr("steps at which sizes depend on data"));
}

}  // namespace
}  // namespace lutra::test
