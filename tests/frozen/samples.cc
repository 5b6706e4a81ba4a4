#include "tests/frozen/samples.h"

#include <bit>

#include "host/error.h"
#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/control.h"
#include "runtime/ops/custom.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/image.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/integer.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/noise.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/recurrent.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/search.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/sizes.h"
#include "runtime/ops/solve.h"
#include "runtime/ops/state.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"

namespace lutra::test {

namespace {

using namespace ops;

class Sampler {
 public:
  std::vector<Sample> run() && {
    add_elementwise();
    add_layers();
    add_movement();
    add_searches();
    add_pictures();
    add_integer_layers();
    add_sizes();
    add_dynamic_layers();
    add_camera_features();
    add_algebra_and_blocks();
    return std::move(samples_);
  }

 private:
  void add(Op op, Values inputs, size_t given = 1) {
    samples_.push_back({std::move(op), std::move(inputs), given});
  }

  Value any(DType dtype, const Shape& shape) { return Value::mild(dtype, shape, random_); }
  Value positive(const Shape& shape) { return any(DType::kFloat32, shape); }
  Value bytes(const Shape& shape) { return any(DType::kInt8, shape); }
  Value indices(const Shape& shape) { return any(DType::kInt64, shape); }
  Value reals(const Shape& shape, float range = 4) {
    Value value = positive(shape);
    for (float& element : value.elements<float>()) element = (element - 0.55F) * range;
    return value;
  }

  template <class T>
  static Value list(DType dtype, const std::vector<T>& elements, std::optional<Shape> shape = {}) {
    return Value::copy_of({dtype, shape.value_or(Shape{std::ssize(elements)}), elements.data()});
  }
  static Value longs(const std::vector<int64_t>& elements) { return list(DType::kInt64, elements); }
  static Value floats(const std::vector<float>& elements, std::optional<Shape> shape = {}) {
    return list(DType::kFloat32, elements, shape);
  }

  void add_elementwise() {
    for (const OpDef* def : all_op_defs()) {
      const Op op = or_refuse(def->decode({}));
      if (def->unary != nullptr) add(op, {reals({2, 5})});
      if (def->binary) add(op, {reals({2, 5}), positive({5})}, 2);
    }
    add(Trigonometric{}, {positive({7})});
    add(Pow{}, {positive({2, 5}), reals({5})}, 2);
    add(Remainder{}, {reals({2, 5}), positive({5})}, 2);
    add(Cast{}, {reals({9}, 300)});
    add(Cast{}, {any(DType::kFloat16, {9})});
    add(Cast{}, {any(DType::kUint8, {9})});
    add(Compare{}, {indices({2, 5}), indices({5})}, 2);
    add(Select{}, {any(DType::kBool, {2, 5}), reals({5}), reals({2, 1})}, 3);
    add(Bitwise{}, {any(DType::kUint8, {4}), list<uint8_t>(DType::kUint8, {0, 1, 3, 9})}, 2);
    add(Quantize{}, {reals({2, 5}), floats({0.013F}), bytes({1})});
    add(Dequantize{}, {bytes({2, 5}), floats({0.013F}), bytes({1})});
    Custom custom{.shape = {3}};
    custom.add_name("test.Fill");
    add(custom, {reals({2, 5})});
  }

  void add_layers() {
    const Value image = reals({1, 5, 4, 2});
    const Value deep = reals({1, 12, 12, 16});
    add(Conv2d{}, {image, reals({4, 2, 3, 2}), reals({4})});
    add(Conv2d{.groups = 2}, {image, reals({2, 3, 3, 1})});
    add(Conv2d{}, {deep, reals({16, 3, 3, 16}, 0.4F), reals({16})});
    add(ConvTranspose2d{}, {image, reals({2, 2, 3, 2}), reals({2})});
    add(ConvTranspose2d{.groups = 2}, {image, reals({2, 3, 3, 1})});
    add(Linear{}, {reals({2, 5}), reals({3, 5}), reals({3})});
    add(MatMul{}, {reals({2, 3, 4}), reals({4, 5})}, 2);
    add(Attention{}, {reals({2, 3}), reals({3, 3}), reals({3, 4}), reals({2, 3})}, 3);
    add(InstanceNorm{}, {image, reals({2}), reals({2})});
    add(LayerNorm{}, {reals({2, 5}), reals({5}), reals({5})});
    add(Softmax{}, {reals({2, 5})});
    const Pool2d pool{.kernel = {3, 2}};
    add(MaxPool2d{pool}, {image});
    add(MaxPoolIndices2d{pool}, {image});
    add(AvgPool2d{pool}, {image});
    add(AdaptivePool2d{}, {image, longs({2, 3})});
    for (const Op& op : {Op(ReduceSum{{{1, 2}}}), Op(ReduceMean{{{1, 2}}}), Op(ReduceMin{{{3}}}),
                         Op(ReduceMax{{{3}}}), Op(ReduceProd{{{2}}}), Op(CumSum{})}) {
      add(op, {op.as<CumSum>() != nullptr ? reals({3, 4}) : image});
    }
    for (const Cell cell : {Cell::kLstm, Cell::kGru, Cell::kTanh}) {
      const Recurrent layer{cell};
      const int64_t rows = 2 * layer.gates();
      add(layer, {reals({3, 2, rows}), reals({rows, 2}), reals({rows}), longs({3, 2}),
                  reals({2, 2}), reals({2, 2}), reals({6})});
    }
  }

