#include "compiler/compile.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "tests/support/models.h"
#include "tests/support/random_graph.h"

namespace lutra::test {
namespace {

using compiler::Graph;

std::string operators_of(const Graph& graph) {
  return join_list(graph.method.nodes, " ", [](const Node& node) { return node.op.name(); });
}

/// Checks that optimising keeps the result, and returns the operators that are left.
std::string optimized(const Graph& graph, const Shape& input) {
  const Graph result = compiler::optimize(graph);
  const std::vector inputs{TestTensor::random(input)};
  EXPECT_TRUE(all_match(evaluate_plainly(result.method, inputs),
                        evaluate_plainly(graph.method, inputs), 1e-4))
      << operators_of(graph);
  return operators_of(result);
}

ValueId planar_conv(Model& m, ValueId planes, int64_t outputs) {
  return m.transpose(m.conv(m.transpose(planes, {0, 2, 3, 1}), outputs, 3), {0, 3, 1, 2});
}

TEST(Passes, KeepTheResultOfRandomGraphs) {
  const Shape input{2, 4, 6, 4};
  for (int trial = 0; trial < 300; ++trial) optimized(random_graph(input), input);
}

TEST(Folding, EvaluatesConstantsAndKnownSizes) {
  Model m;
  const ValueId x = m.input("x", {kUnknown, 6});
  const ValueId half = m.add(ops::Div{}, {m.add(ops::ShapeOf{{1}}, {x}), m.integers({2})});
  const ValueId y = m.add(ops::Reshape{}, {x, m.add(ops::Concat{}, {m.integers({0, 2}), half})});
  m.output("y", y);
  EXPECT_EQ(operators_of(m.finish()), "reshape");
  EXPECT_EQ(m.shape(y), (Shape{kUnknown, 2, 3}));
}

TEST(Folding, DoesNotStoreAHugeExpansion) {
  Model m;
  m.output("y", m.add(ops::Expand{}, {m.scalar(1), m.integers({4000, 4000})}));
  EXPECT_LT(m.bytes().size(), 1000U);
}

TEST(Layout, LeavesOneTransposeAtEachEnd) {
  const Shape input{1, 3, 5, 6};
  Model m;
  const ValueId first =
      m.add(ops::PRelu{}, {planar_conv(m, m.input("x", input), 4), m.weight({4, 1, 1})});
  const ValueId joined =
      m.add(ops::Concat{1}, {first, m.add(ops::Add{}, {planar_conv(m, first, 4), first})});
  const ValueId part = m.add(ops::Slice{{1}}, {joined, m.integers({1}), m.integers({7})});
  m.output("y", planar_conv(m, part, 2));
  EXPECT_EQ(optimized(m.finish(), input),
            "transpose conv2d prelu conv2d add concat slice conv2d transpose");
}

TEST(FoldAffine, ScaleAndShiftJoinEachKindOfLayer) {
  const Shape input{1, 3, 3, 4};
  const std::pair<Op, Shape> layers[] = {{ops::Conv2d{.groups = 2}, {6, 1, 1, 2}},
                                         {ops::ConvTranspose2d{.groups = 2}, {6, 2, 2, 2}},
                                         {ops::Linear{}, {6, 4}}};
  for (const auto& [op, weight] : layers) {
    Model m;
    const ValueId scaled =
        m.add(ops::Mul{}, {m.weight({6}), m.add(op, {m.input("x", input), m.weight(weight)})});
    m.output("y", m.add(ops::Sub{}, {m.add(ops::Add{}, {scaled, m.weight({1, 6})}), m.scalar(2)}));
    EXPECT_EQ(optimized(m.finish(), input), op.name());
  }
}

TEST(FoldAffine, LeavesWhatIsNotPerChannelOrIsShared) {
  const Shape input{1, 4, 4, 4};
  Model m;
  const ValueId x = m.input("x", input);
  m.output("by_column", m.add(ops::Mul{}, {m.conv(x, 4, 1), m.weight({4, 1})}));
  m.output("reversed", m.add(ops::Sub{}, {m.scalar(1), m.conv(x, 4, 1)}));
  const ValueId shared = m.conv(x, 4, 1);
  m.output("shared", shared);
  m.output("scaled", m.add(ops::Mul{}, {shared, m.scalar(2)}));
  EXPECT_EQ(optimized(m.finish(), input), "conv2d mul conv2d sub conv2d mul");
}

}  // namespace
}  // namespace lutra::test
