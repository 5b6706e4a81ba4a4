#include "backends/coreml/offline/regions.h"

#include "backends/coreml/offline/lowering.h"
#include "backends/coreml/offline/sizes.h"
#include "backends/offline_partition.h"
#include "host/error.h"
#include "runtime/kernel/expansion.h"
#include "runtime/plan/schedule.h"

namespace lutra::coreml {

namespace {

Status judge_node(const Node& node, const mil::Source& source, const Sizes& sizes) {
  LUTRA_TRY(mil::check_lowers(node, source));
  const auto is_foreseen = std::bind_front(&Sizes::is_foreseen, &sizes);
  if (std::ranges::all_of(node.inputs, is_foreseen) && is_foreseen(node.outputs[0])) return {};
  return unsupported("it comes after a size that depends on data");
}

/// Enough to leave out a region that is one pass over its data.
double transfer_cost(double bytes) { return 2 * bytes; }

std::map<ValueId, std::string> names_in_program(const Method& method) {
  std::map<ValueId, std::string> names;
  for (const auto& [info, value] : method.inputs) names.emplace(value, info.name);
  for (const auto& [name, value] : method.outputs) names.emplace(value, name);
  return names;
}

std::vector<PackageInput> describe_inputs(const Region& region, const mil::Model& model,
                                          const Sizes& sizes) {
  const mil::Function& function = model.function;
  const std::vector<ValueId> data = mil::data_inputs(region);
  const auto is_open = [&](mil::Id id) { return !is_known(function[id].shape); };
  const bool may_list = std::ranges::count_if(function.inputs, is_open) == 1;
  std::vector<PackageInput> inputs;
  for (const ValueId id : region.inputs) {
    PackageInput& input = inputs.emplace_back();
    if (const auto found = std::ranges::find(data, id); found != data.end()) {
      input = {model.inputs[found - data.begin()], sizes.ranges_of(id, may_list)};
      for (auto& [min, max] : input.shapes) {
        min = input.feature_shape(min);
        max = input.feature_shape(max);
      }
    }
  }
  return inputs;
}

}  // namespace

LoweredMethod lower_method(const Method& stored, const Settings& settings) {
  // Regions are cut from the graph as an executor will see it.
  Method method = stored;
  const Expansion weights =
      or_refuse(expand_weights(method, builtin_kernels(), LayerWeights::kExpand));
  mil::Source source{method.values,
                     stored.values,
                     {},
                     mil::find_images(method),
                     mil::choose_halves(method, settings.allows_low_precision),
                     settings.target,
                     settings.takes_pixel_buffers};
  // Core ML mixes precisions within a model, so a plan need not cut the regions.
  for (Node& node : method.nodes) node.holds_in_halves = false;
  std::vector<size_t> stored_index;
  for (const Node& node : stored.nodes) {
    if (method.values[node.outputs[0]].data != nullptr) {
      source.expanders[node.outputs[0]] = &node;
    } else {
      stored_index.push_back(stored.index_of(node));
    }
  }

  const std::vector<bool> is_shape_arithmetic = find_shape_arithmetic(method).nodes;
  const Sizes sizes(method, is_shape_arithmetic);
  Verdicts verdicts;
  for (const Node& node : method.nodes) {
    if (is_shape_arithmetic[method.index_of(node)]) continue;
    verdicts[&node] = judge_node(node, source, sizes);
  }
  const Partition shared = partition_offline(method, verdicts, transfer_cost);

  LoweredMethod result{{}, std::vector<std::string>(stored.nodes.size())};
  for (size_t index = 0; index < method.nodes.size(); ++index) {
    result.reasons[stored_index[index]] = shared.reasons[index];
  }
  for (const auto& [owner, region] : shared.parts) {
    if (region.outputs.empty()) continue;
    if (mil::data_inputs(region).empty()) {
      for (const Node* node : region.nodes) {
        result.reasons[stored_index[method.index_of(*node)]] = "its region reads only constants";
      }
      continue;
    }
    LoweredRegion& lowered = result.regions.emplace_back();
    for (const Node* node : region.nodes)
      lowered.nodes.push_back(stored_index[method.index_of(*node)]);
    lowered.is_half = std::ranges::all_of(
        region.nodes, [&](const Node* node) -> bool { return source.in_halves[node->outputs[0]]; });
    mil::Model model = mil::lower(region, source, names_in_program(method));
    lowered.inputs = describe_inputs(region, model, sizes);
    lowered.outputs = std::move(model.outputs);
    lowered.alarm = std::move(model.alarm);
    lowered.function = std::move(model.function);
  }
  return result;
}

}  // namespace lutra::coreml