  void add_movement() {
    const Value block = reals({2, 3, 4});
    add(Transpose{{2, 0, 1}}, {block});
    add(Slice{{1, 2}}, {block, longs({1, -1}), longs({9, 0}), longs({1, -2})});
    add(Expand{}, {reals({3, 1}), longs({2, 1, 4})});
    add(Concat{}, {block, reals({2, 3, 4})}, 2);
    add(DepthToSpace{}, {reals({1, 1, 2, 36})});
    add(Pad{{1, 2}}, {block, longs({1, 2, -1, 1}), floats({0.5F})});
    add(Pad{{1, 2}}, {reals({1, 3, 3, 2}), longs({1, 2, 0, 1})});
    add(Reshape{}, {block, longs({4, -1})});
    add(Reshape{.expected = {4, 6}}, {block, longs({4, -1})});
    add(Squeeze{{1}}, {reals({2, 1, 3})});
    add(Unsqueeze{{1}}, {block});
    add(TileCrop{2}, {reals({1, 4, 6})});
    add(Gather{}, {block, indices({3})}, 2);
    add(GatherElements{}, {block, indices({2, 2, 2})}, 2);
    add(GatherNd{}, {block, indices({2, 2})}, 2);
    add(ScatterElements{}, {block, indices({2, 2, 2}), reals({2, 2, 2})}, 3);
    add(ScatterNd{}, {block, indices({3, 2}), reals({3, 4})}, 3);
  }

  void add_searches() {
    add(TopK{}, {reals({4, 5}), longs({2})});
    add(NonZero{}, {any(DType::kBool, {3, 4})});
    add(NonMaxSuppression{},
        {positive({1, 6, 4}), positive({1, 2, 6}), longs({4}), floats({0.1F}), floats({0.3F})}, 2);
    const Value image = reals({1, 4, 5, 2});
    add(GridSample{}, {image, reals({1, 2, 3, 2})}, 2);
    add(GridSample{}, {reals({1, 2, 3, 3, 2}), reals({1, 1, 2, 2, 3})}, 2);
    add(RoiAlign{}, {image, floats({0.5F, 1, 3, 3.5F}, {{1, 4}}), longs({0})}, 3);
    add(Resize{}, {image, longs({3, 7})});
    add(Resize{.as_bytes = true}, {reals({1, 4, 5, 3}, 500), longs({3, 7})});
    add(Resize{.axes = {kWidth}}, {image, longs({8})});
    add(Resize{.sampling = {ResizeFilter::kNearest}}, {image, floats({1.5F, 0.7F})});
    add(Resize{.sampling = {.coordinates = ResizeCoordinates::kCrop}},
        {image, longs({3, 4}), floats({0.1F, 0.2F, 0.9F, 1.2F})});
  }

  void add_pictures() {
    const Value picture = any(DType::kImage, {7, 5});
    const Value planes = positive({1, 3, 2, 3});
    const Value table = positive({1, 3, 3, 3, 3});
    const Value vertices = floats({0, 0.3F, 1, 0, 0.6F, 1, 0, 0.5F, 1}, {{1, 3, 3}});
    add(ReadImage{}, {picture});
    add(ReadImage{.size = {3, 4}}, {picture});
    add(ReadImage{.size = {3, 4}, .fit = ResizeFit::kCover}, {picture});
    add(WriteImage{}, {positive({1, 2, 3, 3})});
    add(WriteImage{.order = ChannelOrder::kGrey}, {positive({1, 2, 3, 1})});
    add(WriteImage{}, {positive({1, 7, 5, 3}), picture}, 2);
    for (const ChannelOrder order : {ChannelOrder::kRgba, ChannelOrder::kBgra}) {
      add(WriteImage{.order = order}, {positive({1, 2, 3, 4})});
    }
    GradeImage wide;
    wide.most = 2;
    add(wide, {picture, positive({3, 300}), table});
    add(Lut3d{}, {planes, table});
    add(AdaptiveLut3d{}, {planes, table, vertices});
    add(Lut3dBackward{}, {reals({1, 3, 2, 3}), planes, table}, 3);
    add(AdaptiveLut3dBackward{}, {reals({1, 3, 2, 3}), planes, table, vertices}, 3);
    add(GradeImage{}, {picture, positive({3, 256}), table});
    add(GradeImage{}, {picture, positive({3, 256}), table, vertices});
    add(ChooseCanvas{}, {longs({300, 500})});
    add(ChooseCanvas{.tile_size = 4, .canvases = {4, 8, 8, 4}}, {longs({5, 9})});
    for (const Value& source : {picture, positive({3, 4, 5}), any(DType::kUint8, {3, 4, 5})}) {
      add(ClipTiles{.tile_size = 2}, {source, longs({3, 2}), longs({4, 2})});
    }
  }

