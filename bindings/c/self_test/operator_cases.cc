#include "bindings/c/self_test/case_list.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/integer.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"

namespace lutra::self_test {

namespace {

using namespace ops;

constexpr Sliding kHalving{{2, 2}, {1, 1}, {1, 1}, {1, 1}};
constexpr Normalization kImageNet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};

void add_convolutions(CaseList& list) {
  const struct {
    const char* name;
    Shape shape;
    Filter filter;
  } layers[] = {{"conv 1x1", kFeatures, {67}},
                {"conv 3x3 of a picture", {1, 21, 27, 3}, {19, 3, 2}},
                {"conv 3x3 to a picture", kFeatures, {3, 3}},
                {"conv 3x3, strided", kFeatures, {35, 3, 2}},
                {"conv 3x3, dilated", {1, 9, 11, 17}, {19, 3, 1, 1, 2}},
                {"conv 3x3, grouped", kFeatures, {45, 3, 1, 5}},
                {"depthwise 3x3", kFeatures, {35, 3, 1, 35}},
                {"depthwise 3x3, strided", kFeatures, {35, 3, 2, 35}},
                {"depthwise 5x5", kFeatures, {35, 5, 1, 35}},
                {"depthwise 7x7", kFeatures, {35, 7, 1, 35}}};
  for (const auto& [name, shape, filter] : layers) {
    list.add_conv(name, shape, filter);
    list.add_conv(join_text("int8 ", name), shape, filter, Weights::kBytes, Arithmetic::kInt8);
  }
  // Each of Winograd's output tiles is the fastest at one of these sizes.
  list.add_conv("conv 3x3 of 2x22", {1, 2, 22, 95}, {80, 3});
  list.add_conv("conv 3x3 of 9x15", {1, 9, 15, 47}, {61, 3});
  list.add_conv("conv 3x3 of 23x27", {1, 23, 27, 31}, {45, 3});
  list.add("conv 1x1 of mostly zeros", {1, 11, 13, 67}, [](Sample& s, ValueId x) {
    const ValueId lowered = s.add(Sub{}, {x, s.filled({}, 1.8F)});
    return conv(s, s.add(Relu{}, {lowered}), {131});
  });
  list.add("conv with a residual and prelu", kFeatures, [](Sample& s, ValueId x) {
    return s.add(PRelu{}, {sum(s, conv(s, x, {35}), x), s.noise({35}, 0, 0.5F)});
  });
  list.add("transposed conv", {1, 5, 7, 19}, [](Sample& s, ValueId x) {
    const ConvTranspose2d op{{2, 2}, {1, 1}, {1, 1}, {1, 1}};
    return s.add(op, {x, s.noise({21, 4, 4, 19}, -0.2F, 0.2F), s.noise({21}, -1, 1)});
  });
}

void add_products(CaseList& list) {
  const auto layer = [](Weights weights, int64_t outputs) {
    return [=](Sample& s, ValueId x) { return linear(s, x, outputs, weights); };
  };
  for (const int64_t rows : {1, 19}) {
    const std::string size = join_text(" of ", rows, "x131");
    list.add("linear" + size, {rows, 131}, layer(Weights::kFloats, 133));
    list.add("int8 linear" + size, {rows, 131}, layer(Weights::kBytes, 133), Arithmetic::kInt8);
    for (const Weights weights : {Weights::kBytes, Weights::kNibbles}) {
      list.add(
          join_text("dynamic linear", size, weights == Weights::kBytes ? ", int8" : ", int4"),
          {rows, 131}, [=](Sample& s, ValueId x) { return dynamic_linear(s, x, 133, weights); },
          Arithmetic::kDynamicInt8);
    }
  }
  // Only a large layer keeps its weights compressed.
  list.add("linear, fp16 weights", {3, 259}, layer(Weights::kHalves, 515));
  list.add("linear, int8 weights", {3, 259}, layer(Weights::kBytes, 515));
  list.add("linear, int4 weights", {3, 259}, layer(Weights::kNibbles, 515));
  list.add("matmul", {2, 19, 67},
           [](Sample& s, ValueId x) { return s.add(MatMul{}, {x, s.input({2, 67, 37})}); });
  list.add("pixel_matmul", {1, 11, 13, 2, 11},
           [](Sample& s, ValueId x) { return s.add(PixelMatMul{}, {x, x}); });
  const auto attend = [](const Op& op) {
    return [=](Sample& s, ValueId queries) {
      return s.add(op, {queries, s.input({1, 2, 67, 35}), s.input({1, 2, 67, 35}),
                        s.noise({19, 67}, -1, 0)});
    };
  };
  list.add("attention", {1, 2, 19, 35}, attend(Attention{0.17F}));
  list.add("dynamic attention", {1, 2, 19, 35}, attend(DynamicAttention{{0.17F}}),
           Arithmetic::kDynamicInt8);
}

/// These come from the catalog, so a new one needs no case.
void add_elementwise(CaseList& list) {
  for (const OpDef* def : all_op_defs()) {
    if (def->unary == nullptr && !def->binary) continue;
    const Op op = def == &kOpDef<Clamp> ? Clamp{{}, -1, 1.5F} : *def->decode({});
    const float low = is_any<Log, Sqrt, Reciprocal, Div, Pow>(op) ? 0.1F : -4;
    const auto build = [=](Sample& s) {
      std::vector<ValueId> inputs{s.input(kFeatures, low, 4)};
      if (def->binary == BinaryKind::kPRelu) {
        inputs.push_back(s.noise({kFeatures[kChannels]}, 0, 0.5F));
      } else if (def->binary) {
        inputs.push_back(s.input(kFeatures, low, 4));
      }
      s.output(s.add(op, std::move(inputs)));
    };
    list.cases.push_back({std::string(def->name), build});
  }
  list.add_node("gelu by tanh", Gelu{{}, GeluForm::kTanh});
  list.add("mul by channel", kFeatures,
           [](Sample& s, ValueId x) { return s.add(Mul{}, {x, s.input({1, 1, 1, 35})}); });
}

void add_statistics(CaseList& list) {
  const auto norm = [](const Op& op) {
    return [=](Sample& s, ValueId x) { return normalize(s, op, x); };
  };
  list.add("instance_norm", {1, 9, 27, 67}, norm(InstanceNorm{}));
  list.add("group norm", {1, 9, 27, 68}, norm(InstanceNorm{1e-5F, 4}));
  list.add("layer_norm", {1, 13, 67}, norm(LayerNorm{}));
  list.add_node("softmax", Softmax{3});
  list.add_node("max_pool2d", MaxPool2d{{kHalving, {3, 3}}});
  list.add_node("avg_pool2d", AvgPool2d{{kHalving, {3, 3}}});
  list.add_node("global mean", ReduceMean{{{kHeight, kWidth}}});
  list.add_node("reduce_mean", ReduceMean{{{kWidth}}});
  list.add_node("reduce_sum", ReduceSum{{{kHeight}}});
  list.add_node("reduce_sum of channels", ReduceSum{{{kChannels}}});
  list.add_node("reduce_min", ReduceMin{{{kHeight}}});
  list.add_node("reduce_max", ReduceMax{{{kHeight, kWidth}}});
}

void add_movement(CaseList& list) {
  list.add_node("transpose", Transpose{{0, 3, 1, 2}});
  list.add_node("transpose to planes", Transpose{{0, 3, 1, 2}}, {1, 11, 37, 3});
  list.add_node("slice", Slice{{1, 3}}, kFeatures, {{1, 2}, {9, 33}, {2, 1}});
  list.add_node("expand", Expand{}, {1, 1, 13, 35}, {kFeatures});
  list.add_node("reshape", Reshape{}, kFeatures, {{13, 11, 35}});
  list.add_node("squeeze", Squeeze{{0}});
  list.add_node("unsqueeze", Unsqueeze{{0}});
  list.add_node("pad", Pad{{1, 2}}, kFeatures, {{1, 2, 3, 1}});
  list.add_node("pad by reflection", Pad{{1, 2}, PadMode::kReflect}, kFeatures, {{1, 2, 3, 1}});
  list.add_node("depth_to_space", DepthToSpace{2, true}, {1, 5, 7, 44});
  list.add_node("space_to_depth", SpaceToDepth{2, true}, {1, 6, 10, 11});
  list.add_node("tile_crop", TileCrop{11}, {3, 22, 33});
  list.add("concat", kFeatures, [](Sample& s, ValueId x) {
    return s.add(Concat{kChannels}, {x, s.input({1, 11, 13, 10}), x});
  });
  const auto resize = [](ResizeFilter filter, bool antialias) {
    return Resize{.sampling = Sampling::pytorch(filter, antialias)};
  };
  list.add_node("resize, nearest", resize(ResizeFilter::kNearest, false), kFeatures, {{22, 26}});
  list.add_node("resize, bilinear", resize(ResizeFilter::kLinear, false), kFeatures, {{19, 27}});
  list.add_node("resize, bicubic", resize(ResizeFilter::kCubic, false), {1, 11, 37, 3}, {{19, 50}});
  list.add_node("resize, antialiased", resize(ResizeFilter::kLinear, true), kFeatures, {{4, 5}});
}

void add_integers(CaseList& list) {
  const auto add_node = [&](const char* name, const Op& op) {
    list.add_node(name, op, kFeatures, {}, Arithmetic::kInt8);
  };
  const auto add = [&](const char* name, const Body& body) {
    list.add(name, kFeatures, body, Arithmetic::kInt8);
  };
  constexpr IntAverage kAverage{kZero, 1, {kZero}};
  add_node("int8 max_pool2d", MaxPool2d{{kHalving, {3, 3}}});
  add_node("int_avg_pool2d", IntAvgPool2d{{{kHalving, {3, 3}}}, kAverage});
  add_node("int_mean", IntMean{{kZero, 8, {kZero}}});
  add_node("int_upsample, nearest", IntUpsample{{2, 2}});
  add_node("int_upsample, bilinear", IntUpsample{{2, 2}, true});
  add("int_add", [](Sample& s, ValueId x) { return sum(s, x, quantize(s, s.input(kFeatures))); });
  add("int_mul", [](Sample& s, ValueId x) {
    const IntMul op{{}, {kZero, kZero}, Rescale::of(1.0 / 60), {kZero}};
    return s.add(op, {x, quantize(s, s.input(kFeatures))});
  });
  add("int_prelu", [](Sample& s, ValueId x) {
    const IntPRelu op{kZero, 1 << 12, 12, {kZero}};
    return s.add(op, {x, s.noise({35}, 0, 1 << 11, DType::kInt32)});
  });
  add("int_table", [](Sample& s, ValueId x) {
    return s.add(IntTable{}, {x, s.noise({IntTable::kEntries}, INT8_MIN, INT8_MAX, DType::kInt8)});
  });
}

ValueId ramps(Sample& s, const Shape& shape) {
  const int64_t points = shape[shape.rank() - 1];
  return s.constant(DType::kFloat32, shape, [&](int64_t at) {
    const float even = static_cast<float>(at % points) / static_cast<float>(points - 1);
    return even * (1 + even) / 2;
  });
}

void add_lookups(CaseList& list) {
  constexpr Shape kPlanes{1, 3, 7, 37};
  constexpr Shape kTable{1, 3, 9, 9, 9};
  const auto add = [&](const char* name, const Op& op) {
    const auto build = [=](Sample& s) {
      std::vector<ValueId> inputs;
      if (is_any<Lut3dBackward, AdaptiveLut3dBackward>(op)) inputs.push_back(s.input(kPlanes));
      inputs.insert(inputs.end(), {s.input(kPlanes, 0, 1), s.noise(kTable, 0, 1)});
      if (inputs.size() < op.def().arity.min) inputs.push_back(ramps(s, {1, 3, 9}));
      const ValueId first = s.add(op, std::move(inputs));
      for (ValueId at = 0; s.status() && at < op.def().output_count; ++at) s.output(first + at);
    };
    list.cases.push_back({name, build});
  };
  add("lut3d", Lut3d{});
  add("lut3d, tetrahedral", Lut3d{{LutInterpolation::kTetrahedral}});
  add("adaptive_lut3d", AdaptiveLut3d{});
  add("lut3d_backward", Lut3dBackward{});
  add("adaptive_lut3d_backward", AdaptiveLut3dBackward{});
}

void add_images(CaseList& list, PixelFormat format, const char* name) {
  constexpr Shape kSides{22, 74};
  const auto add = [&](const char* what, std::function<void(Sample&)> build) {
    list.cases.push_back({join_text(what, ", ", name), std::move(build)});
  };
  add("read_image", [=](Sample& s) {
    const ReadImage op{.normalization = kImageNet};
    s.output(conv(s, s.add(op, {s.image(format, kSides)}), {3, 3}));
  });
  add("read_image, turned and shrunk", [=](Sample& s) {
    const ReadImage op{
        Sampling::pytorch(ResizeFilter::kLinear, true), kImageNet, ChannelOrder::kRgb, {27, 9}};
    s.output(s.add(op, {s.image(format, kSides, Orientation::kRotate90)}));
  });
  add("write_image", [=](Sample& s) {
    const ValueId colors = conv(s, s.input({1, kSides[0], kSides[1], 3}), {3, 3});
    s.draw(s.add(WriteImage{kImageNet}, {colors}), format);
  });
  add("sample_image", [=](Sample& s) {
    const ValueId picture = s.image(format, kSides, Orientation::kRotate90);
    s.output(s.add(SampleImage{}, {picture, s.noise({2, 5, 19, 2}, -1.1F, 1.1F)}));
  });
  add("roi_align_image", [=](Sample& s) {
    const ValueId picture = s.image(format, kSides);
    s.output(s.add(RoiAlignImage{{{5, 7}}}, {picture, s.noise({2, 4}, 0, 22), s.integers({0, 0})}));
  });
  add("per-pixel work", [=](Sample& s) {
    const ValueId colors = s.add(ReadImage{}, {s.image(format, kSides)});
    const ValueId mask = s.add(Resize{}, {s.input({1, 5, 9, 1}, 0, 1), s.integers(kSides)});
    s.draw(s.add(WriteImage{}, {s.add(Mul{}, {colors, mask})}), format);
  });
  add("clip_tiles", [=](Sample& s) {
    const ClipTiles op{Sampling::pytorch(ResizeFilter::kLinear, true), kImageNet, 16};
    s.output(s.add(op, {s.image(format, kSides), s.integers({14, 48}), s.integers({16, 48})}));
  });
  for (const auto how : {LutInterpolation::kTrilinear, LutInterpolation::kTetrahedral}) {
    add(how == LutInterpolation::kTrilinear ? "grade_image" : "grade_image, tetrahedral",
        [=](Sample& s) {
          const ValueId picture = s.image(format, kSides);
          const ValueId levels = ramps(s, {3, GradeImage::kLevels});
          const ValueId table = s.noise({1, 3, 5, 5, 5}, 0.3F, 0.7F);
          s.draw(s.add(GradeImage{{how}}, {picture, levels, table}), format);
        });
  }
}

}  // namespace

std::vector<Case> operator_cases() {
  CaseList list;
  for (const auto add : {add_convolutions, add_products, add_elementwise, add_statistics,
                         add_movement, add_integers, add_lookups, add_glue}) {
    add(list);
  }
  add_images(list, PixelFormat::kRgb, "RGB");
  add_images(list, PixelFormat::kRgba, "RGBA");
  add_images(list, PixelFormat::kYuv420, "YUV");
  return std::move(list.cases);
}

}  // namespace lutra::self_test
