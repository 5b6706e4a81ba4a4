#include "compiler/compile.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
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

TEST(Folding, StopsWhenManySmallStepsAddUp) {
  Model doubling;
  ValueId grown = doubling.weight({64});
  for (int step = 0; step < 20; ++step) {
    grown = doubling.add(ops::Concat{}, {grown, doubling.add(ops::Neg{}, {grown})});
  }
  doubling.output("y", grown);
  EXPECT_LT(to_bytes(compiler::optimize(doubling.finish())).size(), 5U << 20);

  Model copying;
  const ValueId weight = copying.weight({1 << 14});
  for (int step = 0; step < 1000; ++step) {
    copying.output(to_text(step), copying.add(ops::Add{}, {weight, copying.weight({})}));
  }
  EXPECT_LT(to_bytes(compiler::optimize(copying.finish())).size(), 6U << 20);
}

TEST(Folding, SeesKnownSizesInAnOpenShape) {
  Model m;
  const ValueId x = m.input("x", {kUnknown, kUnknown, 6});
  const ValueId shape = compiler::shape_of(m, x);
  EXPECT_TRUE(m.is_constant(compiler::pick(m, m.cast(shape, DType::kInt32), 0, -1)));
  EXPECT_FALSE(m.is_constant(compiler::pick(m, shape, 0, 1)));
  const ValueId split = compiler::join(m, {compiler::slice(m, shape, 0, 0, 2), m.integers({2, 3})});
  EXPECT_EQ(m.shape(compiler::reshape(m, x, split)), (Shape{kUnknown, kUnknown, 2, 3}));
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

TEST(Layout, SequencesKeepTheirAddedAxisBetweenLayers) {
  const Shape input{1, 3, 9};
  Model m;
  const auto conv1d = [&](ValueId x) {
    return m.squeeze(planar_conv(m, m.unsqueeze(x, {2}), 3), {2});
  };
  const ValueId first = m.add(ops::PRelu{}, {conv1d(m.input("x", input)), m.weight({3, 1})});
  m.output("y", conv1d(m.add(ops::Add{}, {conv1d(first), first})));
  EXPECT_EQ(optimized(m.finish(), input),
            "unsqueeze transpose conv2d prelu conv2d add conv2d squeeze transpose");
}

TEST(Layout, PixelsBecomeTokensWithoutMoving) {
  const Shape input{1, 5, 6, 3};
  Model m;
  const ValueId planes = m.transpose(m.conv(m.input("x", input), 4, 3), {0, 3, 1, 2});
  m.output("y", m.transpose(m.add(ops::Reshape{}, {planes, m.integers({1, 4, -1})}), {0, 2, 1}));
  EXPECT_EQ(optimized(m.finish(), input), "conv2d reshape");
}

ValueId linear(Model& m, ValueId x) {
  const int64_t width = m.shape(x)[m.rank(x) - 1];
  return m.add(ops::Linear{}, {x, m.weight({width, width}), m.weight({width})});
}

ValueId layer_norm(Model& m, ValueId x, int axes) {
  return m.add(ops::LayerNorm{}, {x, m.weight(sub_dims(m.shape(x), m.rank(x) - axes, m.rank(x)))});
}

TEST(Narrowing, ALastBlockComputesOnlyTheTokenThatIsRead) {
  const auto last_block = [](const Shape& declared, bool shows_all) {
    Model m;
    const ValueId x = m.input("x", declared);
    const ValueId attended = m.add(ops::Add{}, {x, linear(m, x)});
    const ValueId hidden = m.add(ops::Tanh{}, {linear(m, layer_norm(m, attended, 1))});
    const ValueId tokens = m.add(ops::Add{}, {attended, linear(m, hidden)});
    m.output("y", compiler::slice(m, tokens, 1, -1, 5));
    if (shows_all) m.output("hidden", hidden);
    return optimized(m.finish(), {2, 5, 4});
  };
  EXPECT_EQ(last_block({kUnknown, 5, 4}, false),
            "slice linear slice add layer_norm linear tanh linear add");
  EXPECT_EQ(last_block({2, 5, 4}, true),
            "linear add layer_norm linear tanh slice linear slice add");
  EXPECT_EQ(last_block({2, kUnknown, 4}, false),
            "linear add layer_norm linear tanh linear add slice");
}

TEST(Narrowing, KeepsTheResultOfAnySlicesOfAnySteps) {
  // Equal sizes let a slice of the wrong axis fit.
  const Shape input{4, 4, 4};
  int narrowed = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Model m;
    std::vector values{m.input("x", input)};
    const auto any_value = [&] { return values[random_between(0, std::ssize(values) - 1)]; };
    for (int step = 0; step < 5; ++step) {
      const ValueId x = values.back();
      const ValueId repeated = m.weight(random_choice<Shape>({{4}, {4, 1}, {4, 1, 4}, {1, 4, 4}}));
      values.push_back(
          random_choice({linear(m, x), linear(m, x), layer_norm(m, x, 1), layer_norm(m, x, 2),
                         m.add(ops::Tanh{}, {x}), m.add(ops::Sub{}, {any_value(), x}),
                         m.add(ops::Max{}, {x, linear(m, compiler::slice(m, x, 1, 0, 1))}),
                         m.add(ops::Mul{}, {repeated, x})}));
    }
    const auto any_slice = [&](ValueId value) {
      return compiler::slice(m, value, random_between(0, 2), random_between(-3, 1),
                             random_between(2, 4), random_choice({1, 1, 2}));
    };
    m.output("y", any_slice(values.back()));
    if (trial % 2 == 1) m.output("z", any_slice(any_value()));
    optimized(m.finish(), input);
    narrowed += static_cast<int>(compiler::optimize(m.finish()).tally.count("rows narrowed"));
  }
  EXPECT_GT(narrowed, 20);
}

TEST(Duplicates, EqualWorkOnEqualConstantsIsDoneOnce) {
  const Shape input{3};
  Model m;
  const ValueId x = m.input("x", input);
  const auto branch = [&](float shift, float slope) {
    return m.add(ops::LeakyRelu{{}, slope}, {m.add(ops::Add{}, {x, m.scalar(shift)})});
  };
  m.output("y", m.add(ops::Concat{}, {branch(1, 2), branch(1, 2), branch(1, 3), branch(2, 2)}));
  EXPECT_EQ(optimized(m.finish(), input), "add leaky_relu leaky_relu add leaky_relu concat");
}

}  // namespace
}  // namespace lutra::test
