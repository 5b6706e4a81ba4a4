// Every rewrite rule, on graphs that are built from its pattern and from near misses.
#include <set>

#include "compiler/compile.h"
#include "compiler/ir/formula.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "tests/support/random_graph.h"
#include "tests/support/spellings.h"

namespace lutra::test {
namespace {

using compiler::Formula;
using compiler::Graph;

// The channels and the width are equal, so that a constant on the wrong axis still fits.
const Shape kInput{2, 4, 6, 4};

std::string arithmetic_of(const Graph& graph) {
  std::vector<std::string_view> names;
  for (const Node& node : graph.method.nodes) {
    if (!node.op.def().keeps_bytes && node.op.as<ops::Transpose>() == nullptr) {
      names.push_back(node.op.name());
    }
  }
  return join_list(names, " ");
}

std::string listing_of(const Graph& graph) {
  return join_list(graph.method.nodes, "\n", [&](const Node& node) {
    return join_text("%", node.outputs[0], " = ", node.op.name(), "(", join_list(node.inputs), ") ",
                     graph.method.values[node.outputs[0]].shape);
  });
}

testing::AssertionResult computes_the_same(const Graph& optimized, const Graph& original) {
  const std::vector inputs{TestTensor::random(kInput)};
  return all_match(evaluate_plainly(optimized.method, inputs),
                   evaluate_plainly(original.method, inputs), 2e-4)
         << "\n"
         << listing_of(original) << "\nbecame\n"
         << listing_of(optimized);
}

TEST(Rules, EverySpellingCollapses) {
  for (const Spelling& spelling : all_spellings()) {
    for (int trial = 0; trial < 40; ++trial) {
      Speller s(0);
      s.output("y", spelling.spell(s, s.input("x", kInput)));
      const Graph optimized = compiler::optimize(s.finish());
      ASSERT_EQ(arithmetic_of(optimized), spelling.becomes) << listing_of(s.finish());
      ASSERT_TRUE(computes_the_same(optimized, s.finish()));
    }
  }
}

/// A few spellings, each of the one before or of the input. Nothing if their shapes do not suit.
std::optional<Graph> random_chain() {
  Speller s(random_choice({0.0, 0.02, 0.1}));
  const ValueId x = s.input(
      "x", random_choice<Shape>({kInput, kInput, {kUnknown, 4, 6, 4}, {2, 4, kUnknown, kUnknown}}));
  const std::span spellings = all_spellings();
  ValueId y = x;
  try {
    for (int64_t count = random_between(1, 3); count > 0 && s.rank(y) == 4; --count) {
      y = spellings[random_between(0, std::ssize(spellings) - 1)].spell(s, y);
      // Large values would leave later norms and softmaxes with few digits to compare.
      if (count > 1 && random_between(0, 2) == 0) y = s.add(ops::Add{}, {y, x});
      if (count > 1) y = random_between(0, 1) == 0 ? y : s.add(ops::Tanh{}, {y});
    }
    s.output("y", y);
    // Open sizes put off some of the checks until now.
    evaluate_plainly(s.finish().method, {TestTensor::random(kInput)});
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return s.finish();
}

TEST(Rules, NeverChangeAResult) {
  const int trials = trial_count(1500);
  std::set<std::string_view> fired;
  for (int seed = 0; seed < trials; ++seed) {
    random_engine().seed(seed);
    const std::optional<Graph> graph = random_chain();
    if (!graph) continue;
    const Graph optimized = compiler::optimize(*graph);
    EXPECT_TRUE(computes_the_same(optimized, *graph)) << "\nwith seed " << seed;
    for (const auto& [name, count] : optimized.tally) fired.insert(name);
  }
  EXPECT_EQ(join_list(fired),
            "added axes, attention, clamp, common subexpression, division, gelu, group norm, "
            "hard_sigmoid, "
            "hard_swish, identity, leaky_relu, linear, mean, norm, pad into convolution, pixel "
            "shuffle, pixels unflattened, power, prelu, reciprocal, reshapes merged, scale into "
            "attention, scale into "
            "layer, shift into layer, silu, transpose into attention, transposes cancelled");
}

/// What is left of `formula(x)`.
std::string optimized(Formula (*formula)(Model& m, const Formula& x)) {
  Model m;
  m.output("y", formula(m, Formula(m.input("x", kInput))).build(m));
  return arithmetic_of(compiler::optimize(m.finish()));
}

Formula sigmoid(const Formula& x) { return {ops::Sigmoid{}, {x}}; }

Formula layer(Model& m, const Formula& x) {
  return {ops::Linear{}, {x, Formula(m.weight({4, 4}, 10))}};
}

TEST(Rules, ConstantsMatchOnlyClosely) {
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x * sigmoid(1.702001 * x); }), "gelu");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x * sigmoid(1.7021 * x); }),
            "mul sigmoid mul");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x * 1.000001; }), "mul");
}

