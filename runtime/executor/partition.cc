#include "runtime/executor/partition.h"

#include <queue>

#include "runtime/executor/graph_access.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"

namespace lutra {

namespace {

double size_of(const Shape& shape) {
  constexpr int64_t kLargeSide = 1024;
  double size = 1;
  for (const int64_t dim : shape) size *= static_cast<double>(is_known(dim) ? dim : kLargeSide);
  return size;
}

/// In multiply-adds.
double work_of(const Node& node, Operands values) {
  // A CPU does about this many in the time that it takes to read and write one element.
  constexpr double kPerElement = 8;
  if (node.op.def().keeps_bytes) return 0;
  const auto input = [&](size_t position) { return values[node.inputs[position]].shape; };
  const auto last = [](const Shape& shape) { return size_of({shape[shape.rank() - 1]}); };
  const double outputs = size_of(values[node.outputs[0]].shape);
  const double passing = kPerElement * std::max(outputs, size_of(input(0)));
  const Op& op = node.op;
  double terms = 0;
  if (op.as<ops::Conv2d>() != nullptr || op.as<ops::ConvTranspose2d>() != nullptr) {
    terms = size_of(sub_dims(input(1), 1, 4));
  } else if (op.as<ops::Linear>() != nullptr || op.as<ops::MatMul>() != nullptr) {
    terms = last(input(0));
  } else if (op.as<ops::Attention>() != nullptr) {
    terms = 2 * size_of({input(2)[input(2).rank() - 2]});
  }
  return passing + outputs * terms;
}

class Partitioner {
 public:
  Partitioner(const Method& method, std::span<const Node* const> nodes,
              std::span<const Candidate> candidates)
      : method_(method),
        nodes_(nodes),
        candidates_(candidates),
        reads_(method.count_reads()),
        owners_(method.nodes.size()),
        readers_(method.values.size()),
        waits_(method.nodes.size()) {
    result_.reasons.resize(method.nodes.size());
    std::vector<bool> computed(method.values.size());
    for (const Node* node : nodes) {
      for (const ValueId input : node->inputs) {
        if (!computed[input]) continue;
        readers_[input].push_back(index_of(node));
        ++waits_[index_of(node)];
      }
      for (const ValueId output : node->outputs) computed[output] = true;
      offer(node);
    }
  }

  Partition run(bool weighs_transfers) && {
    // Each round moves nodes down the list of candidates, so this ends.
    do {
      gather_regions();
    } while (weighs_transfers && pass_on_small_regions());
    return std::move(result_);
  }

 private:
  using Ready = std::priority_queue<size_t, std::vector<size_t>, std::greater<>>;

  size_t index_of(const Node* node) const { return node - method_.nodes.data(); }
  size_t cpu() const { return candidates_.size(); }

  /// Moves a node on from its present owner to the first that takes it.
  void offer(const Node* node) {
    for (size_t& owner = owners_[index_of(node)]; owner != cpu(); ++owner) {
      const auto& [backend, started] = candidates_[owner];
      const Status verdict =
          started ? backend->supports(GraphAccess::view(*node), method_.values) : started;
      if (verdict) return;
      add_reason(result_.reasons[index_of(node)], *backend, verdict.message());
    }
  }

  /// Owners take turns, each running all that it can. The preferred ones go last, when most is
  /// ready for them. A region follows all that it depends on, so there is no cycle.
  void gather_regions() {
    result_.parts.clear();
    std::vector<int> waits = waits_;
    std::vector<Ready> ready(cpu() + 1);
    for (const Node* node : nodes_) {
      if (waits[index_of(node)] == 0) ready[owners_[index_of(node)]].push(index_of(node));
    }
    for (size_t left = nodes_.size(), owner = cpu(); left > 0;
         owner = owner == 0 ? cpu() : owner - 1) {
      std::vector<const Node*> taken = take_turn(owner, ready, waits);
      if (taken.empty()) continue;
      left -= taken.size();
      result_.parts.push_back({owner == cpu() ? nullptr : candidates_[owner].backend,
                               Region::around(std::move(taken), method_, reads_)});
    }
  }

  std::vector<const Node*> take_turn(size_t owner, std::vector<Ready>& ready,
                                     std::vector<int>& waits) const {
    std::vector<const Node*> taken;
    while (!ready[owner].empty()) {
      taken.push_back(&method_.nodes[ready[owner].top()]);
      ready[owner].pop();
      for (const ValueId output : taken.back()->outputs) {
        for (const size_t reader : readers_[output]) {
          if (--waits[reader] == 0) ready[owners_[reader]].push(reader);
        }
      }
    }
    return taken;
  }

  bool pass_on_small_regions() {
    // A whole method has no neighbours to stay with, and the caller asked for this backend.
    if (result_.parts.size() == 1) return false;
    bool changed = false;
    for (const auto& [backend, region] : result_.parts) {
      if (backend == nullptr) continue;
      const Status worth = check_worth(*backend, region, method_.values);
      if (worth) continue;
      changed = true;
      for (const Node* node : region.nodes) {
        add_reason(result_.reasons[index_of(node)], *backend, worth.message());
        ++owners_[index_of(node)];
        offer(node);
      }
    }
    return changed;
  }

  const Method& method_;
  std::span<const Node* const> nodes_;
  std::span<const Candidate> candidates_;
  std::vector<int> reads_;
  /// By node: a position among the candidates, or `cpu()`.
  std::vector<size_t> owners_;
  /// By value: the nodes that wait for it.
  std::vector<std::vector<size_t>> readers_;
  /// By node: how many of its inputs other nodes compute.
  std::vector<int> waits_;
  Partition result_;
};

}  // namespace

Partition partition(const Method& method, std::span<const Node* const> nodes,
                    std::span<const Candidate> candidates, bool weighs_transfers) {
  return Partitioner(method, nodes, candidates).run(weighs_transfers);
}

Status check_worth(const Backend& backend, const Region& region, Operands values) {
  double work = 0;
  for (const Node* node : region.nodes) work += work_of(*node, values);
  double bytes = 0;
  for (const auto* edge : {&region.inputs, &region.outputs}) {
    for (const ValueId id : *edge) {
      bytes += size_of(values[id].shape) * static_cast<double>(element_size(values[id].dtype));
    }
  }
  if (work >= backend.transfer_cost(bytes)) return {};
  return unsupported("its region is too small to repay the transfers");
}

void add_reason(std::string& reasons, const Backend& backend, std::string_view cause) {
  reasons += join_text(reasons.empty() ? "" : "; ", backend.name(), ": ", cause);
}

}  // namespace lutra
