#include "backends/coreml/offline/regions.h"

#include "backends/coreml/offline/lowering.h"
#include "backends/coreml/offline/sizes.h"
#include "compiler/ir/error.h"
#include "runtime/executor/graph_access.h"
#include "runtime/executor/partition.h"
#include "runtime/executor/schedule.h"
#include "runtime/executor/weights.h"

namespace lutra::coreml {

namespace {

/// Answers the partitioner.
class Verdicts final : public Backend {
 public:
  Verdicts(std::span<const Node* const> nodes, const mil::Source& source, const Sizes& sizes) {
    for (const Node* node : nodes) {
      Status& verdict = verdicts_[node] = mil::check_lowers(*node, source);
      const auto is_foreseen = std::bind_front(&Sizes::is_foreseen, &sizes);
      if (verdict &&
          !(std::ranges::all_of(node->inputs, is_foreseen) && is_foreseen(node->outputs[0]))) {
        verdict = unsupported("it comes after a size that depends on data");
      }
    }
  }

  std::string_view name() const override { return kFormat; }
  Status supports(const GraphNode& node, Operands /*values*/) const override {
    return verdicts_.at(&GraphAccess::node(node));
  }
  /// Enough to leave out a region that is one pass over its data.
  double transfer_cost(double bytes) const override { return 2 * bytes; }
  Result<std::unique_ptr<Delegate>> compile(const Subgraph& /*subgraph*/) override {
    return unsupported("it only chooses nodes");
  }

 private:
  std::map<const Node*, Status> verdicts_;
};

std::map<ValueId, std::string> names_in_program(const Method& method) {
  std::map<ValueId, std::string> names;
  for (const auto& [info, value] : method.inputs) names.emplace(value, info.name);
  for (const auto& [name, value] : method.outputs) names.emplace(value, name);
  return names;
}

std::vector<PackageInput> describe_inputs(const Region& region, const mil::Function& function,
                                          const Sizes& sizes) {
  const std::vector<ValueId> data = mil::data_inputs(region);
  const auto is_open = [&](mil::Id id) { return !is_known(function[id].shape); };
  const bool may_list = std::ranges::count_if(function.inputs, is_open) == 1;
  std::vector<PackageInput> inputs;
  for (const ValueId id : region.inputs) {
    PackageInput& input = inputs.emplace_back();
    if (const auto found = std::ranges::find(data, id); found != data.end()) {
      input = {function[function.inputs[found - data.begin()]].name, sizes.ranges_of(id, may_list)};
    }
  }
  return inputs;
}

}  // namespace

LoweredMethod lower_method(const Method& stored, const Settings& settings) {
  // Regions are cut from the graph as an executor will see it.
  Method method = stored;
  const std::vector<Buffer> weights = or_refuse(expand_weights(method, builtin_kernels()));
  mil::Source source{method.values,
                     {},
                     settings.allows_low_precision ? mil::Type::kFloat16 : mil::Type::kFloat32,
                     settings.target};
  std::vector<size_t> stored_index;
  for (const Node& node : stored.nodes) {
    if (method.values[node.outputs[0]].data != nullptr) {
      source.expanders[node.outputs[0]] = &node;
    } else {
      stored_index.push_back(&node - stored.nodes.data());
    }
  }

  const std::vector<bool> is_shape_arithmetic = find_shape_arithmetic(method).nodes;
  std::vector<const Node*> nodes;
  for (const Node& node : method.nodes) {
    if (!is_shape_arithmetic[&node - method.nodes.data()]) nodes.push_back(&node);
  }
  const Sizes sizes(method, is_shape_arithmetic);
  Verdicts verdicts(nodes, source, sizes);
  const Candidate candidate{&verdicts, {}};
  const Partition shared = partition(method, nodes, {&candidate, 1}, /*weighs_transfers=*/true);

  LoweredMethod result{{}, std::vector<std::string>(stored.nodes.size())};
  for (size_t index = 0; index < method.nodes.size(); ++index) {
    // There is only one candidate to name.
    result.reasons[stored_index[index]] =
        std::string(shared.reasons[index]).erase(0, join_text(kFormat, ": ").size());
  }
  for (const auto& [backend, region] : shared.parts) {
    if (backend == nullptr || region.outputs.empty()) continue;
    LoweredRegion& lowered = result.regions.emplace_back();
    for (const Node* node : region.nodes)
      lowered.nodes.push_back(stored_index[node - method.nodes.data()]);
    lowered.function = mil::lower(region, source, names_in_program(method));
    lowered.inputs = describe_inputs(region, lowered.function, sizes);
  }
  return result;
}

}  // namespace lutra::coreml
