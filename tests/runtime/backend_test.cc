// The delegate interface, through a backend that evaluates its regions node by node.
#include "runtime/executor/backend.h"

#include "runtime/ops/elementwise.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RegionKernel final : public Kernel {
 public:
  RegionKernel(const Method& method, Region region)
      : Kernel({.name = "interpreter"}), method_(method), region_(std::move(region)) {}

  Status run(const KernelCall& call) const override {
    std::map<ValueId, TestTensor> values;
    for (size_t index = 0; index < call.inputs.size(); ++index) {
      values.emplace(region_.inputs[index], TestTensor::copy_of(call.inputs[index]));
    }
    for (const Node* node : region_.nodes) {
      std::vector<TestTensor> operands;
      operands.reserve(node->inputs.size());
      for (const ValueId id : node->inputs) {
        operands.push_back(values.contains(id) ? values.at(id)
                                               : TestTensor::copy_of(method_.values[id]));
      }
      values.emplace(node->outputs[0], run_kernel(Isa::kReference, node->op, operands));
    }
    for (size_t index = 0; index < call.outputs.size(); ++index) {
      std::ranges::copy(values.at(region_.outputs[index]).values(),
                        call.outputs[index].data<float>());
    }
    return {};
  }

 private:
  const Method& method_;
  Region region_;
};

class Interpreter final : public Backend {
 public:
  std::string_view declined;
  bool fails_to_compile = false;

  std::string_view name() const override { return "interpreter"; }

  Status supports(const Method& /*method*/, const Node& node) const override {
    return node.op.name() == declined ? unsupported("no ", declined) : Status();
  }

  Result<std::unique_ptr<Kernel>> compile(const Method& method, const Region& region) override {
    if (fails_to_compile) return unsupported("the device is lost");
    return std::make_unique<RegionKernel>(method, region);
  }
};

class Delegation : public testing::Test {
 protected:
  static Program make_program() {
    Model m;
    const ValueId first = m.conv(m.input("x", {1, 4, 4, 3}), 5, 3);
    const ValueId rectified = m.add(ops::Relu{}, {first});
    m.name_nodes("squash");
    const ValueId squashed = m.add(ops::Tanh{}, {rectified});
    m.name_nodes("sum");
    m.output("y", m.add(ops::Add{}, {squashed, first}));
    return m.program();
  }

  std::vector<std::string> placement() {
    const Executor executor = or_refuse(Executor::create(program, options));
    std::vector<std::string> places;
    for (const NodePlacement& node : executor.placement()) {
      places.push_back(node.reason.empty() ? node.backend
                                           : node.backend + " (" + node.reason + ")");
    }
    return places;
  }

  Program program = make_program();
  std::vector<TestTensor> inputs{TestTensor::random({1, 4, 4, 3})};
  Interpreter backend;
  ExecutorOptions options{.backends = {&backend}};
};

TEST_F(Delegation, RegionsSurroundWhatIsDeclined) {
  backend.declined = "tanh";
  EXPECT_THAT(placement(), ElementsAre("interpreter", "interpreter", "cpu (interpreter: no tanh)",
                                       "interpreter"));
  EXPECT_THAT(steps_of(program, inputs, options), ElementsAre("conv2d+relu", "tanh", "add"));
  EXPECT_TRUE(all_match(run(program, inputs, options), run(program, inputs), 1e-5));
}

TEST_F(Delegation, AFailedRegionRunsOnTheCpu) {
  backend.fails_to_compile = true;
  EXPECT_THAT(placement(), testing::Each("cpu (interpreter: the device is lost)"));
  EXPECT_TRUE(all_match(run(program, inputs, options), run(program, inputs), 0));
}

TEST_F(Delegation, StrictModeNamesTheNodeAndTheReason) {
  options.strict = true;
  EXPECT_TRUE(Executor::create(program, options));
  backend.declined = "tanh";
  EXPECT_THAT(error_of(Executor::create(program, options)),
              testing::AllOf(HasSubstr("tanh 'squash'"), HasSubstr("no tanh")));
}

}  // namespace
}  // namespace lutra::test
