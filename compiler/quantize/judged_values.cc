#include "compiler/quantize/judged_values.h"

#include <cmath>
#include <set>

#include "compiler/quantize/quant_params.h"
#include "compiler/quantize/units.h"
#include "runtime/ops/image.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/search.h"

namespace lutra::compiler::int8 {

namespace {

class JudgedValueFinder {
 public:
  explicit JudgedValueFinder(const Method& method)
      : method_(method),
        is_signal_(find_signals(method)),
        is_in_block_(find_nodes_in_blocks(method)),
        makers_(method.values.size()),
        is_decided_(method.values.size()) {
    for (const Node& node : method.nodes) {
      const bool follows_decision =
          !node.op.def().has_weight &&
          std::ranges::any_of(node.inputs, [&](ValueId id) { return is_decided_[id]; });
      // Converting an input decides nothing.
      const bool converts_input = makers_[node.inputs[0]] == nullptr && node.inputs.size() == 1;
      const bool decides =
          std::ranges::any_of(node.outputs, [&](ValueId id) { return !is_float(id); });
      for (const ValueId output : node.outputs) {
        makers_[output] = &node;
        is_decided_[output] =
            is_signal_[output] && !converts_input && (decides || follows_decision);
      }
    }
  }

  std::vector<JudgedValue> run() const {
    std::vector<JudgedValue> found;
    std::set<ValueId> seen;
    for (size_t position = 0; position < method_.outputs.size(); ++position) {
      const auto& [name, output] = method_.outputs[position];
      for (std::vector<JudgedValue> pending{{name, position, output}}; !pending.empty();) {
        JudgedValue judged = std::move(pending.back());
        pending.pop_back();
        const ValueId value = judged.value;
        if (!is_signal_[value] || makers_[value] == nullptr || !seen.insert(value).second) continue;
        const Node& source = behind_moves(value);
        if (is_any<ops::Softmax>(source.op)) {
          pending.push_back(before(source, judged, source.inputs[0]));
        } else if (is_decided_[value] || !is_float(value) ||
                   is_in_block_[method_.index_of(*makers_[value])]) {
          for (const ValueId input : makers_[value]->inputs)
            pending.push_back(before(*makers_[value], judged, input));
        } else {
          judged.comes_from_layer = source.op.def().has_weight;
          found.push_back(std::move(judged));
        }
      }
    }
    return found;
  }

 private:
  bool is_float(ValueId value) const { return method_.values[value].dtype == DType::kFloat32; }

  const Node& behind_moves(ValueId value) const {
    const Node* node = makers_[value];
    while (only_rearranges(node->op) && makers_[node->inputs[0]] != nullptr)
      node = makers_[node->inputs[0]];
    return *node;
  }

  static JudgedValue before(const Node& reader, JudgedValue judged, ValueId input) {
    judged.value = input;
    judged.holds_classes = is_any<ops::Softmax, ops::TopK>(reader.op);
    if (const auto* drawing = reader.op.as<ops::WriteImage>()) {
      judged.white = 1 / std::fabs(std::ranges::max(drawing->normalization.deviation));
    }
    return judged;
  }

