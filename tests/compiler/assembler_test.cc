// The importer that PyTorch's translator drives, and the operators that only it makes.
#include "compiler/torch/assembler.h"

#include <gmock/gmock.h>

#include <bit>

#include "compiler/emit/writer.h"
#include "lutra/executor.h"

namespace lutra::compiler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// A method from one float image [1, 1, 1, W] to one output.
class Assembling : public testing::Test {
 protected:
  ValueId add(std::string_view op, const std::vector<std::optional<ValueId>>& inputs,
              Attributes attributes = {}) {
    return assembler_.add(op, inputs, std::move(attributes), 1)[0];
  }
  ValueId integer(int64_t number) { return assembler_.graph().integers({number}); }
  ValueId image() { return assembler_.inputs()[0]; }
  ValueId width() { return add("Shape", {image()}, {{"start", int64_t{3}}}); }
  ValueId in_double(const char* function, const std::vector<std::optional<ValueId>>& inputs) {
    return add("torch.Double", inputs, {{"function", function}});
  }

  void finish(ValueId output) {
    file_ = write_program(std::array{assembler_.finish({&output, 1})});
    executor_ = or_refuse(Executor::create(or_refuse(Program::load(file_))));
  }
  template <class T = float>
  std::vector<T> run(const std::vector<float>& row) {
    const Tensor input{DType::kFloat32, {1, 1, 1, std::ssize(row)}, row.data()};
    const std::span result = elements_of<T>(or_refuse(executor_->run({input}))[0]);
    return {result.begin(), result.end()};
  }

 private:
  Assembler assembler_{
      "forward",
      std::array{Declaration{"x", DType::kFloat32, ShapeRange{{1, 1, 1, 1}, {1, 1, 1, 9999}}}},
      std::array{Declaration{"y"}},
      {}};
  std::vector<std::byte> file_;
  std::optional<Executor> executor_;
};

TEST_F(Assembling, DropsNothingThatItIsGiven) {
  EXPECT_THAT([&] { add("Relu", {image()}, {{"alpha", 1.0F}}); },
              ThrowsMessage<Refusal>(HasSubstr("no attribute alpha")));
  EXPECT_THAT([&] { add("Relu", {image(), image()}); },
              ThrowsMessage<Refusal>(HasSubstr("no input 1")));
  EXPECT_THAT([&] { add("Relu", {99}); }, ThrowsMessage<Refusal>(HasSubstr("no value 99")));
  EXPECT_THAT([&] { add("Fft", {image()}); }, ThrowsMessage<Refusal>(HasSubstr("no operator")));
}

TEST_F(Assembling, ARequirementOutlivesOptimisationThoughNothingReadsIt) {
  add("torch.Require", {add("Less", {width(), integer(3)})});
  finish(add("Neg", {image()}));
  EXPECT_THAT([&] { run({1, 2, 3}); }, ThrowsMessage<Refusal>(HasSubstr("does not hold")));
  EXPECT_THAT(run({1, 2}), ElementsAre(-1, -2));
}

TEST_F(Assembling, SizesRoundAsDoubles) {
  const ValueId wide = in_double("widen", {width()});
  finish(in_double("floor", {in_double("mul", {wide, integer(std::bit_cast<int64_t>(0.7))})}));
  EXPECT_THAT(run<int64_t>(std::vector<float>(90)), ElementsAre(62));
  EXPECT_THAT(run<int64_t>(std::vector<float>(10)), ElementsAre(7));
}

TEST_F(Assembling, AShapeMayComeFromALargeTensor) {
  const ValueId total = add("Cast", {add("ReduceSum", {image()})}, {{"to", int64_t{7}}});
  finish(add("Slice", {image(), integer(0), add("torch.Item", {total}), integer(3)}));
  std::vector<float> row(5000);
  row[1] = 2;
  EXPECT_THAT(run(row), ElementsAre(0, 2));
}

TEST_F(Assembling, AdaptiveWindowsOverlap) {
  const ValueId size = add("Concat", {integer(1), integer(2)}, {{"axis", int64_t{0}}});
  finish(add("torch.AdaptivePool", {image(), size}));
  EXPECT_THAT(run({1, 3, 7}), ElementsAre(2, 5));
  EXPECT_THAT(run({4}), ElementsAre(4, 4));
}

}  // namespace
}  // namespace lutra::compiler
