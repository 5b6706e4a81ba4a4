// Images in and out, CLIP tiles and lookup tables.
#include "backends/vulkan/context.h"
#include "backends/vulkan/cube.h"
#include "backends/vulkan/frames.h"
#include "backends/vulkan/tap_table.h"
#include "runtime/core/yuv.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"

namespace lutra::vulkan {

// The shaders go by these numbers.
static_assert(static_cast<int>(TransferFunction::kLinear) == 1 &&
              static_cast<int>(TransferFunction::kHlg) == 3 &&
              static_cast<int>(TransferFunction::kPq) == 4);

namespace {

Levels levels_of(const ops::Normalization& colors, const ops::AlphaNormalization& alpha) {
  Levels levels{};
  *std::ranges::copy(colors.mean, levels.mean).out = alpha.mean;
  *std::ranges::copy(colors.deviation, levels.deviation).out = alpha.deviation;
  return levels;
}

void set_luma(std::span<float, 3> luma) {
  std::ranges::transform(yuv_factors().to_y, luma.begin(), [](int32_t factor) {
    return static_cast<float>(factor) / (1 << YuvFactors::kBits);
  });
}

/// The settings of color.glsl, and then the shader's own.
std::vector<Setting> in_space(const ops::WorkingSpace& space, std::initializer_list<Setting> own) {
  std::vector<Setting> settings{space.follows_frame, space.fixed.primaries, space.fixed.transfer,
                                0};
  settings.insert(settings.end(), own);
  return settings;
}

/// Launches a shader for plain bytes, and again for any other frame, as color.glsl explains. That
/// second dispatch covers `count` pixels or words, each of which loops `loops` times.
template <class Parameters>
void launch_twice(const ShaderContext& at, Launch what, int64_t count, int64_t loops,
                  const Parameters& parameters) {
  constexpr size_t kTurnsSetting = 3;
  constexpr int64_t kMostTurns = 32;
  constexpr int64_t kMostLoops = 2048;
  at.launch(what, parameters);
  const int64_t turns = std::clamp<int64_t>(kMostLoops / loops, 1, kMostTurns);
  what.settings[kTurnsSetting] = turns;
  what.threads = round_up(ceil_div(count, turns) + kWorkgroupSize, kWorkgroupSize);
  what.thread_work *= turns;
  at.launch(what, parameters);
}

/// `read` has the attributes that CLIP tiles lack.
template <class FramingOp>
Status paint(const ShaderContext& at, const ops::ReadImage& read, int64_t tile_size) {
  LUTRA_TRY(check_sides(at));
  const auto& op = at.node.op.get<FramingOp>();
  const ops::Framing framing = op.framing(at.inputs);
  const auto table = [&](int axis) {
    return TapTable::of(framing.resolve(op.sampling, axis), {0, framing.source[axis]},
                        {0, framing.canvas[axis]}, framing.covered(axis), framing.corner[axis]);
  };
  const TapTable rows = table(0);
  const TapTable cols = table(1);
  LUTRA_TRY(check_loop(rows.max_taps() * cols.max_taps()));
  PaintParameters parameters{
      {rows.axis(), cols.axis(), channel_count(read.order), static_cast<float>(read.padding) / 255},
      levels_of(op.normalization, read.alpha),
      {},
      tile_size};
  set_luma(parameters.luma);
  const DType dtype = at.inputs[0].dtype;
  const int planes = dtype == DType::kFloat32 ? kFromFloatPlanes : kFromBytePlanes;
  launch_twice(
      at,
      {Shader::kPaint,
       rows.outputs() * cols.outputs(),
       at.target,
       false,
       {at.input(), rows.upload(at.list), cols.upload(at.list)},
       in_space(read.space, {channel_count(read.order), is_blue_first(read.order),
                             dtype == DType::kImage ? kFromFrame : planes, framing.shrinks()}),
       kLoadWork * rows.max_taps() * cols.max_taps()},
      rows.outputs() * cols.outputs(), std::max<int64_t>(rows.max_taps() * cols.max_taps(), 1),
      parameters);
  return {};
}

Status lower_read_image(const ShaderContext& at) {
  return paint<ops::ReadImage>(at, at.node.op.get<ops::ReadImage>(), 0);
}

Status lower_clip_tiles(const ShaderContext& at) {
  return paint<ops::ClipTiles>(at, {}, at.node.op.get<ops::ClipTiles>().tile_size);
}

Status lower_sample_image(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::SampleImage>();
  const auto& [normalization, order, space, alpha] = op.decoding;
  const Shape& frame = at.inputs[0].shape;
  const int64_t pixels = sub_dims(at.shape, 0, kChannels).element_count();
  const int64_t taps = op.taps() * op.taps();
  SampleParameters parameters{levels_of(normalization, alpha), {}, frame[0], frame[1], pixels};
  set_luma(parameters.luma);
  launch_twice(at,
               {Shader::kSample,
                pixels,
                at.target,
                false,
                {at.input(), at.input(1)},
                in_space(space, {channel_count(order), is_blue_first(order), op.taps(), op.padding,
                                 op.align_corners}),
                kLoadWork * taps},
               pixels, taps, parameters);
  return {};
}

constexpr int64_t kHeaderWords = sizeof(FrameHeader) / 4;

/// The upright picture that a node draws, as picture.glsl has it.
ShaderTarget begin_picture(const ShaderContext& at) {
  const ShaderTarget picture = at.temporary({kHeaderWords + 2 * at.shape.element_count()});
  at.launch_with_bytes({Shader::kBeginPicture, kHeaderWords, picture, false, {at.target.place}},
                       {});
  return picture;
}

void encode(const ShaderContext& at, Place picture) {
  // The three planes of a thin YUV picture can exceed four bytes a pixel by a few words.
  const int64_t plain_words = at.shape.element_count() + 4;
  launch_twice(at, {Shader::kEncode, plain_words, at.target, false, {picture}, in_space({}, {})},
               frame_words(at.shape) - kHeaderWords, 1, Int());
}

Status lower_write_image(const ShaderContext& at) {
  const auto& write = at.node.op.get<ops::WriteImage>();
  const bool takes_alpha = at.inputs.size() > 1;
  const Shape& source = takes_alpha ? at.inputs[1].shape : at.shape;
  const ShaderTarget picture = begin_picture(at);
  launch_twice(at,
               {Shader::kDraw,
                at.shape.element_count(),
                picture,
                false,
                {at.input(), at.input(1)},
                in_space(write.space,
                         {channel_count(write.order), is_blue_first(write.order), takes_alpha})},
               at.shape.element_count(), 1,
               DrawParameters{levels_of(write.normalization, write.alpha), at.shape[0], at.shape[1],
                              source[0], source[1]});
  encode(at, picture.place);
  return {};
}

/// The corners of a table's cell.
constexpr int64_t kCorners = 8;

/// A table with each corner's channels side by side, and its vertices if it has any.
struct Lattice {
  Place table;
  Place vertices;
  LookupParameters parameters;

