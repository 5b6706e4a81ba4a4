#include "compiler/passes/merge_siblings.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "tests/support/models.h"
#include "tests/support/random_graph.h"

namespace lutra::test {
namespace {

constexpr Shape kImage{2, 9, 7, 5};

/// Checks that merging keeps the result, and returns the operators that are left.
std::string merged(const compiler::Graph& graph) {
  const compiler::Graph result = compiler::merge_siblings(graph);
  const std::vector inputs{TestTensor::random(kImage)};
  EXPECT_TRUE(
      all_match(run(to_program(result), inputs), evaluate_plainly(graph.method, inputs), 1e-4));
  return join_list(result.method.nodes, " ", [](const Node& node) { return node.op.name(); });
}

/// The same, for a model with one output for each count of channels.
template <class Branch>
std::string merged_heads(std::initializer_list<int64_t> counts, const Branch& branch) {
  Model m;
  const ValueId x = m.input("x", {kUnknown, kUnknown, kUnknown, kImage[kChannels]});
  for (const int64_t channels : counts) m.output(to_text(channels), branch(m, x, channels));
  return merged(m.finish());
}

TEST(Siblings, SeparableHeadsMergeToTheirEnds) {
  EXPECT_EQ(merged_heads({1, 4, 10},
                         [](Model& m, ValueId x, int64_t channels) {
                           const ValueId mixed = m.add(ops::Relu{}, {m.conv(x, channels, 1)});
                           return m.conv(mixed, channels, 3, 1, channels);
                         }),
            "conv2d relu conv2d slice slice slice");
}

TEST(Siblings, OneMayLackABias) {
  EXPECT_EQ(merged_heads({2, 3},
                         [](Model& m, ValueId x, int64_t channels) {
                           std::vector inputs{x, m.weight({channels, 1, 1, kImage[kChannels]})};
                           if (channels == 3) inputs.push_back(m.weight({channels}));
                           return m.add(ops::Conv2d{}, inputs);
                         }),
            "conv2d slice slice");
}

TEST(Siblings, WideOrUnlikeOnesStayApart) {
  EXPECT_EQ(merged_heads({4, 25}, [](Model& m, ValueId x, int64_t n) { return m.conv(x, n, 1); }),
            "conv2d conv2d");
  EXPECT_EQ(merged_heads({1, 3}, [](Model& m, ValueId x, int64_t n) { return m.conv(x, 4, n); }),
            "conv2d conv2d");
  EXPECT_EQ(merged_heads({1, 2}, [](Model& m, ValueId x, int64_t n) { return m.conv(x, 4, 1, n); }),
            "conv2d conv2d");
  EXPECT_EQ(merged_heads({1, 2},
                         [](Model& m, ValueId x, int64_t slope) {
                           const ops::LeakyRelu leaky{{}, static_cast<float>(slope)};
                           return m.add(leaky, {m.conv(x, 4, 1)});
                         }),
            "conv2d leaky_relu conv2d leaky_relu");
}

TEST(Siblings, KeepTheResultOfAnyBranches) {
  int merges = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Model m;
    const ValueId x = m.input("x", kImage);
    for (int branch = 0; branch < 4; ++branch) {
      const int64_t channels = random_choice<int64_t>({1, 2, 7});
      ValueId y = m.conv(x, channels, random_choice<int64_t>({1, 1, 3}));
      for (int64_t steps = random_between(0, 3); steps > 0; --steps) {
        if (random_between(0, 4) == 0) m.output(to_text(y), y);
        y = random_choice(
            {m.add(ops::Tanh{}, {y}), m.conv(y, channels, 3, 1, channels), m.conv(y, channels, 1)});
      }
      m.output(to_text(y), y);
    }
    merges += merged(m.finish()).find("slice") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(merges, 100);
}

}  // namespace
}  // namespace lutra::test
