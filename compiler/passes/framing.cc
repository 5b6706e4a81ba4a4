#include "compiler/passes/framing.h"

#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/sizes.h"
#include "runtime/ops/warp.h"

namespace lutra::compiler {

namespace {

using Sides = std::vector<ShapeRange>;

constexpr ShapeRange kAnySides{{1, 1}, {ShapeRange::kUnbounded, ShapeRange::kUnbounded}};

/// The size that pictures are resized to. A side that stays open is zero.
Pair choose_size(const Sides& sides, const ImageOptions& options) {
  const bool sets_scale = options.shorter_side != 0 || options.longer_side != 0;
  if (options.fit == ImageFit::kNone) {
    if (options.size || sets_scale || options.multiple != 1) refuse("fit=none takes no size");
    return {0, 0};
  }
  if (options.size) {
    const Pair size = *options.size;
    const auto allows = [&](const ShapeRange& range) {
      return lies_in({size[0] != 0 ? size[0] : range.min[0], size[1] != 0 ? size[1] : range.min[1]},
                     range);
    };
    const auto spelled = [](int64_t side) { return side != 0 ? join_text(side) : "?"; };
    if (std::ranges::none_of(sides, allows))
      refuse("size is ", spelled(size[0]), "x", spelled(size[1]), ", and the model takes ",
             join_list(sides, " or "));
    return size;
  }
  if (sides[0].min == sides[0].max) return {sides[0].min[0], sides[0].min[1]};
  const bool has_open_size = sets_scale || options.multiple != 1;
  if (options.fit && options.fit != ImageFit::kPad &&
      (options.fit != ImageFit::kStretch || !has_open_size))
    refuse("the model's size is not fixed, so resizing needs size=HEIGHTxWIDTH");
  return {0, 0};
}

ops::ResizeFit resize_fit(const ImageOptions& options, Pair size) {
  const bool crops = options.fit ? options.fit == ImageFit::kCrop
                                 : options.shorter_side != 0 && size != Pair{0, 0};
  if (crops) return ops::ResizeFit::kCover;
  return options.fit == ImageFit::kLetterbox ? ops::ResizeFit::kInside : ops::ResizeFit::kStretch;
}

/// The input takes any picture, so this is where one is refused.
void require_sides(Builder& graph, const std::string& name, ValueId pixels, const Sides& sides) {
  const auto takes_any = [](const ShapeRange& range) {
    return lies_in(kAnySides.min, range) && lies_in(kAnySides.max, range);
  };
  if (std::ranges::any_of(sides, takes_any)) return;
  const Formula size(sizes_of(graph, pixels, {kHeight, kWidth}));
  const auto excess_over = [&](const ShapeRange& range) {
    const Formula low(graph.integers({range.min[0], range.min[1]}));
    const Formula high(graph.integers({range.max[0], range.max[1]}));
    return Formula(ops::ReduceMax{{{0}}}, {max(low - size, size - high)});
  };
  Formula excess = excess_over(sides[0]);
  for (const ShapeRange& range : std::span(sides).subspan(1))
    excess = min(excess, excess_over(range));
  graph.name_nodes(join_text(name, " is ", join_list(sides, " or "), " once it is fitted"));
  Formula(ops::Require{}, {excess <= 0}).build(graph);
  graph.name_nodes(name);
}

ValueId pad_to_multiple(Builder& graph, ValueId pixels, int64_t multiple) {
  or_refuse(expect_between("multiple", multiple, 2, ops::kMaxResizeSide));
  const Formula size(sizes_of(graph, pixels, {kHeight, kWidth}));
  const ValueId after = ((size + (multiple - 1)) / multiple * multiple - size).build(graph);
  return graph.add(ops::Pad{{kHeight, kWidth}, ops::PadMode::kEdge},
                   {pixels, join(graph, {graph.integers({0, 0}), after})});
}

/// The grid [1, H, W, 2] that covers a region of an image.
ValueId grid_over(Builder& graph, ValueId image, ValueId region, Pair size) {
  const auto entry = [&](int64_t at) { return Formula(slice(graph, region, 0, at, at + 1)); };
  const auto from_centre = [&](int side) {
    std::vector<float> offsets(size[side]);
    for (int64_t at = 0; at < size[side]; ++at)
      offsets[at] = (static_cast<float>(at) + 0.5F) / static_cast<float>(size[side]) - 0.5F;
    return Formula(along_axis(graph, graph.floats(offsets), side, 3));
  };
  const Formula centre(slice(graph, region, 0, 0, 2));
  const std::array parts{entry(2), entry(3), entry(4), from_centre(0), from_centre(1)};
  const auto& [width, height, angle, down, across] = parts;
  const Formula cosine(ops::Trigonometric{{}, ops::Trigonometry::kCos}, {angle});
  const Formula sine(ops::Trigonometric{{}, ops::Trigonometry::kSin}, {angle});
  const Formula scale = 2 / cast(Formula(sizes_of(graph, image, {1, 0})), DType::kFloat32);
  const Formula x_axis = Formula(ops::Concat{}, {cosine, sine}) * width * scale;
  const Formula y_axis = Formula(ops::Concat{}, {-sine, cosine}) * height * scale;
  return graph.unsqueeze((centre * scale - 1 + down * y_axis + across * x_axis).build(graph), {0});
}

FramedImage add_region(Builder& graph, const std::string& name, Pair size,
                       const ops::Decoding& decoding, const ImageOptions& options) {
  for (const int64_t side : size)
    or_refuse(expect_between("a region's size", side, 1, ops::kMaxResizeSide));
  if (options.shorter_side != 0 || options.longer_side != 0 || options.multiple != 1)
    refuse("fit=region takes only a size");
  const Shape numbers{std::tuple_size_v<ops::SampleImage::Region>};
  const ValueId image = graph.input({name, DType::kImage, {kAnySides}});
  const ValueId region = graph.input({name + "_region", DType::kFloat32, {{numbers, numbers}}});
  const ops::SampleImage sample{{options.filter, ops::GridPadding::kBorder}, decoding};
  return {image, graph.add(sample, {image, grid_over(graph, image, region, size), region}), false,
          false};
}

}  // namespace

FramedImage add_framed_image(Builder& graph, const std::string& name, const Sides& sides,
                             const ops::Decoding& decoding, const ImageOptions& options) {
  const Pair size = choose_size(sides, options);
  if (options.fit == ImageFit::kRegion) return add_region(graph, name, size, decoding, options);
  const bool pads = options.fit == ImageFit::kPad;
  const bool is_unlimited =
      size == Pair{0, 0} && options.shorter_side != 0 && options.longer_side == 0;
  const ops::ReadImage read{.sampling = ops::Sampling::pytorch(options.filter, options.antialias),
                            .normalization = decoding.normalization,
                            .order = decoding.order,
                            .size = size,
                            .fit = resize_fit(options, size),
                            .shorter_side = options.shorter_side,
                            .padding = options.padding,
                            .space = decoding.space,
                            .alpha = decoding.alpha,
                            .longer_side = is_unlimited ? ops::kMaxResizeSide : options.longer_side,
                            .multiple = pads ? 1 : options.multiple};
  if (pads && read.has_fixed_size())
    refuse("fit=pad needs an open size; fit=letterbox pads to a fixed one");
  const bool takes_any = pads || read.resizes();
  const ValueId image = graph.input({name, DType::kImage, takes_any ? Sides{kAnySides} : sides});
  ValueId pixels = graph.add(read, {image});
  if (pads) pixels = pad_to_multiple(graph, pixels, options.multiple);
  if (takes_any && !read.has_fixed_size()) require_sides(graph, name, pixels, sides);
  return {image, pixels, read.fit == ops::ResizeFit::kStretch, pads};
}

ValueId crop_padding(Builder& graph, ValueId output, const FramedImage& padded,
                     const Trials& trials, ValueId source) {
  const ValueId unpadded = graph.producer(padded.pixels)->inputs[0];
  const TrialShape shape = trials.shape_of(source).value_or(TrialShape());
  Dims axes;
  Dims sides;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    for (const int side : {0, 1}) {
      const TrialSize& own = trials.sides[side];
      if (own[0] == own[1] || shape[axis][0] * own[1] != shape[axis][1] * own[0]) continue;
      axes.push_back(axis);
      sides.push_back(kHeight + side);
    }
  }
  if (axes.rank() == 0) return output;
  const Formula kept(sizes_of(graph, unpadded, sides));
  const Formula whole(sizes_of(graph, padded.pixels, sides));
  const ValueId ends =
      ((Formula(sizes_of(graph, output, axes)) * kept + whole - 1) / whole).build(graph);
  return graph.add(ops::Slice{axes},
                   {output, graph.integers(std::vector<int64_t>(axes.rank())), ends});
}

}  // namespace lutra::compiler
