// Elementwise operators and data movement.
#include "backends/claims.h"
#include "backends/vulkan/context.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/tiles.h"

namespace lutra::vulkan {

// functions.glsl goes by these numbers.
static_assert(static_cast<int>(UnaryKind::kTanh) == 20 &&
              static_cast<int>(BinaryKind::kPRelu) == 7);

namespace {

bool is_aligned(const Loops& loops, const Strides& strides) {
  return loops.sizes[0] % 4 == 0 && strides.steps[0].value == 1 && strides.offset.value % 4 == 0 &&
         std::ranges::all_of(std::span(strides.steps).subspan(1),
                             [](Int step) { return step.value % 4 == 0; });
}

Status copy_from(const ShaderContext& at, const Layout& source) {
  return map(at, at.target, Layout::dense(source.shape), {at.input(), source});
}

Status lower_copy(const ShaderContext& at) { return copy_from(at, Layout::dense(at.shape)); }

Status lower_unary(const ShaderContext& at) {
  ShaderTarget target = at.target;
  target.activation = at.node.op.unary();
  return map(at, target, Layout::dense(at.shape), at.whole());
}

Status check_binary(const Op& op, Operands inputs) {
  return expect(inputs[0].dtype == DType::kFloat32 || op.def().binary != BinaryKind::kPow,
                "it has no powers of integers");
}

Status lower_binary(const ShaderContext& at) {
  const BinaryKind function = *at.node.op.def().binary;
  if (at.inputs[0].dtype != DType::kFloat32) return lower_integer_arithmetic(at, function);
  const std::vector<Strided> inputs = at.spread_inputs();
  return map(at, at.target, Layout::dense(at.shape), inputs[0], function, inputs[1]);
}

Status lower_view(const ShaderContext& at) {
  const Tile& tile = at.tile;
  const Layout input = tile.source.held(tile.inputs[0].shape);
  return copy_from(at, tile.result.within(at.node.op.view(tile.inputs, input)));
}

Status lower_concat(const ShaderContext& at) {
  const int64_t axis = at.node.op.get<ops::Concat>().axis;
  int64_t start = 0;
  for (size_t position = 0; position < at.inputs.size(); ++position) {
    const Range part{start, start + at.inputs[position].shape[axis]};
    start = part.end;
    if (part.empty()) continue;
    LUTRA_TRY(map(at, at.target, Layout::dense(at.shape).sliced(axis, part), at.whole(position)));
  }
  return {};
}

Status lower_shuffle(const ShaderContext& at) {
  const auto [block, channel_major] = at.node.op.get<ops::DepthToSpace>();
  const Shape pixels = sub_dims(at.inputs[0].shape, 0, 3);
  const int64_t channels = at.shape[kChannels];
  const Layout source = channel_major ? Layout::dense(join_dims({pixels, {channels, block, block}}))
                                            .permuted({0, 1, 4, 2, 5, 3})
                                      : Layout::dense(join_dims({pixels, {block, block, channels}}))
                                            .permuted({0, 1, 3, 2, 4, 5});
  Box made = at.tile.result;
  for (const int axis : {kHeight, kWidth}) {
    const Range inputs = at.tile.source.along(axis);
    made = made.with(axis, {inputs.begin * block, inputs.end * block});
  }
  if (made == at.tile.result) return copy_from(at, source);
  // The tile's edges run through blocks.
  const ShaderTarget all = at.temporary(made.shape);
  LUTRA_TRY(map(at, all, Layout::dense(source.shape), {at.input(), source}));
  return map(at, at.target, Layout::dense(at.shape),
             {all.place, at.tile.result.within(made.held(at.tile.shape))});
}

Status lower_unshuffle(const ShaderContext& at) {
  const Tile& tile = at.tile;
  const Window window{tile.result.along(kHeight), tile.result.along(kWidth)};
  return copy_from(at, at.node.op.get<ops::SpaceToDepth>().blocks_of(
                           tile.source.held(tile.inputs[0].shape), window));
}

Status lower_tiles(const ShaderContext& at) {
  const Layout image = at.node.op.get<ops::TileCrop>().split_image(at.whole().layout);
  return map(at, at.target, ops::TileCrop::join_tiles(Layout::dense(at.shape), image.shape[3]),
             {at.input(), image});
}

constexpr ShaderRule moving(const OpDef& op, Status (*lower)(const ShaderContext&)) {
  return {.op = &op, .lower = lower, .types = kNumberTypes};
}

constexpr ShaderRule kMovementRules[] = {moving(kOpDef<ops::Concat>, lower_concat),
                                         moving(kOpDef<ops::DepthToSpace>, lower_shuffle),
                                         moving(kOpDef<ops::Expand>, lower_view),
                                         moving(kOpDef<ops::Slice>, lower_view),
                                         moving(kOpDef<ops::SpaceToDepth>, lower_unshuffle),
                                         moving(kOpDef<ops::TileCrop>, lower_tiles),
                                         moving(kOpDef<ops::Transpose>, lower_view)};

}  // namespace

Result<Loops> Loops::of(std::span<const Layout> layouts, bool keeps_last_axis) {
  const Shape& shape = layouts[0].shape;
  Loops loops;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const bool is_kept = keeps_last_axis && axis == shape.rank() - 1;
    if (shape[axis] == 1 && !is_kept) continue;
    const int inner = loops.count - 1;
    bool merges = inner >= (keeps_last_axis ? 1 : 0);
    for (size_t which = 0; merges && which < layouts.size(); ++which) {
      merges = layouts[which].strides[axis] ==
               loops.strides[which].steps[inner].value * loops.sizes[inner];
    }
    if (merges) {
      loops.sizes[inner] *= shape[axis];
      continue;
    }
    if (loops.count == kMaxAxes) return unsupported("it has more than ", kMaxAxes, " loops");
    for (size_t which = 0; which < layouts.size(); ++which) {
      loops.strides[which].steps[loops.count] = layouts[which].strides[axis];
    }
    loops.sizes[loops.count++] = shape[axis];
  }
  if (loops.count == 0) loops.sizes[loops.count++] = 1;
  for (size_t which = 0; which < layouts.size(); ++which) {
    loops.strides[which].offset = layouts[which].offset;
  }
  return loops;
}