  /// `position` is that of the table among the inputs. A model may compute both anew on each run.
  static Result<Lattice> prepare(const ShaderContext& at, size_t position, bool is_kept = false) {
    const Shape& shape = at.inputs[position].shape;
    const Shape planes{shape[0], shape[1], shape[2] * shape[3] * shape[4]};
    const Shape padded{planes[0], planes[2], round_up(planes[1], 4)};
    const int rank = at.shape.rank();
    const Lattice lattice{
        is_kept ? keep_corners(at.list, at.inputs[position]) : at.temporary(padded).place,
        at.input(position + 1),
        {shape[2], shape[1], at.shape[rank - 2], at.shape[rank - 1]}};
    if (lattice.vertices.exists()) lattice.check_vertices(at, at.inputs[position + 1].shape);
    if (is_kept) return lattice;
    LUTRA_TRY(check_loop(quads_in(planes[1])));
    LUTRA_TRY(map(at, {lattice.table}, Layout::dense(padded).sliced(2, {0, planes[1]}),
                  {at.input(position), Layout::dense(planes).permuted({0, 2, 1})}));
    return lattice;
  }

  void check_vertices(const ShaderContext& at, const Shape& shape) const {
    const int flag =
        at.list.add_flag(invalid(at.node.label(), ": vertices must be finite, and must not fall"));
    at.launch({.shader = Shader::kCheckVertices,
               .threads = shape.element_count(),
               .target = {},
               .buffers = {vertices},
               .flag = flag},
              parameters);
  }
};

template <class LutOp>
Status lower_lookup(const ShaderContext& at) {
  const ops::LutSampling& sampling = at.node.op.get<LutOp>();
  LUTRA_ASSIGN(const Lattice lattice, Lattice::prepare(at, 1));
  at.launch({Shader::kLookup,
             at.shape.element_count() / at.shape[1],
             at.target,
             false,
             {at.input(), lattice.table, lattice.vertices},
             in_space({}, {sampling.interpolation, sampling.clamp, lattice.vertices.exists()}),
             kLoadWork * kCorners * quads_in(at.shape[1])},
            lattice.parameters);
  return {};
}

Status lower_grade(const ShaderContext& at) {
  const auto& grade = at.node.op.get<ops::GradeImage>();
  const bool is_filtered = at.has_apt_constants;
  LUTRA_ASSIGN(const Lattice lattice, Lattice::prepare(at, 2, is_filtered));
  const int64_t levels = at.inputs[1].shape[1];
  const bool has_byte_levels =
      levels == ops::GradeImage::kLevels && grade.least == 0 && grade.most == 1;
  const ShaderTarget picture = begin_picture(at);
  launch_twice(at,
               {is_filtered ? Shader::kGradeFiltered : Shader::kGrade,
                at.shape.element_count(),
                picture,
                false,
                {at.input(), lattice.table, lattice.vertices},
                in_space(grade.space, {grade.interpolation, grade.clamp, lattice.vertices.exists(),
                                       grade.keep_alpha, grade.extends, levels, has_byte_levels}),
                kLoadWork * kCorners,
                {at.input(1)},
                0,
                is_filtered ? keep_cube(at.list, at.inputs[2]) : Place{}},
               at.shape.element_count(), kCorners,
               GradeParameters{lattice.parameters.size, 3, at.shape[1], grade.least, grade.most});
  encode(at, picture.place);
  return {};
}

constexpr DTypeSet kPictures = kFloat32Only | kImageOnly | dtype_set(DType::kUint8);

constexpr ShaderRule kPhotoRules[] = {
    {.op = &kOpDef<ops::ReadImage>, .lower = lower_read_image, .types = kPictures},
    {.op = &kOpDef<ops::SampleImage>,
     .lower = lower_sample_image,
     .types = kFloat32Only | kImageOnly,
     .halves = false},
    {.op = &kOpDef<ops::ClipTiles>, .lower = lower_clip_tiles, .types = kPictures},
    {.op = &kOpDef<ops::GradeImage>,
     .lower = lower_grade,
     .types = kPictures,
     .judge_constants = suits_filter},
    {.op = &kOpDef<ops::WriteImage>,
     .lower = lower_write_image,
     .types = kFloat32Only | kImageOnly},
    {.op = &kOpDef<ops::Lut3d>, .lower = lower_lookup<ops::Lut3d>, .halves = false},
    {.op = &kOpDef<ops::AdaptiveLut3d>,
     .lower = lower_lookup<ops::AdaptiveLut3d>,
     .halves = false}};

}  // namespace

std::span<const ShaderRule> photo_rules() { return kPhotoRules; }

}  // namespace lutra::vulkan
