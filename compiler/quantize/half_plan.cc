#include "compiler/quantize/half_plan.h"

#include <cmath>
#include <set>

#include "compiler/quantize/bisect.h"
#include "compiler/quantize/fitting.h"
#include "runtime/core/float16.h"
#include "runtime/kernel/expansion.h"
#include "runtime/kernel/weight_store.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"
#include "runtime/plan/precision.h"

namespace lutra::compiler::int8 {

namespace {

/// Unseen inputs may be larger than the samples.
constexpr float kLargestSafe = Float16::kLargest / 4;

/// The bits that a node's inputs lose beyond those of halves.
int extra_bits(const Method& method, const Node& node) {
  if (!node.op.def().has_weight) return is_any<ops::MatMul, ops::Attention>(node.op) ? 2 : 0;
  const Shape& weight = method.values[node.inputs[1]].shape;
  const auto* conv = node.op.as<ops::Conv2d>();
  if (conv != nullptr && conv->groups == 1 && weight[kHeight] >= 3 &&
      conv->sliding.stride == Pair{1, 1}) {
    return 4;  // Winograd's transforms magnify errors.
  }
  return size_of(weight) / size_of({weight[0]}) > 32 ? 3 : 1;
}

/// Gives the largest magnitude.
float round_to_halves(std::span<float> numbers, int extra_bits) {
  const uint32_t unit = uint32_t{1} << (13 + extra_bits);
  float largest = 0;
  for (float& number : numbers) {
    if (!std::isfinite(number)) continue;
    largest = std::max(largest, std::fabs(number));
    number = std::fabs(number) < Float16::kSmallestNormal
                 ? Float16::from(number).to_float()
                 : std::bit_cast<float>((std::bit_cast<uint32_t>(number) + unit / 2) & -unit);
  }
  return largest;
}

class HalfPlanner {
 public:
  HalfPlanner(const Graph& graph, const Calibration& calibration)
      : method_(graph.method), calibration_(calibration) {
    // A runtime sees compressed weights as constants.
    Method running = method_;
    const Expansion weights =
        or_refuse(expand_weights(running, builtin_kernels(), LayerWeights::kKeepCompressed));
    const std::vector<Sensitivity> sensitivity = running.find_sensitivity();
    const std::vector<bool> is_signal = find_signals(method_);
    const std::vector<bool> is_in_block = find_nodes_in_blocks(method_);
    for (Node& node : method_.nodes) {
      node.sensitivity = sensitivity[node.outputs[0]];
      is_able_.push_back(is_signal[node.outputs[0]] && !is_in_block[is_able_.size()] &&
                         !is_kept_in_float(node, calibration.keep_float) &&
                         have_range_of_halves(select_values(running.values, node.inputs)));
    }
    candidates_ = choose_half_nodes(method_, is_able_);
    std::vector<Tap> taps;
    for (const Node& node : method_.nodes) {
      if (candidates_[method_.index_of(node)]) add_taps(node, is_signal, taps);
    }
    if (!taps.empty()) program_.emplace(graph, taps);
  }

  HalfPlan run(const Graph& graph, const Standard& standard, const Evaluator& judge,
               const Samples& probes) {
    if (!program_) return {candidates_};
    std::vector<bool> chosen = candidates_;
    Verdict verdict = simulate(judge, chosen);
    for (size_t index = 0; index < probes.count; ++index)
      program_->run(probes.read(index), rounding(chosen));
    if (!too_large_.empty()) {
      for (const size_t node : too_large_) is_able_[node] = false;
      chosen = choose_half_nodes(method_, is_able_);
      verdict = simulate(judge, chosen);
    }
    if (!verdict.holds()) {
      const std::vector<size_t> ranked = rank(Evaluator(standard, graph, probes), chosen);
      const auto without_worst = [&](size_t last) {
        std::vector<bool> is_able = is_able_;
        for (const size_t node : std::span(ranked).first(last + 1)) is_able[node] = false;
        return choose_half_nodes(method_, is_able);
      };
      const auto holds = [&](size_t last) { return simulate(judge, without_worst(last)).holds(); };
      if (!ranked.empty())
        chosen = without_worst(first_that_holds(ranked.size(), calibration_, holds));
      verdict = simulate(judge, chosen);
    }
    HalfPlan plan{chosen};
    for (size_t node = 0; node < chosen.size(); ++node) {
      if (candidates_[node] && !chosen[node])
        plan.float32_nodes.push_back(method_.nodes[node].name);
    }
    if (std::ranges::count(chosen, true) > 0) plan.accuracy = std::move(verdict.accuracy);
    return plan;
  }

 private:
  struct Rounding {
    size_t node;
    int extra_bits;
  };

  void add_taps(const Node& node, const std::vector<bool>& is_signal, std::vector<Tap>& taps) {
    const size_t index = method_.index_of(node);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      if (!is_signal[node.inputs[position]] || !follows_precision(method_, node, position))
        continue;
      taps.push_back({node.inputs[position], index});
      roundings_.push_back({index, extra_bits(method_, node)});
    }
    if (method_.values[node.outputs[0]].dtype != DType::kFloat32) return;
    taps.push_back({node.outputs[0]});
    roundings_.push_back({index, 0});
  }

  TappedProgram::Visit rounding(const std::vector<bool>& chosen) {
    return [this, &chosen](size_t tap, const Shape& /*shape*/, std::span<float> numbers) {
      const auto [node, bits] = roundings_[tap];
      if (chosen[node] && round_to_halves(numbers, bits) > kLargestSafe) too_large_.insert(node);
    };
  }

  Verdict simulate(const Evaluator& evaluator, const std::vector<bool>& chosen) {
    return evaluator.judge(program_.value(), rounding(chosen));
  }

  /// The chosen nodes, by the damage that each does alone, worst first.
  std::vector<size_t> rank(const Evaluator& evaluator, const std::vector<bool>& chosen) {
    std::vector<std::pair<double, size_t>> damages;
    for (size_t node = 0; node < chosen.size(); ++node) {
      calibration_.show_progress("checking half precision", node, chosen.size());
      if (!chosen[node]) continue;
      std::vector<bool> alone(chosen.size());
      alone[node] = true;
      damages.emplace_back(-simulate(evaluator, alone).damage, node);
    }
    std::ranges::sort(damages);
    return map_list(damages, &std::pair<double, size_t>::second);
  }

  Method method_;
  const Calibration& calibration_;
  // These two are by node.
  std::vector<bool> is_able_;
  std::vector<bool> candidates_;
  /// By tap.
  std::vector<Rounding> roundings_;
  std::optional<TappedProgram> program_;
  std::set<size_t> too_large_;
};

}  // namespace

HalfPlan plan_halves(const Graph& graph, const Standard& standard, const Evaluator& judge,
                     const Samples& probes, const Calibration& calibration) {
  return HalfPlanner(graph, calibration).run(graph, standard, judge, probes);
}

}  // namespace lutra::compiler::int8
