// What the TOSA lowering declines. tests/cli/test_npu.py checks what it accepts.
#include "backends/arm/offline/lowering.h"
#include "runtime/ops/integer.h"
#include "runtime/ops/movement.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;
using tosa::Level;

/// Empty if the model's last node lowers.
std::string tosa_objection(Model& model, ValueId result, Level level) {
  model.output("y", result);
  const compiler::Graph graph = model.finish();
  return tosa::check_lowers(graph.method.nodes.back(), graph.method.values, level).message();
}

TEST(Tosa, DeclinesSumsWhoseResultItLeavesUndefined) {
  const auto objection = [](int32_t bias, int8_t shift) {
    const int8_t weight = -2;
    const int32_t multiplier = 1 << 30;
    Model m;
    const ValueId y = m.add(
        ops::IntLinear{},
        {m.input("x", {1, 1}, DType::kInt8), m.constant({DType::kInt8, {1, 1}, &weight}),
         m.constant({DType::kInt32, {1}, &bias}), m.constant({DType::kInt32, {1}, &multiplier}),
         m.constant({DType::kInt8, {1}, &shift})});
    return tosa_objection(m, y, Level::kFull);
  };
  EXPECT_EQ(objection(INT32_MAX - 510, 40), "");
  EXPECT_EQ(objection(INT32_MAX - 509, 40), "its sums could overflow 32 bits");
  EXPECT_EQ(objection(1, 10), "");
  EXPECT_EQ(objection(2, 10), "its rescaled sums could overflow");
}

TEST(Tosa, KnowsWhichTransposesTheU55Lacks) {
  const auto objection = [](const Shape& shape, const Dims& axes, Level level) {
    Model m;
    const ValueId y = m.add(ops::Transpose{axes}, {m.input("x", shape, DType::kInt8)});
    return tosa_objection(m, y, level);
  };
  EXPECT_EQ(objection({1, 3, 300, 300}, {0, 2, 3, 1}, Level::kEthosU55), "");
  EXPECT_THAT(objection({2, 3, 300, 300}, {0, 2, 3, 1}, Level::kEthosU55), HasSubstr("90000"));
  EXPECT_THAT(objection({1, 300, 300, 3}, {2, 1, 0, 3}, Level::kEthosU55), HasSubstr("90000"));
  EXPECT_EQ(objection({2, 3, 300, 300}, {0, 2, 3, 1}, Level::kFull), "");
}

}  // namespace
}  // namespace lutra::test
