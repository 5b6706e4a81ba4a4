#include "tests/backends/cases.h"

#include "host/error.h"
#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/search.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"
#include "runtime/program/one_node.h"
#include "tests/support/layers.h"
#include "tests/support/tables.h"

namespace lutra::test {

namespace {

using namespace ops;

bool heads() { return random_between(0, 1) == 1; }

/// Whole quads and odd sizes are about as likely.
int64_t random_size() { return random_choice<int64_t>({1, 2, 3, 4, 7, 8, 12, 13, 20}); }

Shape small_shape(int64_t rank) {
  Shape shape = filled_dims(rank, 1);
  for (int64_t& size : shape) size = &size + 2 < shape.end() ? random_between(1, 3) : random_size();
  return shape;
}

Shape random_image(int64_t channels = random_size()) {
  return {random_between(1, 2), random_between(1, 13), random_between(1, 13), channels};
}

/// One that broadcasts to `shape`, and has at least `rank` axes.
Shape thinned(const Shape& shape, int rank = 0) {
  Shape thin = sub_dims(shape, random_between(0, shape.rank() - rank), shape.rank());
  for (int axis = 0; axis + rank < thin.rank(); ++axis) thin[axis] = heads() ? thin[axis] : 1;
  return thin;
}

Sliding small_sliding() {
  return {random_pair(1, 2), heads() ? Pair{1, 1} : random_pair(1, 2), random_pair(0, 2),
          random_pair(0, 2),
          random_choice({Padding::kExplicit, Padding::kExplicit, Padding::kSameLower})};
}

std::vector<TestTensor> random_layer(int64_t& groups) {
  const bool is_depthwise = random_between(0, 2) == 0;
  groups = is_depthwise ? random_size() : random_choice({1, 1, 3});
  const auto channels = [&] { return is_depthwise ? 1 : random_size(); };
  const int64_t depth = channels();
  return layer_inputs(random_image(groups * depth),
                      {groups * channels(), random_between(1, 3), random_between(1, 4), depth},
                      heads());
}

Case conv() {
  Conv2d op{small_sliding()};
  std::vector inputs = random_layer(op.groups);
  return {op, std::move(inputs)};
}

Case transposed_conv() {
  ConvTranspose2d op{random_pair(1, 3), random_pair(1, 2), random_pair(heads() ? 0 : -1, 2),
                     random_pair(-1, 2)};
  std::vector inputs = random_layer(op.groups);
  return {op, std::move(inputs)};
}

Case linear() {
  const Shape input = small_shape(random_between(1, 4));
  return {Linear{}, layer_inputs(input, {random_size(), input[input.rank() - 1]}, heads())};
}

Case matmul() {
  const Shape batch = sub_dims(small_shape(5), 0, random_between(0, 3));
  const int64_t depth = random_size();
  return {MatMul{},
          {TestTensor::random(thinned(join_dims({batch, {random_size(), depth}}), 2)),
           TestTensor::random(thinned(join_dims({batch, {depth, random_size()}}), 2), 0.3F)},
          random_choice<size_t>({1, 2, 2})};
}

Case attention() {
  const Attention op{0.3F, heads(), heads()};
  const int64_t queries = random_size();
  const int64_t keys = random_choice({3, 8, 70});
  const int64_t depth = random_size();
  Case made{op,
            {TestTensor::random({2, 3, queries, depth}),
             TestTensor::random(op.transposed_keys ? Shape{3, depth, keys} : Shape{3, keys, depth}),
             TestTensor::random({2, 1, keys, random_size()})},
            random_choice<size_t>({1, 3, 3})};
  if (heads()) {
    const TestTensor& mask = made.inputs.emplace_back(TestTensor::random({queries, keys}));
    // The first query sees one key, or none at all.
    std::ranges::fill(mask.values().first(keys - random_between(0, 1)), -INFINITY);
    mask.values().back() = -INFINITY;
  }
  return made;
}

template <class PoolOp>
Case pool() {
  PoolOp op;
  op.sliding = small_sliding();
  op.kernel = random_pair(2, 4);
  op.ceil_mode = heads();
  if constexpr (std::is_same_v<PoolOp, AvgPool2d>) {
    op.count_padding = heads();
    op.sums = random_between(0, 3) == 0;
  }
  return {op, {TestTensor::random(random_image())}};
}

TestTensor random_sides(int64_t max) {
  return TestTensor::integers({random_between(1, max), random_between(1, max)});
}

Case adaptive_pool() {
  return {AdaptivePool2d{}, {TestTensor::random(random_image()), random_sides(5)}};
}

Case resize() {
  Resize op;
  op.sampling.coordinates =
      random_choice({ResizeCoordinates::kHalfPixel, ResizeCoordinates::kAlignCorners,
                     ResizeCoordinates::kAsymmetric});
  Case made{op, {TestTensor::random(random_image()), random_sides(19)}};
  if (heads()) made.inputs[1] = TestTensor::floats({2, random_choice({0.3F, 3.0F})});
  if (random_between(0, 3) == 0) {
    op.sampling = Sampling::pytorch(ResizeFilter::kNearest, false);
    made.inputs[1] = TestTensor::floats({random_choice({1.0F, 2.0F}), random_choice({2.0F, 3.0F})});
    return {op, made.inputs};
  }
  if (heads()) return made;
  op.sampling = {static_cast<ResizeFilter>(random_between(0, 2)),
                 static_cast<ResizeCoordinates>(random_between(0, 7)),
                 static_cast<NearestRounding>(random_between(0, 3)), heads(), heads()};
  op.fill = 7;
  if (op.sampling.coordinates == ResizeCoordinates::kCrop) {
    made.inputs.push_back(TestTensor::floats({-0.2F, 0.1F, 0.7F, 1.3F}));
  }
  made.op = op;
  return made;
}

Dims random_axes(int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (heads()) axes.push_back(axis);
  }
  return axes;
}

Case pad() {
  const Shape shape = small_shape(random_between(1, 5));
  const bool is_plain = heads();
  const Pad op{random_axes(shape.rank()),
               static_cast<PadMode>(is_plain ? 0 : random_between(0, 3))};
  std::vector<int64_t> pads(size_t{2} * op.axes.rank());
  for (int64_t& amount : pads) amount = random_between(is_plain ? 0 : -1, 3);
  return {op, {TestTensor::random(shape), TestTensor::integers(pads), TestTensor::floats({2.5F})}};
}

template <class ReduceOp>
Case reduction() {
  const bool pools = random_between(0, 2) == 0;
  const Shape shape = pools ? Shape{2, 9, 17, random_size()} : small_shape(random_between(1, 5));
  return {ReduceOp{{pools ? Dims{kHeight, kWidth} : random_axes(shape.rank())}},
          {TestTensor::uniform(shape, 0.9F, 1.1F)}};
}

Case instance_norm() {
  const int64_t group_size = random_choice({1, 1, 3, 4});
  const int64_t channels = group_size * random_size();
  return {InstanceNorm{1e-3F, group_size},
          {TestTensor::random(random_image(channels), 1, 3), TestTensor::random({channels}),
           TestTensor::random({channels})}};
}

Case layer_norm() {
  const Shape shape = small_shape(4);
  const Shape affine = sub_dims(shape, random_between(1, 3), 4);
  Case made{LayerNorm{1e-3F}, {TestTensor::random(shape), TestTensor::random(affine)}};
  if (heads()) made.inputs.push_back(TestTensor::random(affine));
  return made;
}

Case softmax() {
  const Softmax op{random_choice({0, 1, 2, 2, 2}), random_between(0, 2) == 0};
  return {op, {TestTensor::random({2, random_size(), random_choice({1, 7, 8, 150})}, 5)}};
}

Case cumsum() {
  return {CumSum{random_between(0, 2), heads(), heads()}, {TestTensor::random(small_shape(3))}};
}

Case transpose() {
  Dims axes = axis_range(0, random_between(1, 6));
  std::shuffle(axes.begin(), axes.end(), random_engine());
  if (heads()) axes = heads() ? Dims{0, 2, 3, 1} : Dims{0, 3, 1, 2};
  return {Transpose{axes}, {TestTensor::random(small_shape(axes.rank()))}};
}

Case strided_slice() {
  const auto bounds = [] {
    return TestTensor::integers({random_between(-9, 9), heads() ? 4 : 16});
  };
  const auto step = [] { return random_choice<int64_t>({1, 1, 2, -1}); };
  return {
      Slice{{0, 2}},
      {TestTensor::random({9, 3, 20}), bounds(), bounds(), TestTensor::integers({step(), step()})}};
}

Case slice() {
  if (heads()) return strided_slice();
  const Shape shape = small_shape(random_between(1, 6));
  const Dims axes = random_axes(shape.rank());
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  for (const int64_t axis : axes) {
    starts.push_back(random_between(0, shape[axis] - 1));
    ends.push_back(random_between(starts.back() + 1, shape[axis]));
  }
  return {Slice{axes},
          {TestTensor::random(shape), TestTensor::integers(starts), TestTensor::integers(ends)}};
}

/// Numbers from `min` to `max`, of any type that has them.
TestTensor whole_numbers(DType dtype, const Shape& shape, int64_t min, int64_t max) {
  const TestTensor tensor(dtype, shape);
  const auto fill = [&]<class T>(T /*type*/) {
    std::generate_n(tensor.view().data<T>(), shape.element_count(),
                    [&] { return static_cast<T>(random_between(min, max)); });
  };
  if (dtype == DType::kFloat32) fill(float{});
  if (dtype == DType::kInt32) fill(int32_t{});
  if (dtype == DType::kInt64) fill(int64_t{});
  if (element_size(dtype) == 1) fill(uint8_t{});
  return tensor;
}

DType integer_type() {
  return random_choice({DType::kInt8, DType::kUint8, DType::kInt32, DType::kInt64});
}

DType number_type() { return heads() ? DType::kFloat32 : integer_type(); }

/// Many are equal, and floats may be special.
TestTensor few_values(DType dtype, const Shape& shape) {
  const TestTensor tensor = whole_numbers(dtype, shape, -2, 2);
  if (dtype != DType::kFloat32) return tensor;
  for (float& value : tensor.values()) {
    if (random_between(0, 9) == 0) value = random_choice({NAN, INFINITY, -INFINITY, -0.0F, 0.5F});
  }
  return tensor;
}

TestTensor indices_into(int64_t size, const Shape& shape) {
  return whole_numbers(heads() ? DType::kInt32 : DType::kInt64, shape, -size, size - 1);
}

Case comparison() {
  const Shape shape = small_shape(random_between(0, 4));
  const DType dtype = number_type();
  return {Compare{{}, static_cast<Relation>(random_between(0, 3))},
          {few_values(dtype, shape), few_values(dtype, thinned(shape))},
          random_choice<size_t>({1, 2})};
}

Case selection() {
  const Shape shape = small_shape(random_between(0, 4));
  const DType dtype = number_type();
  return {Select{},
          {whole_numbers(DType::kBool, thinned(shape), 0, 2), few_values(dtype, shape),
           few_values(dtype, thinned(shape))},
          random_choice<size_t>({1, 2, 3})};
}

Case bitwise() {
  const Shape shape = small_shape(random_between(0, 4));
  const DType dtype = integer_type();
  return {Bitwise{{}, static_cast<BitFunction>(random_between(0, 4))},
          {whole_numbers(dtype, shape, -999, 999), whole_numbers(dtype, thinned(shape), -999, 999)},
          2};
}

Case cast() {
  const auto any_type = [] { return random_between(0, 5) == 0 ? DType::kBool : number_type(); };
  const DType from = any_type();
  const Shape shape = small_shape(random_between(0, 3));
  if (from != DType::kFloat32) return {Cast{any_type()}, {whole_numbers(from, shape, -999, 999)}};
  const TestTensor floats = TestTensor::random(shape, 150);
  floats.values()[0] = random_choice({NAN, -0.0F, -0.7F});
  return {Cast{any_type()}, {floats}};
}

Case top_k() {
  const TopK op{random_between(0, 2), heads()};
  const Shape shape{2, random_choice({1, 7, 150}), random_size()};
  return {op, {few_values(number_type(), shape), TestTensor::integers({1})}};
}

Case grid_sample() {
  const GridSample op{static_cast<ResizeFilter>(random_between(0, 2)),
                      static_cast<GridPadding>(random_between(0, 2)), heads()};
  const Shape image = random_image();
  const TestTensor grid = TestTensor::uniform({image[kBatch], 5, random_size(), 2}, -2.5F, 2.5F);
  grid.values()[3] = random_choice({NAN, INFINITY, -1.0F, 1.0F});
  return {op, {TestTensor::random(image), grid}, 2};
}

Case gather_elements() {
  const Shape shape = small_shape(random_between(1, 4));
  const int64_t axis = random_between(0, shape.rank() - 1);
  Shape picked = shape;
  for (int64_t& size : picked) size = random_between(1, size);
  picked[axis] = random_size();
  return {GatherElements{axis},
          {whole_numbers(number_type(), shape, -99, 99), indices_into(shape[axis], picked)},
          2};
}

Case gather_nd() {
  const Shape shape = small_shape(random_between(2, 4));
  const int64_t batch_axes = random_between(0, 1);
  const int64_t length = random_between(1, shape.rank() - batch_axes);
  const Shape rows = join_dims({sub_dims(shape, 0, batch_axes), {random_size(), length}});
  const int64_t shortest = std::ranges::min(sub_dims(shape, batch_axes, batch_axes + length));
  return {GatherNd{batch_axes},
          {whole_numbers(number_type(), shape, -99, 99), indices_into(shortest, rows)},
          2};
}

Case gather() {
  const Shape shape = small_shape(random_between(1, 5));
  const int64_t axis = random_between(0, shape.rank() - 1);
  if (heads()) {
    return {Gather{axis},
            {whole_numbers(number_type(), shape, -99, 99),
             indices_into(shape[axis], small_shape(random_between(1, 2)))},
            2};
  }
  const int64_t index = random_between(-shape[axis], shape[axis] - 1);
  const Tensor scalar{DType::kInt64, {}, &index};
  return {Gather{axis},
          {TestTensor::random(shape),
           heads() ? TestTensor::copy_of(scalar) : TestTensor::integers({index})}};
}

Case expand() {
  const Shape shape = small_shape(4);
  return {Expand{},
          {TestTensor::random(thinned(shape)), TestTensor::integers({shape.begin(), shape.end()})}};
}

Case concat() {
  const int64_t axis = random_between(0, 2);
  Case made{Concat{axis}, {}, 2};
  const auto count = random_choice<size_t>({2, 3, 3, 4, 5, 6, 27});
  for (Shape shape = small_shape(3); made.inputs.size() < count; shape[axis] = random_size() - 1) {
    made.inputs.push_back(TestTensor::random(shape));
  }
  return made;
}

Case depth_to_space() {
  const int64_t block = random_between(2, 3);
  return {DepthToSpace{block, heads()},
          {TestTensor::random(random_image(block * block * random_size()))}};
}

Case space_to_depth() {
  const int64_t block = random_between(2, 3);
  Shape shape = random_image();
  for (const int axis : {kHeight, kWidth}) shape[axis] *= block;
  return {SpaceToDepth{block, heads()}, {TestTensor::random(shape)}};
}

Case pixel_matmul() {
  const Shape pixels = random_image(random_between(1, 3));
  const auto input = [&] { return TestTensor::random(join_dims({pixels, {random_size()}}), 0.3F); };
  return {PixelMatMul{}, {input(), input()}, 2};
}

Case tile_crop() {
  const int64_t size = random_size();
  return {TileCrop{size}, {TestTensor::random({3, size * random_between(1, 3), size * 2})}};
}

Case clip_tiles() {
  const Shape planes{3, random_between(1, 50), random_between(1, 50)};
  const ClipTiles op{Sampling::pytorch(static_cast<ResizeFilter>(random_between(0, 2)), heads()),
                     {{0.4F, 0.5F, 0.6F}, {1, 2, 0.8F}},
                     5};
  return {op,
          {heads() ? TestTensor::random(DType::kUint8, planes) : TestTensor::random(planes),
           random_sides(10), TestTensor::integers({10, 15})}};
}

template <class LutOp>
Case lookup() {
  const int64_t batch = random_between(1, 2);
  const int64_t size = random_choice({2, 5, 17});
  Case made{LutOp{random_sampling()},
            {TestTensor::uniform({batch, 3, 5, 13}, -0.02F, 1.02F),
             TestTensor::uniform({batch, random_choice({1, 3, 6}), size, size, size}, 0, 1)}};
  if (LutOp::kArity.min == 3) made.inputs.push_back(random_vertices(batch, size));
  if (heads()) made.given = made.inputs.size();
  return made;
}

template <class BinaryOp>
Case binary() {
  const Shape shape = heads() ? random_image() : small_shape(random_between(0, 5));
  const bool is_by_channel = shape.rank() == 4 && heads();
  Case made{BinaryOp{},
            {TestTensor::random(is_by_channel || heads() ? shape : thinned(shape)),
             TestTensor::random(is_by_channel ? Shape{shape[3]} : thinned(shape))},
            is_by_channel ? 1U : 2U};
  if (BinaryOp::kBinary == BinaryKind::kPow && heads()) {
    for (float& exponent : made.inputs[1].values()) exponent = std::round(2 * exponent);
  }
  return made;
}

Case unary(const Op& op) {
  const Shape shape = small_shape(random_between(0, 4));
  const bool needs_positive = op.as<Sqrt>() != nullptr || op.as<Log>() != nullptr;
  return {op,
          {needs_positive ? TestTensor::uniform(shape, 0.01F, 9) : TestTensor::random(shape, 3)}};
}

template <class... UnaryOps>
void add_unary(std::map<std::string_view, std::function<Case()>>& makers) {
  ((makers[UnaryOps::kName] = [] { return unary(UnaryOps{}); }), ...);
}

}  // namespace

