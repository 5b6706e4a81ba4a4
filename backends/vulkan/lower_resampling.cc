// Resize, pad and adaptive pooling.
#include "backends/claims.h"
#include "backends/vulkan/context.h"
#include "backends/vulkan/tap_table.h"
#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/pad.h"

namespace lutra::vulkan {

namespace {

/// Acts on the middle axes of [outer, rows, cols, inner].
struct Resampling {
  int64_t outer;
  int64_t inner;
  float fill = 0;

  Status launch(const ShaderContext& at, const ShaderTarget& target, Place source,
                const TapTable& rows, const TapTable& cols) const {
    LUTRA_TRY(check_loop(rows.max_taps() * cols.max_taps()));
    at.launch({Shader::kResample,
               outer * rows.outputs() * cols.outputs() * quads_in(inner),
               target,
               inner % 4 == 0,
               {source, rows.upload(at.list), cols.upload(at.list)},
               {},
               kLoadWork * rows.max_taps() * cols.max_taps()},
              ResampleParameters{rows.axis(), cols.axis(), inner, fill});
    return {};
  }
};

Status check_resize(const Op& op, Operands /*inputs*/) {
  return expect(!op.get<ops::Resize>().as_bytes, "it does not round to bytes between its passes");
}

Status lower_resize(const ShaderContext& at) {
  LUTRA_TRY(check_sides(at));
  const auto& resize = at.node.op.get<ops::Resize>();
  const auto table = [&](ImageAxis axis) {
    const Range outputs = at.tile.result.along(axis);
    return TapTable::of(resize.resolve(at.tile.inputs, axis), at.tile.source.along(axis), outputs,
                        outputs, 0);
  };
  return resample_image(at, at.target, table(kHeight), table(kWidth), resize.fill);
}

Status check_adaptive_pool(const Op& op, Operands /*inputs*/) {
  return expect(op.get<ops::AdaptivePool2d>().result == ops::Pooled::kMean,
                "it has only the adaptive mean");
}

Status lower_adaptive_pool(const ShaderContext& at) {
  LUTRA_TRY(check_sides(at));
  const auto table = [&](ImageAxis axis) {
    const int64_t inputs = at.inputs[0].shape[axis];
    const int64_t outputs = at.shape[axis];
    TapTable taps({0, inputs}, {0, outputs}, ceil_div(inputs, outputs) + 1);
    for (int64_t output = 0; output < outputs; ++output) {
      taps.set(output, ops::AdaptivePool2d::share(output, inputs, outputs));
    }
    return taps;
  };
  return resample_image(at, at.target, table(kHeight), table(kWidth));
}

Status check_pad(const Op& /*op*/, Operands inputs) { return expect_constants(inputs, 2, "fill"); }

/// Each pass pads two neighbouring axes. An axis beyond the last has a size of one.
Status lower_pad(const ShaderContext& at) {
  LUTRA_TRY(check_sides(at));
  const auto& pad = at.node.op.get<ops::Pad>();
  Shape shape = at.inputs[0].shape;
  const int rank = shape.rank();
  const auto resolve = [&](int axis) {
    return pad.resolve(at.tile.inputs[0].shape, at.inputs[1], axis);
  };
  const auto only_copies = [&](int axis) {
    const ops::AxisMap along = resolve(axis);
    const Range outputs = at.tile.result.along(axis);
    const int64_t shift = along.kept.begin - along.copied.begin;
    return outputs.clipped_to(along.copied) == outputs &&
           at.tile.source.along(axis) == Range{outputs.begin + shift, outputs.end + shift};
  };
  const auto next_padded = [&](int axis) {
    while (axis < rank && only_copies(axis)) ++axis;
    return axis;
  };
  const auto table = [&](int axis) {
    if (axis >= rank) return TapTable::identity(1);
    const Range outputs = at.tile.result.along(axis);
    shape[axis] = outputs.size();
    TapTable taps(at.tile.source.along(axis), outputs, 1);
    const ops::AxisMap along = resolve(axis);
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      if (const auto source = along.source(output)) taps.set(output, {*source, *source + 1});
    }
    return taps;
  };

  const float fill = at.inputs.size() > 2 ? number_at(at.inputs[2], 0) : 0;
  Place source = at.input();
  int axis = next_padded(0);
  do {
    const int after = std::min(axis + 2, rank);
    const Resampling resampling{sub_dims(shape, 0, axis).element_count(),
                                sub_dims(shape, after, rank).element_count(), fill};
    const TapTable rows = table(axis);
    const TapTable cols = table(axis + 1);
    axis = next_padded(after);
    const ShaderTarget target = axis == rank ? at.target : at.temporary(shape);
    LUTRA_TRY(resampling.launch(at, target, source, rows, cols));
    source = target.place;
  } while (axis < rank);
  return {};
}

constexpr ShaderRule kResamplingRules[] = {
    {&kOpDef<ops::Resize>, lower_resize, check_resize},
    {&kOpDef<ops::AdaptivePool2d>, lower_adaptive_pool, check_adaptive_pool},
    {&kOpDef<ops::Pad>, lower_pad, check_pad, kNumberTypes}};

}  // namespace

Status resample_image(const ShaderContext& at, const ShaderTarget& target, const TapTable& rows,
                      const TapTable& cols, float fill) {
  const Resampling resampling{at.shape[kBatch], at.shape[kChannels], fill};
  // A pass for each axis reads less, once there are more taps than a bicubic filter has.
  constexpr int64_t kMaxTapsAtOnce = 25;
  if (rows.max_taps() * cols.max_taps() <= kMaxTapsAtOnce) {
    return resampling.launch(at, target, at.input(), rows, cols);
  }
  const ShaderTarget halfway =
      at.temporary({resampling.outer, rows.outputs(), cols.inputs(), resampling.inner});
  LUTRA_TRY(resampling.launch(at, halfway, at.input(), rows, TapTable::identity(cols.inputs())));
  return resampling.launch(at, target, halfway.place, TapTable::identity(rows.outputs()), cols);
}

std::span<const ShaderRule> resampling_rules() { return kResamplingRules; }

}  // namespace lutra::vulkan
