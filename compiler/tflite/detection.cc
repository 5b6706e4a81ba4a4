// Non-max suppression, alone and as the end of an SSD. Every result has a fixed size, with zeros
// after the boxes that were found, so no count ever calls for a new plan.
#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "compiler/tflite/node.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/search.h"

namespace lutra::compiler::tflite {

namespace {

/// What `non_max_suppression` finds.
struct Kept {
  Builder& graph;
  /// int64 rows of (image, class, box), and how many of them are real.
  ValueId rows;
  ValueId count;

  ValueId column(int64_t which) const { return pick(graph, rows, 1, which); }
  /// `values` where their row is real, and `otherwise` elsewhere.
  ValueId masked(ValueId values, double otherwise = 0) const {
    const Formula is_real = Formula(positions_along(graph, values, 0)) < Formula(count);
    return select(is_real, Formula(values), otherwise).build(graph);
  }
};

/// `boxes` are [1, B, 4], and `scores` [1, C, B]. The limits are vectors of one element.
Kept suppress(Builder& graph, ValueId boxes, ValueId scores, std::array<ValueId, 3> limits) {
  const ValueId rows =
      graph.add(ops::NonMaxSuppression{}, {boxes, scores, limits[0], limits[1], limits[2]});
  return {graph, rows, rows + 1};
}

/// Extends the first axis with zeros, to `length` [1].
ValueId padded_to(Builder& graph, ValueId x, ValueId length) {
  const Formula lacking = Formula(length) - Formula(sizes_of(graph, x, {0}));
  return graph.add(ops::Pad{{0}}, {x, join(graph, {graph.integers({0}), lacking.build(graph)})});
}

/// (boxes [B, 4], scores [B], most, overlap, least score). The soft form also takes a sigma, and
/// gives the scores.
template <bool kIsSoft>
Lowered non_max_suppression(const Node& node) {
  Builder& graph = node.graph();
  if (kIsSoft && constant_truth(graph, node.input(5)) != false)
    refuse("a sigma other than 0 is not supported");
  const ValueId scores = node.input(1);
  const ValueId most = as_vector(graph, node.indices(2));
  const ValueId boxes = graph.unsqueeze(node.input(0), {0});
  const Kept kept =
      suppress(graph, boxes, graph.unsqueeze(scores, {0, 1}),
               {most, as_vector(graph, node.input(3)), as_vector(graph, node.input(4))});
  const ValueId chosen = padded_to(graph, kept.column(2), most);
  const ValueId count = as_scalar(graph, kept.count);
  if (!kIsSoft) return {chosen, count};
  return {chosen,
          padded_to(graph, kept.masked(graph.add(ops::Gather{}, {scores, kept.column(2)})), most),
          count};
}

/// (encoded boxes [1, B, 4 or more], scores [1, B, C], anchors [B, 4]) -> boxes, classes, scores
/// and their count.
class SsdHead {
 public:
  explicit SsdHead(const Node& node)
      : node_(node), graph_(node.graph()), bytes_(node.custom_options()) {
    std::vector<uint8_t> visited;
    if (!flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) ||
        !flexbuffers::GetRoot(bytes_).IsMap())
      refuse("its options are damaged");
  }

  Lowered lower() const {
    const ValueId given = node_.input(1);
    or_refuse(expect_shape("scores", graph_.operand(given), {1, kUnknown, kUnknown}));
    const int64_t classes = count("num_classes");
    const int64_t columns = graph_.shape(given)[2];
    or_refuse(expect_between("the number of scores for each box", columns, classes, classes + 1));
    // The first column may be the background's.
    const ValueId scores = slice(graph_, given, 2, columns - classes, columns);
    const ValueId boxes = decode_boxes();
    const int64_t most = count("max_detections");
    const int64_t labels = count("max_classes_per_detection");
    const Found found = option("use_regular_nms", 0) != 0
                            ? by_class(boxes, scores, most)
                            : by_best_class(boxes, scores, most, std::min(labels, classes), labels);
    const auto output = [&](ValueId rows) {
      return graph_.unsqueeze(
          padded_to(graph_, graph_.cast(rows, DType::kFloat32), graph_.integers({most * labels})),
          {0});
    };
    Lowered outputs(output(found.boxes), output(found.classes), output(found.scores));
    outputs.push_back(found.count);
    return outputs;
  }

 private:
  struct Found {
    ValueId boxes;
    ValueId classes;
    ValueId scores;
    ValueId count;
  };

  double option(const char* name, std::optional<double> usual = {}) const {
    const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[name];
    if (value.IsNumeric() || value.IsBool()) return value.AsDouble();
    if (!usual) refuse("its option '", name, "' is missing");
    return *usual;
  }

  float real(const char* name) const {
    const double value = option(name);
    if (!std::islessequal(std::fabs(value), 1e30)) refuse("its option '", name, "' is ", value);
    return static_cast<float>(value);
  }