TEST(Rules, AnIntermediateWithAnotherReaderStays) {
  EXPECT_EQ(optimized([](Model&, const Formula& x) {
              const Formula gate = sigmoid(x);
              return x * gate - gate;
            }),
            "sigmoid mul sub");
  EXPECT_EQ(optimized([](Model& m, const Formula& x) {
              const Formula y = layer(m, x);
              return y * 2 - y;
            }),
            "linear mul sub");
}

TEST(Rules, NothingThatIsNotFiniteIsFolded) {
  EXPECT_EQ(optimized([](Model& m, const Formula& x) { return layer(m, x) / 0; }), "linear div");
  EXPECT_EQ(optimized([](Model& m, const Formula& x) { return layer(m, x) * 3e38; }), "linear mul");
  EXPECT_EQ(optimized([](Model& m, const Formula& x) { return 2 / layer(m, x); }), "linear div");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x / 1e-40; }), "div");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x / 3e38; }), "div");
}

// In float32, 41 * (1 / 41) is just under one.
TEST(Rules, ADivisionThatIsRoundedStaysExact) {
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return x / 41 + 2; }), "mul add");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return Formula(ops::Floor{}, {x / 41 + 2}); }),
            "div add floor");
  EXPECT_EQ(optimized([](Model&, const Formula& x) { return cast(x / 41, DType::kInt32) / 2; }),
            "div cast div");
}

/// As PyTorch decomposes it.
Formula lerp(const Formula& start, const Formula& end, const Formula& weight) {
  const Formula is_late = 0.5 <= Formula(ops::Abs{}, {weight});
  return select(is_late, weight - 1, weight) * (end - start) + select(is_late, end, start);
}

TEST(Rules, ALerpLosesItsComparisonUnlessItIsRounded) {
  static constexpr auto kBlend = [](Model&, const Formula& x) {
    return lerp(x, x * x, sigmoid(x));
  };
  EXPECT_EQ(optimized(kBlend), "sigmoid mul sub mul add");
  const auto rounded = [](Model& m, const Formula& x) {
    return Formula(ops::Floor{}, {kBlend(m, x)});
  };
  EXPECT_NE(optimized(rounded).find("compare"), std::string::npos);
}

TEST(Rules, ALongChainFoldsIntoItsLayerAndKeepsItsName) {
  Model m;
  m.name_nodes("stem");
  Formula y(m.conv(m.input("x", kInput), 4, 1));
  m.name_nodes("tail");
  for (int step = 0; step < 500; ++step) y = Formula((0.5 - y * 0.99).build(m));
  m.output("y", y.build(m));
  const Graph result = compiler::optimize(m.finish());
  ASSERT_EQ(arithmetic_of(result), "conv2d");
  EXPECT_EQ(result.method.nodes[0].name, "stem");
  EXPECT_TRUE(computes_the_same(result, m.finish()));
}

}  // namespace
}  // namespace lutra::test