  void add_integer_layers() {
    const Value image = bytes({1, 5, 4, 2});
    const auto layer = [&](const Op& op, const Value& input, const Shape& weight) {
      add(op, {input, bytes(weight), list<int32_t>(DType::kInt32, {-300, 500}),
               list<int32_t>(DType::kInt32, {1 << 30, 1'500'000'000}),
               list<int8_t>(DType::kInt8, {38, 39})});
    };
    layer(IntConv2d{}, image, {2, 3, 2, 2});
    layer(IntConv2d{{}, {.groups = 2}}, image, {2, 3, 3, 1});
    layer(IntLinear{}, bytes({3, 5}), {2, 5});
    add(IntAdd{{}, {0, 0}, {30, 20}, 6}, {image, bytes(image.shape)}, 2);
    add(IntMul{{}, {0, 0}, {1'500'000'000, 37}}, {image, bytes(image.shape)}, 2);
    add(IntPRelu{.weight = 60, .shift = 6}, {image, list<int32_t>(DType::kInt32, {9, -20})});
    add(IntTable{}, {image, bytes({256})});
    add(IntAvgPool2d{{{.kernel = {3, 2}}}}, {image});
    add(IntMean{}, {image});
    add(IntUpsample{{2, 3}}, {bytes({1, 2, 2, 2})});
    add(MaxPool2d{{.kernel = {3, 2}}}, {image});
  }

  void add_dynamic_layers() {
    const Value codes = any(DType::kUint8, {3, 2, 8});
    const Value zeros = any(DType::kUint8, {3, 2});
    const Value x = reals({2, 20});
    add(DequantizeInt4{{3, 4, 5}}, {codes, any(DType::kFloat16, {3, 2}), zeros}, 0);
    add(DynamicLinear{20}, {x, codes, reals({3, 2}, 0.2F), zeros, reals({3})});
    add(DynamicLinear{20}, {x, bytes({3, 20}), reals({3}, 0.01F), bytes({3}), reals({3}),
                            floats({-3}, Shape{}), floats({4}, Shape{})});
    add(DynamicAttention{}, {reals({2, 3}), reals({3, 3}), reals({3, 4}), reals({2, 3})}, 3);
  }

  void add_sizes() {
    const auto number = [](double value) { return longs({std::bit_cast<int64_t>(value)}); };
    add(ShapeOf{{2, 0}}, {reals({2, 3, 4})});
    add(DoubleArithmetic{}, {number(2.25), number(0.5)}, 2);
    add(DoubleArithmetic{DoubleFunction::kWiden}, {longs({90})});
    add(DoubleArithmetic{DoubleFunction::kNarrow}, {number(-62.5)});
    add(ReadNumber{}, {longs({7})});
    add(Require{}, {list<uint8_t>(DType::kBool, {1})});
  }

  void add_camera_features() {
    const Value picture = any(DType::kImage, {7, 5});
    const Value box = floats({0.5F, 1, 3, 3.5F}, {{1, 4}});
    add(ReadImage{.longer_side = 6}, {picture});
    add(SampleImage{}, {picture, reals({2, 2, 3, 2}), positive({5})}, 3);
    add(RoiAlignImage{}, {picture, box, longs({0})}, 3);
    add(SpaceToDepth{}, {reals({1, 6, 6, 2})});
    add(PixelMatMul{}, {reals({1, 2, 3, 2, 3}), reals({1, 2, 3, 2, 2})}, 2);
    add(ReadState{}, {reals({2, 3})}, 0);
    add(ReadState{0, {1}}, {reals({2, 3})}, 0);
    add(WriteState{}, {reals({2, 3})});
    for (const Op& op : {Op(Add{}), Op(Sub{}), Op(Mul{}), Op(Min{}), Op(Max{})})
      add(op, {indices({2, 5}), indices({5})}, 2);
  }

  /// Only whole programs can have blocks, so `control_flow.lutra` freezes those.
  void add_algebra_and_blocks() {
    add(Fourier{0, 2}, {reals({6, 2, 2}), longs({6})});
    add(Fourier{.inverse = true, .one_sided = true}, {reals({3, 2, 2}), longs({5})});
    add(Fourier{1, 0}, {reals({1, 5}), longs({4})});
    add(Solve{}, {floats({1, 3, 2, -1}, {{2, 2}}), reals({2, 3})}, 2);
    add(Noise{}, {longs({2, 5}), longs({3})}, 0);
    add(RoiPool{}, {reals({1, 5, 4, 2}), floats({0.4F, 1, 3, 3.6F}, {{1, 4}}), longs({0})}, 3);
    const Value holds = list<uint8_t>(DType::kBool, {1});
    add(Carry{}, {reals({2, 3}), holds});
    add(Leave{}, {reals({2, 3}), holds, reals({2, 3})});
  }

  std::mt19937 random_{1};
  std::vector<Sample> samples_;
};

}  // namespace

std::vector<Sample> samples() { return Sampler().run(); }

}  // namespace lutra::test
