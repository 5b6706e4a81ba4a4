#include "compiler/optimize.h"

#include "compiler/passes/attach_images.h"
#include "compiler/passes/attach_state.h"
#include "compiler/passes/bound_warps.h"
#include "compiler/passes/fuse_images.h"
#include "compiler/passes/layout.h"
#include "compiler/passes/merge_duplicates.h"
#include "compiler/passes/merge_siblings.h"
#include "compiler/passes/narrow_rows.h"
#include "compiler/passes/unflatten.h"
#include "compiler/quantize/calibrate.h"
#include "compiler/quantize/compress_weights.h"
#include "compiler/quantize/dynamic_layers.h"
#include "compiler/quantize/fold_pairs.h"
#include "compiler/rewrite/rewriter.h"

namespace lutra::compiler {

namespace {

rewrite::Rules simplifying_rules() {
  using namespace rewrite;
  Rules rules;
  // Arithmetic comes last, as it would respell the last step of a larger pattern.
  for (const auto family : {norm_rules, activation_rules, attention_rules, layer_rules, shape_rules,
                            arithmetic_rules}) {
    std::ranges::move(family(), std::back_inserter(rules));
  }
  return rules;
}

void settle(const rewrite::Rules& rules, Graph& graph) {
  // Rules and layout each open the way for the other. Real models settle in three rounds.
  constexpr int kMaxRounds = 8;
  graph = merge_duplicates(graph);
  apply_rules(rules, graph);
  for (int round = 0; round < kMaxRounds; ++round) {
    graph = merge_duplicates(sink_transposes(graph));
    if (!apply_rules(rules, graph)) break;
  }
}

Graph quantize(Graph graph, const Options& options) {
  const auto finish = [&](Graph quantized, WeightFormat weights) {
    // Integer siblings stay apart, so that each keeps its own scale.
    if (options.optimizes) quantized = merge_siblings(std::move(quantized));
    return compress_weights(std::move(quantized), weights);
  };
  const bool fits_ranges = options.calibration && !options.calibration->checks_only_halves;
  if (options.optimizes && !fits_ranges) graph = fold_quantize_pairs(graph);
  if (options.calibration) return calibrate(std::move(graph), options, finish);
  if (const bool is_int4 = options.weights == WeightFormat::kInt4;
      is_int4 || options.dynamic_int8) {
    graph = use_dynamic_int8(graph, is_int4 ? WeightForm::kNibbles : WeightForm::kBytes);
  } else if (options.is_dynamic_range && options.optimizes) {
    graph = use_dynamic_int8(graph, std::nullopt);
  }
  return finish(std::move(graph), options.weights);
}

}  // namespace

Graph optimize(Graph graph) {
  const rewrite::Rules rules = simplifying_rules();
  rewrite::apply_rules({rewrite::lerp_rule()}, graph);
  graph = fuse_images(graph);
  settle(rules, graph);
  if (std::optional<Graph> unflattened = unflatten_pixels(graph)) {
    graph = *std::move(unflattened);
    settle(rules, graph);
  }
  graph = bound_warps(narrow_rows(std::move(graph)));
  apply_rules(rewrite::quantization_rules(), graph);
  return graph;
}

Graph complete(Graph imported, const Options& options) {
  // Letting go of the imported graph frees each weight once a pass has replaced it.
  Graph graph = attach_images(expose_state(std::exchange(imported, {}), options), options);
  if (options.optimizes) graph = optimize(std::move(graph));
  return attach_state(quantize(std::move(graph), options), options);
}

}  // namespace lutra::compiler
