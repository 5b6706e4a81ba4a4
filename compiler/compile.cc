#include "compiler/compile.h"

#include "compiler/emit/writer.h"
#include "compiler/ir/error.h"
#include "compiler/onnx/importer.h"
#include "compiler/passes/attach_images.h"
#include "compiler/passes/fuse_images.h"
#include "compiler/passes/layout.h"
#include "compiler/passes/merge_duplicates.h"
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

std::vector<std::string> method_names(std::span<const Source> sources) {
  std::vector<std::string> names;
  for (const Source& source : sources) {
    if (std::ranges::count(names, source.method) > 0) {
      refuse("two methods are named '", source.method, "'; name each as METHOD=MODEL");
    }
    names.push_back(source.method);
  }
  return names;
}

}  // namespace

Graph optimize(Graph graph) {
  // Rules and layout each open the way for the other. Real models settle in three rounds.
  constexpr int kMaxRounds = 8;
  const rewrite::Rules rules = simplifying_rules();
  graph = merge_duplicates(fuse_images(graph));
  apply_rules(rules, graph);
  for (int round = 0; round < kMaxRounds; ++round) {
    graph = merge_duplicates(sink_transposes(graph));
    if (!apply_rules(rules, graph)) break;
  }
  apply_rules(rewrite::quantization_rules(), graph);
  return graph;
}

Compiled compile_onnx(std::span<const Source> sources, const Options& options,
                      WeightFile* weights) {
  const std::vector<std::string> methods = method_names(sources);
  Compiled compiled;
  std::vector<Graph> graphs;
  Metadata metadata(options.metadata.begin(), options.metadata.end());
  for (const Source& source : sources) {
    refusing_at(source.path.string(), [&] {
      const Options own = options_for(source.method, methods, options);
      ImportedModel model = import_onnx(source.path, source.method, own);
      Graph graph = attach_images(std::exchange(model.graph, {}), own);
      graphs.push_back(options.optimizes ? optimize(std::move(graph)) : std::move(graph));
      compiled.reports.push_back({model.node_count, graphs.back().tally});
      for (const auto& [key, value] : model.metadata) {
        metadata.emplace(sources.size() > 1 ? join_text(source.method, ".", key) : key, value);
      }
    });
  }
  compiled.program = write_program(graphs, metadata, weights);
  return compiled;
}

}  // namespace lutra::compiler
