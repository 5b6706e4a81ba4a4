// Runs each node alone on the reference kernels' inputs, so that no error carries forward.

#include "runtime/delegate/agreement.h"
#include "runtime/program/one_node.h"
#include "runtime/program/program_data.h"
#include "tools/backends.h"
#include "tools/io/pixels.h"
#include "tools/print.h"
#include "tools/session.h"

namespace lutra::tools {

namespace {

/// A node's result. An image is held as RGB bytes.
struct Held {
  Array array;
  Image image{};

  Tensor tensor(DType dtype) const { return dtype == DType::kImage ? image : array.tensor(); }
};

struct Outcome {
  std::vector<std::unique_ptr<Held>> outputs;
  NodePlacement placement;
};

class Comparison {
 public:
  Comparison(const Session& session, const Method& method, ExecutorOptions options)
      : options_(std::move(options)),
        values_(method.values),
        held_(values_.size()),
        readers_(values_.size()) {
    options_.method.clear();
    options_.checked = false;
    for (size_t index = 0; index < method.inputs.size(); ++index) {
      values_[method.inputs[index].value] = session.inputs[index];
    }
    for (const Operand& value : method.values) is_constant_.push_back(value.data != nullptr);
    for (const Node& node : method.nodes) {
      for (const ValueId input : node.inputs) ++readers_[input];
    }
  }

  /// Prints the node's line, and gives its largest difference.
  double take(const Node& node) {
    Outcome expected = run_alone(node, {.threads = 1, .isa = "reference"});
    // Weights that are expanded once, on the CPU, stay constants for the nodes that read them.
    const bool is_weight =
        std::ranges::all_of(node.inputs, [&](ValueId id) { return is_constant_[id]; });
    const double largest = is_weight ? 0 : compare_with(expected, node);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId id = node.outputs[index];
      held_[id] = std::move(expected.outputs[index]);
      values_[id] = held_[id]->tensor(values_[id].dtype);
      is_constant_[id] = is_weight;
    }
    for (const ValueId input : node.inputs) {
      if (--readers_[input] == 0) held_[input].reset();
    }
    return largest;
  }

 private:
  double compare_with(const Outcome& expected, const Node& node) const {
    const Outcome actual = run_alone(node, options_);
    double largest = 0;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const DType dtype = values_[node.outputs[index]].dtype;
      largest = std::max(largest, difference(actual.outputs[index]->tensor(dtype),
                                             expected.outputs[index]->tensor(dtype)));
    }
    const std::string& reason = actual.placement.reason;
    print("{:10.1e}  {:<8} {:<18} {}{}\n", largest, actual.placement.backend, node.op.name(),
          node.name, reason.empty() ? "" : "  (" + reason + ")");
    return largest;
  }

  Outcome run_alone(const Node& node, const ExecutorOptions& options) const {
    std::vector<Operand> operands = select_values(values_, node.inputs);
    std::vector<Tensor> inputs;
    for (size_t position = 0; position < operands.size(); ++position) {
      if (is_constant_[node.inputs[position]]) continue;
      inputs.push_back(operands[position]);
      operands[position].data = nullptr;
    }
    const Program program = or_refuse(one_node_program(node.op, operands, {}, node.name));
    Executor executor = or_refuse(Executor::create(program, options));

    Outcome outcome;
    const auto picture = std::ranges::find(inputs, DType::kImage, &Tensor::dtype);
    const ColorSpace space =
        picture != inputs.end() ? static_cast<const Image*>(picture->data)->color_space : kSrgb;
    std::vector<MutableImage> frames;
    for (const auto& [dtype, shape, data] : or_refuse(executor.prepare(inputs))) {
      const bool is_image = dtype == DType::kImage;
      Held& held = *outcome.outputs.emplace_back(std::make_unique<Held>(
          Held{is_image ? Array(DType::kUint8, join_dims({shape, {3}})) : Array(dtype, shape)}));
      if (is_image) held.image = frames.emplace_back(image_of(held.array).in(space));
    }
    auto held = outcome.outputs.begin();
    for (const auto& [dtype, shape, data] : or_refuse(executor.run(inputs, frames))) {
      const std::span bytes = (*held++)->array.elements<std::byte>();
      if (dtype == DType::kImage) continue;
      std::copy_n(static_cast<const std::byte*>(data), bytes.size(), bytes.begin());
    }
    const std::vector<NodePlacement> placement = or_refuse(executor.placement());
    if (!placement.empty()) outcome.placement = placement[0];
    return outcome;
  }

  ExecutorOptions options_;
  // These are by value.
  std::vector<Tensor> values_;
  std::vector<std::unique_ptr<Held>> held_;
  std::vector<int> readers_;
  std::vector<bool> is_constant_;
};

}  // namespace

void compare(const SessionArguments& arguments, std::optional<double> tolerance) {
  // The whole program checks the inputs, and then only lends them.
  SessionArguments plain = arguments;
  plain.backends.clear();
  plain.executor.isa = "reference";
  const Session session = Session::open(plain);
  const Method& method = *std::ranges::find(ProgramData::of(session.program).methods,
                                            session.method.name, &Method::name);
  const double allowed = tolerance.value_or(allowed_difference(arguments.executor.fp16));

  Comparison comparison(session, method, executor_options(arguments));
  print("{:>10}  {:<8} {:<18} node\n", "difference", "backend", "operator");
  Status first;
  double largest = 0;
  for (const Node& node : method.nodes) {
    const double found = comparison.take(node);
    largest = std::max(largest, found);
    const Status verdict = check_difference(found, allowed);
    if (first && !verdict) first = in_context(node.label() + " is the first to diverge", verdict);
    std::fflush(stdout);
  }
  or_refuse(first);
  print("\nall nodes agree; the largest difference is {:.1e} of a result's range\n", largest);
}

}  // namespace lutra::tools