Program alone(const Op& op, const std::vector<TestTensor>& inputs, size_t given) {
  std::vector<Operand> operands = operands_of(inputs);
  for (Operand& operand : std::span(operands).first(given)) operand.data = nullptr;
  return or_refuse(one_node_program(op, operands));
}

const std::map<std::string_view, std::function<Case()>>& case_makers() {
  static const auto all = [] {
    std::map<std::string_view, std::function<Case()>> makers{
        {"clamp", [] { return unary(Clamp{{}, -1, 2}); }},
        {"gelu", [] { return unary(Gelu{{}, static_cast<GeluForm>(random_between(0, 2))}); }},
        {"reshape",
         [] {
           return Case{Reshape{},
                       {TestTensor::random(random_image(6)), TestTensor::integers({3, -1})}};
         }},
        {"squeeze", [] { return Case{Squeeze{{3}}, {TestTensor::random(random_image(1))}}; }},
        {"unsqueeze", [] { return Case{Unsqueeze{{1}}, {TestTensor::random(random_image())}}; }}};
    add_unary<Abs, Ceil, Erf, Exp, Floor, HardSigmoid, HardSwish, LeakyRelu, Log, Neg, Reciprocal,
              Relu, Round, Sigmoid, Silu, Softplus, Sqrt, Tanh>(makers);
    for (Case (*make)() : {conv,
                           transposed_conv,
                           linear,
                           matmul,
                           attention,
                           pool<MaxPool2d>,
                           pool<AvgPool2d>,
                           adaptive_pool,
                           resize,
                           pad,
                           reduction<ReduceSum>,
                           reduction<ReduceMean>,
                           reduction<ReduceMin>,
                           reduction<ReduceMax>,
                           reduction<ReduceProd>,
                           instance_norm,
                           layer_norm,
                           softmax,
                           cumsum,
                           transpose,
                           slice,
                           gather,
                           gather_elements,
                           gather_nd,
                           grid_sample,
                           comparison,
                           selection,
                           bitwise,
                           cast,
                           top_k,
                           expand,
                           concat,
                           depth_to_space,
                           space_to_depth,
                           pixel_matmul,
                           tile_crop,
                           clip_tiles,
                           lookup<Lut3d>,
                           lookup<AdaptiveLut3d>,
                           binary<Add>,
                           binary<Sub>,
                           binary<Mul>,
                           binary<Div>,
                           binary<Min>,
                           binary<Max>,
                           binary<Pow>,
                           binary<PRelu>}) {
      makers[make().op.name()] = make;
    }
    return makers;
  }();
  return all;
}

}  // namespace lutra::test