  int64_t count(const char* name, std::optional<double> usual = {}) const {
    constexpr double kMost = 1 << 16;
    const double value = option(name, usual);
    if (!std::isgreaterequal(value, 1) || value > kMost)
      refuse("its option '", name, "' is ", value);
    return static_cast<int64_t>(value);
  }

  /// From (y, x, height, width) against the anchors, to [1, B, 4] of (top, left, bottom, right).
  ValueId decode_boxes() const {
    const ValueId encoded = node_.input(0);
    const ValueId anchors = node_.input(2);
    or_refuse(expect_rank("boxes", graph_.operand(encoded), 3));
    or_refuse(expect_shape("anchors", graph_.operand(anchors), {graph_.shape(encoded)[1], 4}));
    // Each coordinate gets a row of its own, which fills the vectors.
    const ValueId steps = graph_.transpose(encoded, {0, 2, 1});
    const ValueId priors = graph_.transpose(anchors, {1, 0});
    const auto step = [&](int64_t first, const char* down, const char* across) {
      const Formula pair(slice(graph_, steps, 1, first, first + 2));
      return pair / Formula(graph_.unsqueeze(graph_.floats({real(down), real(across)}), {1}));
    };
    const Formula size(slice(graph_, priors, 0, 2, 4));
    const Formula move = step(0, "y_scale", "x_scale");
    const Formula centre = move * size + Formula(slice(graph_, priors, 0, 0, 2));
    const Formula half = exp(step(2, "h_scale", "w_scale")) * size * 0.5;
    return graph_.transpose(node_.build({ops::Concat{1}, {centre - half, centre + half}}),
                            {0, 2, 1});
  }

  Kept suppress_up_to(int64_t most, ValueId boxes, ValueId scores) const {
    // A score that equals the threshold passes, and no denormal can tell the two apart.
    const float threshold = real("nms_score_threshold");
    const float below = std::min(std::nextafter(threshold, -INFINITY),
                                 threshold - std::numeric_limits<float>::min());
    return suppress(graph_, boxes, graph_.transpose(scores, {0, 2, 1}),
                    {graph_.integers({most}), graph_.floats({real("nms_iou_threshold")}),
                     graph_.floats({below})});
  }

  ValueId rows_of(ValueId x, ValueId indices) const {
    return graph_.add(ops::Gather{}, {graph_.squeeze(x, {0}), indices});
  }

  /// Boxes compete by their best score. Each that is kept has `room` rows, for its best `labels`.
  Found by_best_class(ValueId boxes, ValueId scores, int64_t most, int64_t labels,
                      int64_t room) const {
    const Kept kept = suppress_up_to(most, boxes, graph_.add(ops::ReduceMax{{{2}}}, {scores}));
    const ValueId best =
        graph_.add(ops::TopK{1}, {rows_of(scores, kept.column(2)), graph_.integers({labels})});
    const ValueId repeated = graph_.add(
        ops::Expand{},
        {graph_.unsqueeze(rows_of(boxes, kept.column(2)), {1}), graph_.integers({labels, 1})});
    const auto rows = [&](ValueId x) {
      return merge_axes(
          graph_, graph_.add(ops::Pad{{1}}, {kept.masked(x), graph_.integers({0, room - labels})}),
          {0, 2});
    };
    return {rows(repeated), rows(best + 1), rows(best), kept.count};
  }

  /// Boxes compete within each class, and then the best of all classes remain.
  Found by_class(ValueId boxes, ValueId scores, int64_t most) const {
    const Kept each = suppress_up_to(count("detections_per_class", 100), boxes, scores);
    const ValueId own =
        graph_.add(ops::GatherNd{}, {graph_.transpose(scores, {0, 2, 1}), each.rows});
    const Formula limit(graph_.integers({most}));
    const ValueId best =
        graph_.add(ops::TopK{}, {each.masked(own, -HUGE_VAL),
                                 node_.build(min(limit, Formula(sizes_of(graph_, own, {0}))))});
    const Kept all{graph_, graph_.add(ops::Gather{}, {each.rows, best + 1}),
                   node_.build(min(limit, Formula(each.count)))};
    return {all.masked(rows_of(boxes, all.column(2))), all.masked(all.column(1)), all.masked(best),
            all.count};
  }

  const Node& node_;
  Builder& graph_;
  std::vector<uint8_t> bytes_;
};

}  // namespace

Lowerings detection_lowerings() {
  return {
      {"NON_MAX_SUPPRESSION_V4", non_max_suppression<false>},
      {"NON_MAX_SUPPRESSION_V5", non_max_suppression<true>, "A sigma of 0."},
      {"TFLite_Detection_PostProcess", [](const Node& node) { return SsdHead(node).lower(); }},
  };
}

}  // namespace lutra::compiler::tflite
