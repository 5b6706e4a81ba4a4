// Reading at computed positions: gathers and warps.
#include "backends/claims.h"
#include "backends/vulkan/context.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/warp.h"

namespace lutra::vulkan {

// warp.comp goes by these numbers.
static_assert(static_cast<int>(ops::GridPadding::kReflect) == 2);

namespace {

/// Both layouts have the result's elements. `source` has no stride along the axes that the indices
/// pick from, which are `picked`.
Status gather(const ShaderContext& at, const Layout& source, const Layout& indices, Range picked) {
  const Layout input = at.whole().layout;
  LUTRA_TRY(expect(input.shape.element_count() > 0, "it has nothing to gather"));
  LUTRA_TRY(expect(picked.size() <= kMaxAxes, "its rows of indices are too long"));
  const Layout layouts[] = {source, indices};
  LUTRA_ASSIGN(const Loops loops, Loops::of(layouts));
  const Shape extents = sub_dims(input.shape, picked.begin, picked.end);
  GatherParameters parameters{
      {},
      loops.strides[0],
      loops.strides[1],
      {},
      sub_dims(input.shape, picked.end, input.shape.rank()).element_count()};
  std::ranges::copy(loops.sizes, parameters.sizes);
  std::ranges::copy(extents, parameters.extents);
  at.launch({.shader = Shader::kGather,
             .threads = loops.quads(),
             .target = at.target,
             .is_aligned = loops.sizes[0] % 4 == 0,
             .buffers = {at.input(), at.input(1)},
             .settings = {loops.count, picked.size()},
             .thread_work = kLoadWork * 4 * (1 + picked.size()),
             .flag = at.list.add_flag(
                 invalid(at.node.label(), ": an index is outside axes of sizes ", extents))},
            parameters);
  return {};
}

/// Each row of indices picks a slice. The axes before `picked` have their own rows, unless
/// `shares_rows`.
Status gather_slices(const ShaderContext& at, Range picked, bool shares_rows) {
  const Shape& input = at.inputs[0].shape;
  const int64_t outer = sub_dims(input, 0, picked.begin).element_count();
  const int64_t inner = sub_dims(input, picked.end, input.rank()).element_count();
  const int64_t rows = at.shape.element_count() / (outer * inner);
  const Shape shape{outer, rows, inner};
  return gather(at, {shape, {input.element_count() / outer, 0, 1}},
                {shape, {shares_rows ? 0 : rows * picked.size(), picked.size(), 0}}, picked);
}

Status lower_gather(const ShaderContext& at) {
  const int64_t axis = at.node.op.get<ops::Gather>().axis;
  return gather_slices(at, {axis, axis + 1}, true);
}

Status lower_gather_nd(const ShaderContext& at) {
  const int64_t first = at.node.op.get<ops::GatherNd>().batch_axes;
  const Shape& indices = at.inputs[1].shape;
  return gather_slices(at, {first, first + indices[indices.rank() - 1]}, false);
}

Status lower_gather_elements(const ShaderContext& at) {
  const int64_t axis = at.node.op.get<ops::GatherElements>().axis;
  Layout source{at.shape, at.whole().layout.strides};
  source.strides[axis] = 0;
  return gather(at, source, Layout::dense(at.shape), {axis, axis + 1});
}

Status check_warp(const Op& /*op*/, Operands inputs) {
  return expect(inputs[0].shape.rank() == 4, "it does not sample volumes");
}

Status lower_warp(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::GridSample>();
  const Shape& image = at.inputs[0].shape;
  LUTRA_TRY(expect(image.element_count() > 0, "its input has no pixels"));
  const int64_t pixels = at.shape[kHeight] * at.shape[kWidth];
  at.launch({Shader::kWarp,
             image[kBatch] * pixels * quads_in(image[kChannels]),
             at.target,
             image[kChannels] % 4 == 0,
             {at.input(), at.input(1)},
             {op.taps(), op.padding, op.align_corners},
             kLoadWork * op.taps() * op.taps()},
            WarpParameters{image[kHeight], image[kWidth], image[kChannels], pixels});
  return {};
}

constexpr ShaderRule kIndexingRules[] = {
    {.op = &kOpDef<ops::Gather>, .lower = lower_gather, .types = kNumberTypes},
    {.op = &kOpDef<ops::GatherElements>, .lower = lower_gather_elements, .types = kNumberTypes},
    {.op = &kOpDef<ops::GatherNd>, .lower = lower_gather_nd, .types = kNumberTypes},
    {.op = &kOpDef<ops::GridSample>, .lower = lower_warp, .check = check_warp, .halves = false}};

}  // namespace

std::span<const ShaderRule> indexing_rules() { return kIndexingRules; }

}  // namespace lutra::vulkan