  const Method& method_;
  std::vector<bool> is_signal_;
  /// By node. A run may skip or repeat these, so what enters their block is judged instead.
  std::vector<bool> is_in_block_;
  std::vector<const Node*> makers_;
  /// By value: whether a decision since the last layer has shaped it.
  std::vector<bool> is_decided_;
};

Interval extremes_of(std::span<const Floats> examples) {
  Interval whole;
  for (const Floats& example : examples) {
    for (const float x : example.elements)
      whole = {std::min(whole.low, x), std::max(whole.high, x)};
  }
  return whole;
}

/// Models give pictures from 0 to 1, from -1 to 1 or from 0 to 255, and overshoot those a little.
double guess_white(Interval range) {
  if (range.high > 64 && range.high < 512 && range.low > -256) return 255;
  if (range.high > 0.25 && range.high < 1.5 && range.low > -1.5) return range.low < -0.5 ? 2 : 1;
  return range.width() > 0 ? range.width() : 1;
}

/// Whether nearly all of a picture is close to 0 or to 1.
bool is_two_toned(std::span<const Floats> examples) {
  double count = 0;
  double grey = 0;
  for (const Floats& example : examples) {
    count += static_cast<double>(example.elements.size());
    grey += static_cast<double>(
        std::ranges::count_if(example.elements, [](float x) { return x > 0.1 && x < 0.9; }));
  }
  return grey < 0.2 * count;
}

/// Whether a vector changes from sample to sample about as much as from element to element. Logits
/// do, and a face's landmarks do not.
bool varies_by_sample(std::span<const Floats> examples) {
  double within = 0;
  double across = 0;
  for (size_t index = 1; index < examples.size(); ++index) {
    const std::vector<float>& a = examples[index - 1].elements;
    const std::vector<float>& b = examples[index].elements;
    for (size_t at = 0; at < std::min(a.size(), b.size()); ++at) {
      within += std::pow(double{a[at]} - a[(at + 1) % a.size()], 2);
      across += std::pow(double{a[at]} - b[at], 2);
    }
  }
  return 4 * across >= within;
}

/// Finds the columns of a list that one scale with the others would flatten.
void find_small_columns(std::span<const Floats> examples, Yardstick& yardstick) {
  constexpr float kLeastRatio = 32;
  constexpr float kLeastSignal = 0.05F;
  const Shape& shape = examples[0].shape;
  if (shape.rank() < 2 || shape.rank() > 3) return;
  const int last = shape.rank() - 1;
  const int axis = shape[last - 1] > 1 && shape[last - 1] < shape[last] ? last - 1 : last;
  std::vector<float> largest(shape[axis]);
  for (const auto& [own_shape, elements] : examples) {
    if (own_shape[axis] != shape[axis]) return;
    const size_t step = axis == last ? 1 : own_shape[last];
    for (size_t at = 0; at < elements.size(); ++at) {
      float& column = largest[at / step % largest.size()];
      column = std::max(column, std::fabs(elements[at]));
    }
  }
  if (largest.empty()) return;
  const float limit = std::ranges::max(largest) / kLeastRatio;
  if (std::ranges::none_of(largest, [&](float x) { return x < limit && x > kLeastSignal; })) return;
  yardstick.column_axis = axis;
  yardstick.is_small_column = map_list(largest, [&](float x) { return x < limit; });
}

/// The axis of a picture's channels. A tensor with no such axis is one channel.
std::optional<int> channel_axis_of(const Shape& shape) {
  if (shape.rank() < 3) return std::nullopt;
  const int first = shape.rank() - 3;
  return shape[first] <= shape[first + 2] ? first : first + 2;
}

/// Whether one channel holds probabilities, or logits.
bool looks_like_a_mask(std::span<const Floats> examples, Interval range) {
  const bool is_probability =
      range.low >= 0 && range.high <= 1 && range.high > 0.9 && is_two_toned(examples);
  return is_probability || (range.low < -3 && range.high > 1 && range.high < 64);
}

/// Nothing, unless the value has the shape of a picture or a mask.
std::optional<OutputKind> guess_image_kind(const JudgedValue& value,
                                           std::span<const Floats> examples, Interval range) {
  constexpr int64_t kLeastSide = 16;
  constexpr int64_t kMostClasses = 200;
  const Shape& shape = examples[0].shape;
  const std::optional<int> axis = channel_axis_of(shape);
  if (!axis || shape.rank() != 4) return std::nullopt;
  const int64_t channels = shape[*axis];
  if (std::min(shape[2], shape[4 - *axis]) < kLeastSide || channels > kMostClasses)
    return std::nullopt;
  const bool is_picture = channels == 1 ? !looks_like_a_mask(examples, range)
                                        : (channels == 3 || channels == 4) && !value.holds_classes;
  return is_picture ? OutputKind::kPicture : OutputKind::kMask;
}

OutputKind guess_kind(const JudgedValue& value, std::span<const Floats> examples, Interval range) {
  constexpr int64_t kLeastEmbedding = 64;
  const Shape& shape = examples[0].shape;
  if (value.white) return OutputKind::kPicture;
  if (const std::optional<OutputKind> kind = guess_image_kind(value, examples, range)) return *kind;
  const bool is_vector =
      shape.rank() >= 2 && shape[1] > 1 && shape.element_count() == shape[0] * shape[1];
  if (is_vector &&
      (value.holds_classes || (value.comes_from_layer && varies_by_sample(examples)))) {
    return OutputKind::kLogits;
  }
  const bool has_features =
      is_vector ? shape[1] >= kLeastEmbedding
                : shape.rank() == 3 && shape[2] >= kLeastEmbedding && shape[2] % 32 == 0;
  return has_features && !value.comes_from_layer && varies_by_sample(examples)
             ? OutputKind::kEmbedding
             : OutputKind::kValues;
}

}  // namespace

std::vector<JudgedValue> find_judged_values(const Method& method) {
  return JudgedValueFinder(method).run();
}

Floats::Floats(const Tensor& tensor) : shape(tensor.shape) {
  const std::span given = elements_of<float>(tensor);
  elements.assign(given.begin(), given.end());
}

Yardstick choose_yardstick(const JudgedValue& value, std::span<const Floats> examples,
                           std::optional<Measure> chosen) {
  const Interval range = extremes_of(examples);
  Yardstick yardstick{guess_kind(value, examples, range), value.white.value_or(guess_white(range))};
  // Among many classes or features, some are always small.
  constexpr int64_t kMostMixedNumbers = 32;
  const bool may_be_mixed = yardstick.kind == OutputKind::kValues ||
                            examples[0].shape.element_count() <= kMostMixedNumbers;
  if (chosen ? chosen == Measure::kError && may_be_mixed : may_be_mixed)
    find_small_columns(examples, yardstick);
  if (!yardstick.is_small_column.empty()) yardstick.kind = OutputKind::kValues;
  if (chosen) {
    const OutputKind by_error =
        yardstick.kind == OutputKind::kLogits ? OutputKind::kLogits : OutputKind::kValues;
    const OutputKind kinds[] = {by_error, OutputKind::kPicture, OutputKind::kMask,
                                OutputKind::kEmbedding};
    yardstick.kind = kinds[static_cast<int>(*chosen)];
  }
  const std::optional<int> axis = channel_axis_of(examples[0].shape);
  if (axis && examples[0].shape[*axis] > 1) yardstick.class_axis = axis;
  yardstick.threshold = range.low < 0 ? 0 : static_cast<float>(yardstick.white / 2);
  return yardstick;
}

}  // namespace lutra::compiler::int8
