// Holds every backend to the reference kernels, on every operator that it claims.
#include <set>
#include <thread>

#include "runtime/delegate/agreement.h"
#include "runtime/delegate/graph_access.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/platform/cpu.h"
#include "runtime/program/one_node.h"
#include "runtime/program/program_data.h"
#include "tests/backends/built_in.h"
#include "tests/backends/cases.h"
#include "tests/support/joining_thread.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"
#include "tests/support/random_graph.h"

namespace lutra::test {
namespace {

constexpr double kTolerance = 2e-5;

class Conformance : public BackendTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { use(GetParam()); }

  /// Returns the largest difference.
  double check_halved(const Program& program, const std::vector<TestTensor>& inputs,
                      const std::vector<TestTensor>& expected) const {
    ExecutorOptions options = strict;
    options.fp16 = true;
    const std::vector actual = run(program, inputs, options);
    double largest = 0;
    for (size_t index = 0; index < expected.size(); ++index) {
      const double error = difference(actual[index].operand(), expected[index].operand());
      EXPECT_LT(error, allowed_difference(options.fp16)) << "output " << index;
      largest = std::max(largest, error);
    }
    return largest;
  }

  /// Whether the backend claims it.
  bool check(const Case& made) {
    const Program program = alone(made.op, made.inputs, made.given);
    const Method& method = ProgramData::of(program).methods[0];
    if (!backend->supports(GraphAccess::view(method.nodes[0]), method.values)) return false;
    const std::vector given(made.inputs.begin(), made.inputs.begin() + made.given);
    std::string shapes;
    for (const TestTensor& input : made.inputs) shapes += to_text(input.shape());
    for (const Attribute& each : made.op.attributes()) {
      shapes += join_text(" ", each.name, "=", join_list(each.ints));
    }
    SCOPED_TRACE(join_text(made.op.name(), shapes));
    try {
      const std::vector expected = run(program, given, reference);
      // XNNPACK leaves an empty result to the CPU once it sees the sizes.
      if (GetParam() == "xnnpack" && expected[0].shape().element_count() == 0) return false;
      EXPECT_TRUE(all_match(run(program, given, strict), expected, kTolerance));
      // On Vulkan, each would be another shader to compile.
      if (GetParam() == "xnnpack") check_halved(program, given, expected);
    } catch (const Refusal& refusal) {
      ADD_FAILURE() << refusal.what();
    }
    return true;
  }

  /// A residual block that XNNPACK takes whole, with planes in and out.
  static Program plain_network() {
    using namespace ops;
    Model m;
    const ValueId image = m.transpose(m.input("x", {1, 3, kUnknown, kUnknown}), {0, 2, 3, 1});
    const ValueId stem = m.add(Relu{}, {m.conv(image, 24, 3, 2)});
    const ValueId wide = m.add(HardSwish{}, {m.conv(m.conv(stem, 40, 1), 40, 3, 1, 40)});
    const ValueId sum = m.add(Add{}, {m.conv(wide, 24, 1), stem});
    m.output("features", m.transpose(sum, {0, 3, 1, 2}));
    m.output("stem", stem);
    m.output("pooled", m.add(ReduceMean{{{kHeight, kWidth}}}, {m.conv(sum, 17, 3)}));
    return m.program();
  }

  /// Of the layers that every XNNPACK has in half precision. Any value may also be an output.
  static Program random_layers(const Shape& input) {
    using namespace ops;
    Model m;
    const int64_t channels = input[kChannels];
    std::vector values{m.input("x", input)};
    const auto pick = [&] { return values[random_between(0, std::ssize(values) - 1)]; };
    const std::vector<std::function<ValueId(ValueId)>> layers{
        [&](ValueId x) { return m.conv(x, channels, random_choice<int64_t>({1, 3})); },
        [&](ValueId x) { return m.conv(x, channels, 3, 1, channels); },
        [&](ValueId x) { return m.add(random_choice<Op>({Relu{}, HardSwish{}}), {x}); },
        [&](ValueId x) { return m.add(PRelu{}, {x, m.weight({channels})}); },
        [&](ValueId x) { return m.add(Add{}, {x, pick()}); },
        [&](ValueId x) { return m.add(Add{}, {x, m.weight({channels})}); },
        [&](ValueId x) {
          return m.add(Add{}, {x, m.add(ReduceMean{{{kHeight, kWidth}}}, {pick()})});
        }};
    for (int64_t left = random_between(1, 7); left > 0; --left) {
      values.push_back(layers[random_between(0, std::ssize(layers) - 1)](values.back()));
      if (left == 1 || random_between(0, 2) == 0) m.output(to_text(left), values.back());
    }
    return m.program();
  }

  /// XNNPACK stays with floats on a CPU that it has no half kernels for.
  static bool has_half_precision() {
    return GetParam() == "vulkan" || has(tuned_isas().back(), Isa::kFp16);
  }

