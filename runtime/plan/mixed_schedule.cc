#include "runtime/plan/mixed_schedule.h"

#include "runtime/core/float16.h"
#include "runtime/ops/convert.h"
#include "runtime/plan/precision.h"

namespace lutra {

namespace {

constexpr size_t kNoNode = SIZE_MAX;

/// Such a node may draw over its input, so a run cannot start again after it.
bool redraws_an_image(const Method& method, const Node& node) {
  return method.values[node.inputs[0]].dtype == DType::kImage &&
         method.values[node.outputs[0]].dtype == DType::kImage;
}

}  // namespace

Result<std::vector<bool>> find_nodes_with_half_kernels(const Schedule& schedule) {
  const Method& method = *schedule.method;
  const auto redraws = [&](const Node* node) { return redraws_an_image(method, *node); };
  std::vector<bool> found(method.nodes.size());
  for (const auto& [node, step] : schedule.units) {
    if (step ? std::ranges::any_of(step->region.nodes, redraws) : redraws(node)) break;
    if (step || !node->holds_in_halves) continue;
    LUTRA_ASSIGN(found[method.index_of(*node)], schedule.kernels->takes_halves(method, *node));
  }
  return found;
}

class MixedSchedule::Builder {
 public:
  Builder(const Schedule& plain, const std::vector<bool>& is_half, MixedSchedule& mixed)
      : plain_(plain),
        source_(*plain.method),
        is_half_(is_half),
        is_magnified_(find_magnified_values(source_)),
        mixed_(mixed),
        method_(mixed.method_),
        forms_(source_.values.size()),
        copies_(source_.nodes.size()) {}

  Status run() {
    method_ = {source_.name, source_.values, source_.inputs, {}, source_.outputs};
    for (const Node& node : source_.nodes) LUTRA_TRY(copy(node));
    for (const MethodOutput& output : source_.outputs) as_floats(output.value);
    for (ValueId value = 0; value < forms_.size(); ++value) {
      const Forms& forms = forms_[value];
      // Floats that nothing reads take no memory.
      if (forms.half_maker != kNoNode && forms.conversion == kNoNode)
        method_.values[value].shape = {0};
    }
    make_schedule();
    return {};
  }

 private:
  /// What has become of one of the plain method's values.
  struct Forms {
    std::optional<ValueId> halves;
    /// The plain node that makes it, if that is in half precision.
    size_t half_maker = kNoNode;
    /// The new node that gives it the other precision.
    size_t conversion = kNoNode;
  };

  ValueId add_halves(ValueId value) {
    forms_[value].halves = static_cast<ValueId>(method_.values.size());
    method_.values.push_back({DType::kFloat16, source_.values[value].shape});
    return *forms_[value].halves;
  }

  size_t add_node(Node node, size_t source, Precision precision) {
    node.precision = precision;
    node.original = source_.nodes[source].identity();
    method_.nodes.push_back(std::move(node));
    mixed_.sources_.push_back(source);
    return method_.nodes.size() - 1;
  }

  size_t add_conversion(ValueId from, ValueId to, size_t source, Precision precision) {
    return add_node({ops::Convert{}, source_.nodes[source].name, {from}, {to}}, source, precision);
  }

  ValueId as_floats(ValueId value) {
    Forms& forms = forms_[value];
    if (forms.halves && forms.half_maker != kNoNode && forms.conversion == kNoNode) {
      forms.conversion =
          add_conversion(*forms.halves, value, forms.half_maker, Precision::kFloat32);
    }
    return value;
  }

  Result<ValueId> as_halves(ValueId value, size_t reader) {
    if (const std::optional<ValueId> known = forms_[value].halves) return *known;
    const ValueId halves = add_halves(value);
    const Operand& floats = source_.values[value];
    if (floats.data == nullptr) {
      forms_[value].conversion = add_conversion(value, halves, reader, Precision::kFloat16);
      return halves;
    }
    LUTRA_ASSIGN(Buffer buffer, Buffer::allocate(byte_size(DType::kFloat16, floats.shape)));
    const auto* first = static_cast<const float*>(floats.data);
    std::transform(first, first + floats.shape.element_count(), buffer.data<Float16>(),
                   Float16::from);
    method_.values[halves].data = mixed_.constants_.emplace_back(std::move(buffer)).data();
    return halves;
  }

  Status copy(const Node& plain) {
    const size_t index = source_.index_of(plain);
    Node node = plain;
    if (is_half_[index] && is_magnified_[plain.outputs[0]]) node.sensitivity = kMagnified;
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      ValueId& input = node.inputs[position];
      if (is_half_[index] && follows_precision(source_, plain, position)) {
        LUTRA_ASSIGN(input, as_halves(input, index));
      } else {
        input = node.op.def().reads_only_shapes ? forms_[input].halves.value_or(input)
                                                : as_floats(input);
      }
    }
    if (ValueId& output = node.outputs[0];
        is_half_[index] && source_.values[output].dtype == DType::kFloat32) {
      forms_[output].half_maker = index;
      output = add_halves(output);
    }
    copies_[index] = add_node(std::move(node), index,
                              is_half_[index] ? Precision::kFloat16 : Precision::kFloat32);
    return {};
  }

  /// The units keep their order, and each conversion runs just before its first reader.
  void make_schedule() {
    ShapeArithmetic arithmetic{std::vector<bool>(method_.nodes.size()), plain_.arithmetic.values};
    arithmetic.values.resize(method_.values.size());
    for (size_t index = 0; index < copies_.size(); ++index) {
      arithmetic.nodes[copies_[index]] = plain_.arithmetic.nodes[index];
    }
    std::vector<Schedule::Unit>& units =
        mixed_.schedule_.emplace(method_, *plain_.kernels, std::move(arithmetic)).units;
    units.clear();

    std::vector<const Node*> pending(method_.values.size());
    for (const Forms& forms : forms_) {
      if (forms.conversion == kNoNode) continue;
      pending[method_.nodes[forms.conversion].outputs[0]] = &method_.nodes[forms.conversion];
    }
    const auto provide = [&](ValueId value) {
      if (pending[value] != nullptr) units.push_back({std::exchange(pending[value], nullptr)});
    };
    for (const auto& [plain, step] : plain_.units) {
      const Node* node = step ? nullptr : &method_.nodes[copies_[source_.index_of(*plain)]];
      for (const ValueId input : step ? step->region.inputs : node->inputs) provide(input);
      units.push_back({node, step});
    }
    for (const MethodOutput& output : method_.outputs) provide(output.value);
  }

  const Schedule& plain_;
  const Method& source_;
  const std::vector<bool>& is_half_;
  std::vector<bool> is_magnified_;
  MixedSchedule& mixed_;
  Method& method_;
  std::vector<Forms> forms_;
  /// By plain node: its place among the new ones.
  std::vector<size_t> copies_;
};

Result<std::unique_ptr<MixedSchedule>> MixedSchedule::create(const Schedule& plain,
                                                             const std::vector<bool>& is_half) {
  auto mixed = std::make_unique<MixedSchedule>();
  LUTRA_TRY(Builder(plain, is_half, *mixed).run());
  return mixed;
}

}  // namespace lutra