int64_t Loops::quads() const {
  int64_t total = quads_in(sizes[0]);
  for (int loop = 1; loop < count; ++loop) total *= sizes[loop];
  return total;
}

Status broadcast(const ShaderContext& at, Shader shader, std::span<const Strided> inputs,
                 std::initializer_list<Setting> settings, int flag, Place table) {
  std::array<Place, 3> places{};
  std::vector<Layout> layouts;
  for (const auto& [place, layout] : inputs) {
    places[layouts.size()] = place;
    layouts.push_back(layout);
  }
  if (table.exists()) places[layouts.size()] = table;
  LUTRA_ASSIGN(const Loops loops, Loops::of(layouts));
  const auto& [a, b, c, unused] = loops.strides;
  BroadcastParameters parameters{{}, a, b, c};
  std::ranges::copy(loops.sizes, parameters.sizes);
  std::vector<Setting> all{loops.count, inputs.size(), is_aligned(loops, a), is_aligned(loops, b),
                           is_aligned(loops, c)};
  all.insert(all.end(), settings);
  at.launch({.shader = shader,
             .threads = loops.quads(),
             .target = at.target,
             .is_aligned = loops.sizes[0] % 4 == 0,
             .buffers = {places[0], places[1], places[2]},
             .settings = std::move(all),
             .flag = flag},
            parameters);
  return {};
}

Status map(const ShaderContext& at, const ShaderTarget& target, const Layout& layout,
           const Strided& a, std::optional<BinaryKind> function, const Strided& b) {
  const Layout layouts[] = {layout, a.layout, b.layout};
  LUTRA_ASSIGN(const Loops loops,
               Loops::of(std::span(layouts).first(function ? 3 : 2), target.slopes.exists()));
  const auto& [result, first, second, unused] = loops.strides;
  MapParameters parameters{{}, result, first, second};
  std::ranges::copy(loops.sizes, parameters.sizes);
  at.launch({Shader::kMap,
             loops.quads(),
             target,
             is_aligned(loops, result),
             {a.place, b.place},
             {loops.count, function ? static_cast<int>(*function) : kNoFunction,
              is_aligned(loops, first), is_aligned(loops, second)}},
            parameters);
  return {};
}

std::span<const ShaderRule> movement_rules() { return kMovementRules; }

std::optional<ShaderRule> elementwise_rule(const OpDef& op) {
  if (op.unary != nullptr) return ShaderRule{&op, lower_unary};
  if (op.binary)
    return ShaderRule{&op, lower_binary, check_binary, kFloat32Only | kIndexTypes, true};
  return op.keeps_bytes ? std::optional(moving(op, lower_copy)) : std::nullopt;
}

}  // namespace lutra::vulkan
