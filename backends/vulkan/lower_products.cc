// Products of matrices that are both computed, and attention.
#include "backends/claims.h"
#include "backends/vulkan/context.h"
#include "backends/vulkan/lowering.h"
#include "runtime/ops/matmul.h"

namespace lutra::vulkan {

namespace {

/// The loops over the leading axes of the result, for matrices that broadcast along those.
Result<Loops> batch_loops(const Shape& result, std::initializer_list<Layout> matrices) {
  std::vector<Layout> batches;
  for (const Layout& each : matrices) {
    batches.push_back(
        ops::MatMul::broadcast_batch(each, result).permuted(axis_range(0, result.rank() - 2)));
  }
  return Loops::of(batches);
}

int64_t count_matrices(const Shape& result) {
  return sub_dims(result, 0, result.rank() - 2).element_count();
}

/// Both inputs are dense.
Status multiply(const ShaderContext& at, const ShaderTarget& target, const Shape& result,
                const Strided& a, const Strided& b) {
  LUTRA_ASSIGN(const Loops loops, batch_loops(result, {a.layout, b.layout}));
  const int64_t rows = result[result.rank() - 2];
  const int64_t cols = result[result.rank() - 1];
  const int64_t depth = a.layout.shape[a.layout.shape.rank() - 1];
  LUTRA_TRY(check_loop(quads_in(depth)));
  ProductParameters parameters{{}, loops.strides[0], loops.strides[1], rows, cols, depth};
  std::ranges::copy(loops.sizes, parameters.sizes);
  at.launch({Shader::kProduct,
             count_matrices(result) * quads_in(rows) * quads_in(cols),
             target,
             cols % 4 == 0,
             {a.place, b.place},
             {loops.count, depth % 4 == 0},
             16 * depth},
            parameters);
  return {};
}

Status lower_matmul(const ShaderContext& at) {
  return multiply(at, at.target, at.shape, at.whole(0), at.whole(1));
}

/// Each row of pixels has a product of its own, and those are then added.
Status lower_pixel_matmul(const ShaderContext& at) {
  const auto arranged = [&](size_t position, const Dims& order) -> Result<Strided> {
    const Layout source = at.whole(position).layout.permuted(order);
    const ShaderTarget copy = at.temporary(source.shape);
    LUTRA_TRY(map(at, copy, Layout::dense(source.shape), {at.input(position), source}));
    return Strided{copy.place, Layout::dense(source.shape)};
  };
  LUTRA_TRY(expect(at.inputs[0].shape.element_count() > 0, "its input has no pixels"));
  LUTRA_ASSIGN(const Strided a, arranged(0, {0, 1, 3, 4, 2}));
  LUTRA_ASSIGN(const Strided b, arranged(1, {0, 1, 3, 2, 4}));
  const Shape shape = join_dims({sub_dims(a.layout.shape, 0, 4), {at.shape[3]}});
  LUTRA_TRY(check_size(shape));
  const ShaderTarget rows = at.temporary(shape);
  LUTRA_TRY(multiply(at, rows, shape, a, b));
  add_along(at, rows.place, shape, kHeight);
  return {};
}

void add_tiles(const ShaderContext& at, Place shares, int64_t tiles) {
  add_along(at, shares, {tiles, at.shape.element_count()}, 0);
}

Status lower_attention(const ShaderContext& at) {
  return attend(at, at.node.op.get<ops::Attention>(), at.input(0), at.input(1));
}

constexpr ShaderRule kProductRules[] = {
    {&kOpDef<ops::MatMul>, lower_matmul, nullptr, kFloat32Only, true},
    {.op = &kOpDef<ops::PixelMatMul>,
     .lower = lower_pixel_matmul,
     .halves = false,
     .accumulate = lower_pixel_matmul,
     .merge = add_tiles},
    {&kOpDef<ops::Attention>, lower_attention}};

}  // namespace

Status attend(const ShaderContext& at, const ops::Attention& attention, Place queries, Place keys) {
  const ops::Attention::Sizes sizes = ops::Attention::sizes(at.inputs);
  LUTRA_TRY(expect(sizes.keys > 0, "it needs a key"));
  const int64_t key_blocks = ceil_div(sizes.keys, 4 * kAttentionLanes);
  LUTRA_TRY(check_loop(key_blocks * (quads_in(sizes.depth) + kAttentionLanes)));

  const int last = at.shape.rank() - 1;
  Shape scores = at.shape;
  scores[last] = sizes.keys;
  const Layout mask = (at.inputs.size() > 3 ? at.whole(3).layout : Layout{}).broadcast_to(scores);
  LUTRA_ASSIGN(const Loops loops, batch_loops(at.shape, {at.whole(0).layout, at.whole(1).layout,
                                                         at.whole(2).layout, mask}));
  LUTRA_TRY(expect(loops.count <= kMaxBatchAxes, "its leading axes broadcast in too many ways"));
  AttentionParameters parameters{{},
                                 {},
                                 sizes.queries,
                                 sizes.keys,
                                 sizes.width,
                                 mask.strides[last - 1],
                                 mask.strides[last],
                                 attention.scale};
  for (int loop = 0; loop < loops.count; ++loop) {
    parameters.sizes[loop] = loops.sizes[loop];
    for (int input = 0; input < 4; ++input) {
      parameters.steps[4 * loop + input] = loops.strides[input].steps[loop];
    }
  }

  constexpr int64_t kGroups = kWorkgroupSize / kAttentionLanes;
  const bool is_half = at.is_half && at.gpu.multiplies_halves;
  const int64_t most_rows = is_half ? at.tuning.half_attention_rows : at.tuning.attention_rows;
  const int64_t rows = sizes.queries > kGroups ? most_rows : 1;
  const Place values = at.input(2);
  const bool reads_texels = at.reads_as_texels(keys) && at.reads_as_texels(values);
  const int64_t workgroups = count_matrices(at.shape) * ceil_div(sizes.queries, kGroups * rows) *
                             ceil_div(sizes.width, 4 * kAttentionLanes);
  at.launch(
      {.shader = is_half ? Shader::kAttentionHalf : Shader::kAttention,
       .threads = workgroups * kWorkgroupSize,
       .target = at.target,
       .is_aligned = sizes.width % 4 == 0,
       .buffers = {queries, keys, values},
       .settings = {loops.count, rows, sizes.depth, attention.transposed_keys,
                    (attention.transposed_keys ? sizes.keys : sizes.depth) % 4 == 0,
                    at.inputs.size() > 3, attention.zeroes_nan, sizes.width, reads_texels},
       .thread_work = key_blocks * rows * 4 * (sizes.depth + 4 * kAttentionLanes),
       .texels = {at.input(3), reads_texels ? keys : Place{}, reads_texels ? values : Place{}}},
      parameters);
  return {};
}

std::span<const ShaderRule> product_rules() { return kProductRules; }

}  // namespace lutra::vulkan
