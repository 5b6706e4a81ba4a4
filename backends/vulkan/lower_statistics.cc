// Reductions, norms, softmax and the search for an extreme.
#include "backends/claims.h"
#include "backends/vulkan/context.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/search.h"

namespace lutra::vulkan {

// reduce.comp goes by these numbers.
static_assert(static_cast<int>(ReduceKind::kMin) == 2 && static_cast<int>(ReduceKind::kProd) == 4);

namespace {

/// A shape seen as [outer, extent, inner], around some consecutive axes.
struct Lines {
  int64_t outer;
  int64_t extent;
  int64_t inner;

  static Lines along(const Shape& shape, Range axes) {
    return {sub_dims(shape, 0, axes.begin).element_count(),
            sub_dims(shape, axes.begin, axes.end).element_count(),
            sub_dims(shape, axes.end, shape.rank()).element_count()};
  }
};

/// Reduces each line through a tree, whose short sums keep a whole photo accurate. The result goes
/// to `last`, or else to a temporary. A mean is multiplied by `share`.
Place reduce(const ShaderContext& at, Place source, Lines lines, int kind, bool merges = false,
             Place last = {}, float share = 1) {
  constexpr int64_t kTermsPerThread = 64;
  const bool has_records = kind >= kMoments;
  const bool averages = kind == static_cast<int>(ReduceKind::kMean);
  const float scale = averages ? share / static_cast<float>(lines.extent) : 1;
  do {
    const int64_t parts = std::max<int64_t>(ceil_div(lines.extent, kTermsPerThread), 1);
    const int64_t count = lines.outer * parts * lines.inner;
    const bool is_given = parts == 1 && last.exists();
    const ShaderTarget target =
        is_given ? ShaderTarget{last} : at.temporary({count, has_records ? 4 : 1});
    at.launch({Shader::kReduce,
               count,
               target,
               false,
               {source},
               {kind, merges},
               kLoadWork * std::min(lines.extent, kTermsPerThread)},
              LineParameters{lines.extent, lines.inner, parts, parts == 1 ? scale : 1});
    source = target.place;
    merges = has_records;
    lines.extent = parts;
  } while (lines.extent > 1);
  return source;
}

template <class ReduceOp>
Status lower_reduction(const ShaderContext& at) {
  const Dims& axes = at.node.op.get<ReduceOp>().axes;
  Shape shape = at.inputs[0].shape;
  Place source = at.input();
  // A tile that is pooled with others gives only its share of their mean.
  const auto share = static_cast<float>(size_of(shape) / size_of(at.tile.inputs[0].shape));
  const bool is_tile = shape != at.tile.inputs[0].shape && at.shape == at.tile.shape;
  // Each run of neighbouring axes is reduced in turn, from the innermost.
  int64_t end = axes.rank() > 0 ? std::ranges::max(axes) + 1 : 0;
  do {
    Range run{end, end};
    while (contains(axes, run.begin - 1)) --run.begin;
    end = run.begin;
    while (end > 0 && !contains(axes, end - 1)) --end;
    source = reduce(at, source, Lines::along(shape, run), static_cast<int>(ReduceOp::kKind), false,
                    end == 0 ? at.target.place : Place{}, end == 0 && is_tile ? share : 1);
    std::fill(shape.begin() + run.begin, shape.begin() + run.end, 1);
  } while (end > 0);
  return {};
}

template <class ReduceOp>
void merge_reduction(const ShaderContext& at, Place shares, int64_t tiles) {
  const ReduceKind kind = ReduceOp::kKind == ReduceKind::kMean ? ReduceKind::kSum : ReduceOp::kKind;
  reduce(at, shares, {1, tiles, at.shape.element_count()}, static_cast<int>(kind), false,
         at.target.place);
}

struct Rescaling {
  int kind;
  Place records;
  int64_t group_size = 1;
  float epsilon = 0;
  Place scale{};
  Place bias{};
};

void rescale(const ShaderContext& at, const ShaderTarget& target, Place source, const Lines& lines,
             const Rescaling& how) {
  const bool along_extent = how.kind != kInstanceNorm && lines.inner == 1;
  const int64_t width = along_extent ? lines.extent : lines.inner;
  at.launch({.shader = Shader::kNormalize,
             .threads = lines.outer * lines.extent * lines.inner / width * quads_in(width),
             .target = target,
             .is_aligned = width % 4 == 0,
             .buffers = {source, how.records},
             .settings = {how.kind, along_extent, how.bias.exists()},
             .texels = {how.scale, how.bias}},
            LineParameters{lines.extent, lines.inner, how.group_size, how.epsilon});
}

Status accumulate_moments(const ShaderContext& at) {
  reduce(at, at.input(), Lines::along(at.shape, {kHeight, kChannels}), kMoments, false,
         at.target.place);
  return {};
}

void merge_moments(const ShaderContext& at, Place shares, int64_t tiles) {
  reduce(at, shares, {1, tiles, at.shape[kBatch] * at.shape[kChannels]}, kMoments, true,
         at.target.place);
}

Status lower_instance_norm(const ShaderContext& at) {
  const auto [epsilon, group_size] = at.node.op.get<ops::InstanceNorm>();
  const Lines lines = Lines::along(at.shape, {kHeight, kChannels});
  Place records =
      at.tile.statistics.exists() ? at.tile.statistics : reduce(at, at.input(), lines, kMoments);
  if (group_size > 1) {
    const Lines groups{lines.outer * lines.inner / group_size, group_size, 1};
    records = reduce(at, records, groups, kMoments, true);
  }
  rescale(at, at.target, at.input(), lines,
          {kInstanceNorm, records, group_size, epsilon, at.input(1), at.input(2)});
  return {};
}

Status lower_layer_norm(const ShaderContext& at) {
  const int rank = at.shape.rank();
  const Lines lines = Lines::along(at.shape, {rank - at.inputs[1].shape.rank(), rank});
  rescale(at, at.target, at.input(), lines,
          {kLayerNorm, reduce(at, at.input(), lines, kMoments), 1,
           at.node.op.get<ops::LayerNorm>().epsilon, at.input(1), at.input(2)});
  return {};
}

Status lower_softmax(const ShaderContext& at) {
  const auto [axis, log] = at.node.op.get<ops::Softmax>();
  const Lines lines = Lines::along(at.shape, {axis, axis + 1});
  rescale(at, at.target, at.input(), lines,
          {log ? kLogSoftmax : kSoftmax, reduce(at, at.input(), lines, kExponentials)});
  return {};
}

Status lower_cumsum(const ShaderContext& at) {
  const auto [axis, exclusive, reverse] = at.node.op.get<ops::CumSum>();
  const auto [outer, extent, inner] = Lines::along(at.shape, {axis, axis + 1});
  LUTRA_TRY(check_loop(extent));
  at.launch({Shader::kScan,
             outer * inner,
             at.target,
             false,
             {at.input()},
             {exclusive, reverse},
             kLoadWork * extent},
            LineParameters{extent, inner, 1, 0});
  return {};
}

Status check_top(const Op& /*op*/, Operands inputs) {
  return expect(inputs[1].data != nullptr && index_at(inputs[1], 0) == 1,
                "it finds only the top one");
}

Status lower_top(const ShaderContext& at) {
  const auto [axis, smallest] = at.node.op.get<ops::TopK>();
  const Lines lines = Lines::along(at.inputs[0].shape, {axis, axis + 1});
  LUTRA_TRY(expect(lines.extent <= kIntegerLimit, "its axis is too long"));
  const Place records = reduce(at, at.input(), lines, smallest ? kSmallest : kLargest);
  // The value and its position are the first two floats of a record.
  const Shape count{at.shape.element_count()};
  for (const int64_t field : {0, 1}) {
    LUTRA_TRY(map(at, {at.list.result_of(at.node.outputs[field])}, Layout::dense(count),
                  {records, {count, {4}, field}}));
  }
  return {};
}

template <class ReduceOp>
constexpr ShaderRule kReduction{.op = &kOpDef<ReduceOp>,
                                .lower = lower_reduction<ReduceOp>,
                                .accumulate = lower_reduction<ReduceOp>,
                                .merge = merge_reduction<ReduceOp>};

constexpr ShaderRule kStatisticsRules[] = {
    kReduction<ops::ReduceSum>,
    kReduction<ops::ReduceMean>,
    kReduction<ops::ReduceMin>,
    kReduction<ops::ReduceMax>,
    kReduction<ops::ReduceProd>,
    {.op = &kOpDef<ops::InstanceNorm>,
     .lower = lower_instance_norm,
     .fuses = true,
     .accumulate = accumulate_moments,
     .merge = merge_moments},
    {&kOpDef<ops::LayerNorm>, lower_layer_norm},
    {&kOpDef<ops::Softmax>, lower_softmax},
    {.op = &kOpDef<ops::CumSum>, .lower = lower_cumsum, .halves = false},
    {&kOpDef<ops::TopK>, lower_top, check_top, kNumberTypes}};

}  // namespace

Place reduce_along(const ShaderContext& at, ReduceKind kind, Range axes, size_t position) {
  return reduce(at, at.input(position), Lines::along(at.inputs[position].shape, axes),
                static_cast<int>(kind));
}

void add_along(const ShaderContext& at, Place source, const Shape& shape, int64_t axis) {
  reduce(at, source, Lines::along(shape, {axis, axis + 1}), static_cast<int>(ReduceKind::kSum),
         false, at.target.place);
}

std::span<const ShaderRule> statistics_rules() { return kStatisticsRules; }

}  // namespace lutra::vulkan
