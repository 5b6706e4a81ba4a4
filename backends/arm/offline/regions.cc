#include "backends/arm/offline/regions.h"

#include "backends/arm/offline/lowering.h"
#include "backends/arm/offline/tosa_writer.h"
#include "runtime/executor/graph_access.h"
#include "runtime/executor/partition.h"

namespace lutra::arm_offline {

namespace {

tosa::Level level_of(const Target& target) {
  const bool is_older = target.family == Family::kEthosU55 || target.family == Family::kEthosU65;
  return is_older ? tosa::Level::kEthosU55 : tosa::Level::kFull;
}

/// Answers the partitioner for a target.
class TargetRule final : public Backend {
 public:
  explicit TargetRule(const Target& target) : target_(target) {}

  std::string_view name() const override { return target_.name; }

  Status supports(const GraphNode& node, Operands values) const override {
    return tosa::check_lowers(GraphAccess::node(node), values, level_of(target_));
  }

  /// Enough to leave out a region that only renames its input's bytes.
  double transfer_cost(double /*bytes*/) const override { return 1; }

  Result<std::unique_ptr<Delegate>> compile(const Subgraph& /*subgraph*/) override {
    return unsupported("it only chooses nodes");
  }

 private:
  Target target_;
};

}  // namespace

Result<LoweredMethod> lower_method(const Method& method, const Target& target) {
  std::vector<const Node*> nodes;
  nodes.reserve(method.nodes.size());
  for (const Node& node : method.nodes) nodes.push_back(&node);
  TargetRule rule(target);
  const Candidate candidate{&rule, {}};
  Partition shared = partition(method, nodes, {&candidate, 1}, /*weighs_transfers=*/true);

  LoweredMethod result{{}, std::move(shared.reasons)};
  // There is only one candidate to name.
  for (std::string& reason : result.reasons) reason.erase(0, join_text(target.name, ": ").size());
  for (Partition::Part& part : shared.parts) {
    if (part.backend == nullptr) continue;
    LUTRA_ASSIGN(const tosa::Graph graph,
                 tosa::lower(part.region, method.values, level_of(target)));
    result.regions.push_back({std::move(part.region), tosa::write_file(graph)});
  }
  return result;
}

}  // namespace lutra::arm_offline