  static int trials() { return trial_count(10); }
};

TEST_P(Conformance, EveryClaimedOperatorMatchesTheReference) {
  const std::set<std::string_view> tested_apart{
      "grade_image", "read_image",     "write_image",       "quantize",
      "dequantize",  "dynamic_linear", "dynamic_attention", "sample_image"};
  for (const OpDef* def : all_op_defs()) {
    if (tested_apart.contains(def->name) || def->name.starts_with("int_")) continue;
    if (lacks(*def) && def->name != "transpose") continue;
    ASSERT_TRUE(case_makers().contains(def->name)) << def->name << " is claimed, and has no cases";
    const int wanted = def->unary != nullptr || def->keeps_bytes ? 3 : trials();
    int claimed = 0;
    int declined = 0;
    while (claimed < wanted && declined < 30 * wanted) {
      const Case made = case_makers().at(def->name)();
      if (accepts(made.op, made.inputs)) ++(check(made) ? claimed : declined);
    }
    // XNNPACK's functions differ from version to version.
    const bool may_lack = GetParam() == "xnnpack" && (def->unary != nullptr || def->name == "pow");
    EXPECT_TRUE(claimed == wanted || (claimed == 0 && may_lack)) << def->name;
  }
}

TEST_P(Conformance, OneExecutorFollowsChangingShapes) {
  const Program program = plain_network();
  Executor executor = or_refuse(Executor::create(program, strict));
  for (const int64_t side : {9, 70, 70, 1, 9}) {
    const TestTensor input = TestTensor::random({1, 3, side, side + 3});
    EXPECT_TRUE(all_match(run(executor, {input}), run(program, {input}), kTolerance)) << side;
  }
}

TEST_P(Conformance, HalfPrecisionKeepsAboutThreeDigits) {
  if (!has_half_precision()) GTEST_SKIP() << "this CPU has no half-precision arithmetic";
  const Program program = plain_network();
  const std::vector inputs{TestTensor::random({1, 3, 33, 29})};
  const std::vector exact = run(program, inputs, strict);
  strict.fp16 = true;
  const std::vector halved = run(program, inputs, strict);
  const double error = difference(halved[0].operand(), exact[0].operand());
  EXPECT_LT(error, 5e-3);
  EXPECT_GT(error, 1e-5) << "nothing ran in half precision";
}

TEST_P(Conformance, HalfPrecisionTakesAnyWiring) {
  double largest = 0;
  for (int trial = 0; trial < 2 * trials(); ++trial) {
    SCOPED_TRACE(trial);
    // Vulkan stores halves only in whole quads.
    const int64_t channels = GetParam() == "vulkan" && trial % 2 == 1 ? 20 : 17;
    const std::vector inputs{TestTensor::random({1, 5, 6, channels})};
    const Program program = random_layers(inputs[0].shape());
    largest = std::max(largest, check_halved(program, inputs, run(program, inputs, reference)));
  }
  if (has_half_precision()) {
    EXPECT_GT(largest, 1e-5) << "nothing ran in half precision";
  }
}

TEST_P(Conformance, SharesNetworksWithTheCpu) {
  strict.strict = false;
  const Program varied = varied_network().program();
  const std::vector image{TestTensor::random({1, 3, 36, 44})};
  EXPECT_TRUE(all_match(run(varied, image, strict), run(varied, image), 1e-4));
  for (int trial = 0; trial < trial_count(8); ++trial) {
    const std::vector inputs{TestTensor::random({2, 5, 6, 4})};
    const Program program = to_program(random_graph(inputs[0].shape()));
    EXPECT_TRUE(all_match(run(program, inputs, strict), run(program, inputs), 1e-4)) << trial;
  }
}

TEST_P(Conformance, AClampAfterAPaddedLayerTakesAnyBounds) {
  const std::vector inputs{TestTensor::random({1, 7, 9, 3})};
  for (const float min : {-INFINITY, -0.5F, -0.0F, 0.0F, 0.125F}) {
    for (const float max : {-0.125F, 0.0F, 0.5F, INFINITY}) {
      if (min >= max) continue;
      Model m;
      const ValueId layer = m.conv(m.input("x", inputs[0].shape()), 5, 3);
      m.output("y", m.add(ops::Clamp{{}, min, max}, {layer}));
      const Program program = m.program();
      EXPECT_TRUE(all_match(run(program, inputs, strict), run(program, inputs), kTolerance))
          << min << " to " << max;
    }
  }
}

TEST_P(Conformance, ClampsMayFollowEachOther) {
  const std::vector inputs{TestTensor::random({1, 7, 9, 3})};
  const std::vector<ops::Clamp> clamps{{}, {{}, 0, 6}, {{}, -2, -1}, {{}, 0.5F, INFINITY}};
  for (const ops::Clamp& first : clamps) {
    for (const ops::Clamp& second : clamps) {
      Model m;
      const ValueId layer = m.conv(m.input("x", inputs[0].shape()), 5, 3);
      m.output("y", m.add(second, {m.add(first, {layer})}));
      const Program program = m.program();
      EXPECT_TRUE(all_match(run(program, inputs, strict), run(program, inputs), kTolerance))
          << first.min << " and then " << second.min;
    }
  }
}

TEST_P(Conformance, AMaximumBroadcastsAgainstComputedZeros) {
  const std::vector inputs{TestTensor::random({5, 7}), TestTensor::random({1, 7})};
  Model m;
  const ValueId zeros = m.add(ops::Mul{}, {m.input("large", {5, 7}), m.scalar(0)});
  const ValueId small = m.input("small", {1, 7});
  const ValueId one = m.constant(TestTensor::uniform({1, 1}, 1, 2).operand());
  m.output("y", m.add(ops::Max{}, {small, zeros}));
  m.output("z", m.add(ops::Max{}, {one, zeros}));
  const Program program = m.program();
  EXPECT_TRUE(all_match(run(program, inputs, strict), run(program, inputs), kTolerance));
}

TEST_P(Conformance, ExecutorsOnSeveralThreadsShareABackend) {
  const Program program = plain_network();
  const std::vector inputs{TestTensor::random({1, 3, 9, 12})};
  const std::vector expected = run(program, inputs);
  std::vector<JoiningThread> threads(3);
  for (JoiningThread& thread : threads) {
    thread = JoiningThread([&] {
      for (int turn = 0; turn < 3; ++turn) {
        EXPECT_TRUE(all_match(run(program, inputs, strict), expected, kTolerance));
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance, testing::Values("xnnpack", "vulkan"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace lutra::test
