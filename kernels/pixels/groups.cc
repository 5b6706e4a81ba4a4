// Finds where runs of per-pixel work end: at a drawing, or where a picture that was read goes on to
// other work.
#include <ranges>

#include "kernels/families.h"
#include "kernels/pixels/tracer.h"
#include "runtime/ops/image.h"

namespace lutra::kernels {

namespace {

/// What one sweep learns of a method. Each vector is by value.
class PixelFlow {
 public:
  explicit PixelFlow(const FusionRequest& request)
      : makers(request.values.size()),
        row_axes(request.values.size(), kNoAxis),
        other_reads(request.method.count_reads()),
        values_(request.values),
        is_cheap_(values_.size()) {
    for (const Node* node : request.nodes) follow(*node);
    // A picture is read again wherever it is needed. Any other value that is stored anyway is
    // loaded.
    for (ValueId value = 0; value < makers.size(); ++value) {
      if (other_reads[value] > 0) keep_stored(value);
    }
  }

  void keep_stored(ValueId value) {
    if (makers[value] != nullptr && !is_any<ops::ReadImage>(makers[value]->op))
      makers[value] = nullptr;
  }

  /// The nodes that a run may take in.
  std::vector<const Node*> makers;
  /// For a value that follows pixel by pixel from an image: the axis of its rows.
  std::vector<int> row_axes;
  /// The reads by nodes that no run takes in, and by the caller.
  std::vector<int> other_reads;

 private:
  void follow(const Node& node) {
    const ValueId value = node.outputs[0];
    const Shape& shape = values_[value].shape;
    const std::vector<Operand> inputs = select_values(values_, node.inputs);
    const auto is_empty = [](const Operand& each) { return contains(each.shape, 0); };
    if (contains(shape, 0) || std::ranges::any_of(inputs, is_empty)) return;
    if (starts_pixels(node, values_)) {
      makers[value] = &node;
      is_cheap_[value] = true;
      if (is_any<ops::ReadImage>(node.op)) row_axes[value] = kHeight;
      return;
    }
    const TileRule rule = node.op.tile_rule(inputs, shape);
    if (!keeps_pixels(node, rule)) return;
    for (size_t position = 0; position < inputs.size(); ++position) {
      const ValueId input = node.inputs[position];
      if (is_cheap_[input]) is_cheap_[value] = true;
      if (row_axes[input] == kNoAxis) continue;
      const int rows = rule.result_axis(position, row_axes[input]);
      if (rule.allows(rows)) row_axes[value] = rows;
    }
    // Wide work after a layer is best left to that layer's epilogue.
    constexpr int64_t kNarrow = 4;
    int64_t pixels = 1;
    for (int axis = 0; axis + 1 < shape.rank(); ++axis)
      pixels = std::max(pixels, shape[axis] * shape[axis + 1]);
    if (!is_cheap_[value] && shape.element_count() > kNarrow * pixels) return;
    if (values_[value].dtype != DType::kImage) makers[value] = &node;
    for (const ValueId input : node.inputs) --other_reads[input];
  }

  Operands values_;
  /// Whether a value follows pixel by pixel from an image or an enlargement.
  std::vector<bool> is_cheap_;
};

[[maybe_unused]] Result<PixelGroups> find_groups(const FusionRequest& request) {
  PixelGroups groups;
  const auto is_image = [](const Operand& value) { return value.dtype == DType::kImage; };
  if (std::ranges::none_of(request.values, is_image)) return groups;
  PixelFlow flow(request);
  std::vector<bool> is_needed(request.values.size());
  for (ValueId value = 0; value < is_needed.size(); ++value)
    is_needed[value] = flow.other_reads[value] > 0;
  for (const Node* node : request.nodes | std::views::reverse) {
    if (std::ranges::none_of(node->outputs, [&](ValueId value) { return is_needed[value]; }))
      continue;
    const int rows = is_any<ops::WriteImage>(node->op) ? 0 : flow.row_axes[node->outputs[0]];
    const auto group =
        rows != kNoAxis ? trace_pixels(request, flow.makers, *node, {rows, rows + 1}) : nullptr;
    if (group) groups.push_back(group);
    for (const ValueId input : group ? group->node.inputs : node->inputs) {
      is_needed[input] = true;
      flow.keep_stored(input);
    }
  }
  return groups;
}

}  // namespace

void add_pixel_fusion(KernelRegistry& registry) {
  if constexpr (kFusesPixels) registry.pixel_fuser = find_groups;
}

}  // namespace lutra::kernels
