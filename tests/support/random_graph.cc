#include "tests/support/random_graph.h"

#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {

namespace {

using namespace ops;

class GraphGrower {
 public:
  explicit GraphGrower(const Shape& input) : values_{model_.input("x", input)} {}

  compiler::Graph grow() && {
    constexpr int64_t kMaxSize = 2000;
    for (const size_t wanted = random_between(3, 16); values_.size() < wanted;) {
      try {
        const ValueId value = add_node(pick());
        if (model_.shape(value).element_count() <= kMaxSize) values_.push_back(value);
      } catch (const Refusal&) {
        continue;  // The shapes did not suit.
      }
    }
    model_.output("last", values_.back());
    for (int64_t extra = random_between(0, 2); extra > 0; --extra)
      model_.output(to_text(extra), pick());
    return model_.finish();
  }

 private:
  /// Mostly the newest value, so that graphs are deep.
  ValueId pick() {
    return random_between(0, 1) == 0 ? values_.back()
                                     : values_[random_between(0, std::ssize(values_) - 1)];
  }

  ValueId add_node(ValueId x) {
    Model& m = model_;
    const Shape shape = m.shape(x);
    const int64_t axis = random_between(0, 3);
    const Op arithmetic = random_choice<Op>({Add{}, Add{}, Sub{}, Mul{}, PRelu{}});
    switch (random_between(0, 12)) {
      case 0:
        return m.add(random_choice<Op>({Relu{}, Tanh{}, Neg{}}), {x});
      case 1:
      case 2:
        return m.add(arithmetic, {x, pick()});
      case 3:
        return m.add(arithmetic,
                     {x, m.weight(random_choice<Shape>({{}, {shape[3]}, {shape[2], 1}}), 0.5F)});
      case 4:
        return m.conv(x, random_choice<int64_t>({shape[kChannels], 4}),
                      random_choice<int64_t>({1, 3}));
      case 5:
      case 6:
        return m.add(Concat{axis}, random_between(0, 2) == 0 ? std::vector{pick(), x, pick()}
                                                             : std::vector{x, pick()});
      case 7:
        return m.add(Slice{{axis}},
                     {x, m.integers({random_between(0, shape[axis] - 1)}),
                      m.integers({shape[axis]}), m.integers({random_between(1, 2)})});
      case 8:
        return m.transpose(
            x, random_choice<Dims>({{0, 3, 1, 2}, {0, 2, 3, 1}, {0, 2, 1, 3}, {1, 0, 2, 3}}));
      case 9:
        return m.add(Reshape{}, {x, m.add(ShapeOf{{0, 2, 1, 3}}, {x})});
      case 10:
        return m.add(Pad{{axis}, PadMode::kEdge}, {x, m.integers({1, 0})});
      case 11:
        return m.add(ReduceMean{{{axis}}}, {x});
      default:
        return m.add(Softmax{axis}, {x});
    }
  }

  Model model_;
  std::vector<ValueId> values_;
};

}  // namespace

compiler::Graph random_graph(const Shape& input) { return GraphGrower(input).grow(); }

std::vector<TestTensor> evaluate_plainly(const Method& method,
                                         const std::vector<TestTensor>& inputs) {
  std::map<ValueId, TestTensor> values;
  const auto value_of = [&](ValueId id) {
    return values.contains(id) ? values.at(id) : TestTensor::copy_of(method.values[id]);
  };
  for (size_t index = 0; index < inputs.size(); ++index)
    values.emplace(method.inputs[index].value, inputs[index]);
  for (const Node& node : method.nodes) {
    std::vector<TestTensor> operands;
    std::ranges::transform(node.inputs, std::back_inserter(operands), value_of);
    values.emplace(node.outputs[0], run_kernel(Isa::kReference, node.op, operands));
  }
  std::vector<TestTensor> outputs;
  std::ranges::transform(method.outputs, std::back_inserter(outputs), value_of,
                         &MethodOutput::value);
  return outputs;
}

}  // namespace lutra::test
