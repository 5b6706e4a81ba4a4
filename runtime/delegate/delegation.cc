#include "runtime/delegate/delegation.h"

#include "runtime/delegate/delegate_step.h"
#include "runtime/delegate/graph_access.h"
#include "runtime/delegate/partition.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/quantize.h"

namespace lutra {

namespace {

Status ask_backend(const Backend& backend, const Method& method, const Node& node) {
  const auto is_compressed = [&](ValueId id) { return method.values[id].dtype == kCompressed; };
  if (backend.takes_compressed_weights() || std::ranges::none_of(node.inputs, is_compressed)) {
    return backend.supports(GraphAccess::view(node), method.values);
  }
  std::vector<Operand> values = method.values;
  LUTRA_ASSIGN(ExpandedWeights weight, ExpandedWeights::replace({&values[node.inputs[1]], 1}));
  weight.fill();
  return backend.supports(GraphAccess::view(node), values);
}

Candidate candidate_for(const Backend& backend, const Method& method, Status started) {
  const auto supports = [&backend, &method, started = std::move(started)](const Node& node) {
    if (!started) return started;
    if (backend.runs_payloads() && !node.payload) return unsupported("no payload covers it");
    return ask_backend(backend, method, node);
  };
  return {backend.name(), supports,
          [&backend](double bytes) { return backend.transfer_cost(bytes); },
          backend.runs_payloads()};
}

bool only_converts(const Op& op) {
  return op.as<ops::Quantize>() != nullptr || op.as<ops::Dequantize>() != nullptr ||
         op.as<ops::Transpose>() != nullptr || op.def().keeps_bytes;
}

/// By node: whether it only converts an input or an output of a payload, in an unbroken chain from
/// the region's edge.
std::vector<bool> find_payload_edges(const Method& method, std::span<const Partition::Part> parts,
                                     std::span<const Candidate> candidates) {
  std::vector<bool> leads_in(method.values.size());
  std::vector<bool> leads_out(method.values.size());
  for (const auto& [owner, region] : parts) {
    if (!owner || !candidates[*owner].runs_payloads) continue;
    for (const ValueId input : region.inputs) leads_in[input] = true;
    for (const ValueId output : region.outputs) leads_out[output] = true;
  }
  std::vector<bool> is_edge(method.nodes.size());
  for (size_t index = method.nodes.size(); index-- > 0;) {
    const Node& node = method.nodes[index];
    if (!only_converts(node.op) || !leads_in[node.outputs[0]]) continue;
    is_edge[index] = leads_in[node.inputs[0]] = true;
  }
  for (size_t index = 0; index < method.nodes.size(); ++index) {
    const Node& node = method.nodes[index];
    if (!only_converts(node.op) || !leads_out[node.inputs[0]]) continue;
    is_edge[index] = leads_out[node.outputs[0]] = true;
  }
  return is_edge;
}

/// Strict mode excuses the conversions at a payload's edges, since they are part of running it.
Status forbid_cpu_nodes(const Method& method, const Partition& shared,
                        std::span<const Candidate> candidates) {
  const std::vector<bool> is_edge = find_payload_edges(method, shared.parts, candidates);
  const Node* blamed = nullptr;
  for (const auto& [owner, region] : shared.parts) {
    if (owner) continue;
    for (const Node* node : region.nodes) {
      if (is_edge[method.index_of(*node)]) continue;
      // A payload that was declined says more than the conversions before it.
      if (blamed == nullptr || (node->payload && !blamed->payload)) blamed = node;
    }
  }
  if (blamed == nullptr) return {};
  return in_context(blamed->label(), forbid_fallback(shared.reasons[method.index_of(*blamed)]));
}

}  // namespace

Status delegate_regions(Context& context, Schedule& schedule) {
  const ExecutorOptions& options = context.options;
  const Method& method = *schedule.method;
  std::vector<Candidate> candidates;
  candidates.reserve(options.backends.size());
  for (const std::shared_ptr<Backend>& backend : options.backends) {
    // A backend that is to be checked starts later, in the background.
    candidates.push_back(
        candidate_for(*backend, method, options.checked ? Status() : backend->start()));
  }
  Partition shared = partition(method, schedule.cpu_nodes(), candidates, !options.strict);
  if (options.strict) LUTRA_TRY(forbid_cpu_nodes(method, shared, candidates));

  const bool is_whole = shared.has_one_owner();
  schedule.reasons = std::move(shared.reasons);
  schedule.units.clear();
  for (auto& [owner, region] : shared.parts) {
    if (!owner) {
      for (const Node* node : region.nodes) schedule.units.push_back({node});
      continue;
    }
    Backend& backend = *options.backends[*owner];
    const auto step =
        std::make_shared<DelegateStep>(context, backend, schedule, std::move(region), is_whole);
    if (const Status status = step->start(); !status) {
      return in_context(step->region.nodes[0]->label(), status);
    }
    schedule.units.push_back({nullptr, step});
  }
  return {};
}

}  // namespace lutra
