#include "compiler/torch/lowerings.h"

#include "compiler/ir/trace.h"
#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

namespace {

std::vector<ValueId> given_inputs(const OnnxNode& node) {
  std::vector<ValueId> inputs;
  for (int position = 0; node.has_input(position); ++position) {
    inputs.push_back(node.input(position));
  }
  return inputs;
}

/// (x, weight [N, K]).
ValueId linear(OnnxNode& node) {
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId weight = node.input(1);
  const Dims added = graph.rank(x) == 1 ? Dims{0} : Dims{};
  const ValueId rows = graph.unsqueeze(x, added);
  const bool packs = graph.dtype(x) == DType::kFloat32 && is_weight(graph, weight);
  return graph.squeeze(packs ? graph.add(ops::Linear{}, {rows, weight})
                             : multiply(graph, rows, graph.transpose(weight, {1, 0})),
                       added);
}

/// (queries, keys, values, optional mask). A query whose keys are all masked gives zeros.
ValueId scaled_attention(OnnxNode& node) {
  const ops::Attention op{.scale = node.real("scale").value_or(1), .zeroes_nan = node.has_input(3)};
  return node.add(op, given_inputs(node));
}

/// (image [N, C, H, W], sizes or whole scales [2]). With sizes, `height_scale` and `width_scale`
/// may space the samples.
ValueId interpolate(OnnxNode& node) {
  using enum ops::ResizeFilter;
  const auto filter = node.choice<ops::ResizeFilter>(
      "mode",
      {{"nearest", kNearest}, {"linear", kLinear}, {"cubic", kCubic}, {"lanczos", kLanczos}});
  ops::Resize op{.sampling = ops::Sampling::pytorch(filter, node.flag("antialias"))};
  if (node.flag("exact")) op.sampling.coordinates = ops::ResizeCoordinates::kPytorchPixelCentre;
  if (node.flag("align_corners")) {
    op.sampling.coordinates = op.sampling.antialias ? ops::ResizeCoordinates::kPytorchCorners
                                                    : ops::ResizeCoordinates::kAlignCorners;
  }
  op.height_scale = node.real("height_scale").value_or(0);
  op.as_bytes = node.flag("as_bytes");
  op.width_scale = node.real("width_scale").value_or(0);
  Builder& graph = node.graph();
  const ValueId image = to_channels_last(graph, node.input(0));
  return to_channels_first(graph, graph.add(op, {image, node.input(1)}));
}

/// Tuned operators serve where the windows are the whole image, or tile it.
std::optional<ValueId> pool_evenly(Builder& graph, ValueId image, const Entries& size, bool mean) {
  if (size == Entries{1, 1}) {
    const Dims sides{kHeight, kWidth};
    return graph.add(mean ? Op(ops::ReduceMean{{sides}}) : Op(ops::ReduceMax{{sides}}), {image});
  }
  ops::Pool2d pool;
  for (const int which : {0, 1}) {
    const int64_t side = graph.shape(image)[kHeight + which];
    const int64_t windows = size.at(which).value_or(0);
    if (side < 1 || windows < 1 || side % windows != 0) return std::nullopt;
    pool.kernel[which] = pool.sliding.stride[which] = side / windows;
  }
  if (pool.kernel == Pair{1, 1}) return image;
  return graph.add(mean ? Op(ops::AvgPool2d{pool}) : Op(ops::MaxPool2d{pool}), {image});
}

/// (image [N, C, H, W], size [2]).
ValueId adaptive_pool(OnnxNode& node) {
  using enum ops::Pooled;
  const ops::AdaptivePool2d op{
      node.choice<ops::Pooled>("result", {{"mean", kMean}, {"max", kMax}, {"index", kMaxIndex}})};
  Builder& graph = node.graph();
  const ValueId image = to_channels_last(graph, node.input(0));
  const ValueId size = node.input(1);
  const ValueId general = graph.add(op, {image, size});
  if (op.result == kMaxIndex) return to_channels_first(graph, general);
  return to_channels_first(
      graph, pool_evenly(graph, image, graph.entries(size), op.result == kMean).value_or(general));
}

/// A tensor of one element, as a vector that may decide a shape.
ValueId item(OnnxNode& node) {
  const ValueId number = as_vector(node.graph(), node.input(0));
  return is_known_ahead(node.graph(), number) ? number : node.add(ops::ReadNumber{}, {number});
}

ValueId double_arithmetic(OnnxNode& node) {
  using enum ops::DoubleFunction;
  const auto function = node.choice<ops::DoubleFunction>("function", {{"add", kAdd},
                                                                      {"sub", kSub},
                                                                      {"mul", kMul},
                                                                      {"div", kDiv},
                                                                      {"pow", kPow},
                                                                      {"less", kLess},
                                                                      {"equal", kEqual},
                                                                      {"widen", kWiden},
                                                                      {"narrow", kNarrow},
                                                                      {"floor", kFloor},
                                                                      {"ceil", kCeil},
                                                                      {"round", kRound},
                                                                      {"trunc", kTruncate},
                                                                      {"unpack", kUnpack}});
  return node.add(ops::DoubleArithmetic{function}, given_inputs(node));
}

/// (parts [..., 1 or 2], length [1]).
ValueId fourier(OnnxNode& node) {
  using enum ops::FourierScale;
  const ops::Fourier op{node.integer("axis").value_or(0), node.graph().rank(node.input(0)) - 1,
                        node.flag("inverse"), node.flag("one_sided"),
                        node.choice<ops::FourierScale>(
                            "scale", {{"none", kNone}, {"root", kRoot}, {"length", kLength}})};
  return node.apply(op, 2);
}

/// (a, optional b) -> the solution, or else the inverse.
ValueId solve(OnnxNode& node) {
  const bool checks = node.flag("checks");
  const ValueId a = node.input(0);
  return node.has_input(1) ? add_solve(node.graph(), a, node.input(1), checks)
                           : add_inverse(node.graph(), a, checks);
}

}  // namespace

const Lowerings& torch_lowerings() {
  static const Lowerings all{
      {"torch.AdaptivePool", adaptive_pool},
      {"torch.Attention", scaled_attention},
      {"torch.Dequantize", [](OnnxNode& node) { return node.apply(ops::Dequantize{}, 3); }},
      {"torch.Double", double_arithmetic},
      {"torch.Fourier", fourier},
      {"torch.Interpolate", interpolate},
      {"torch.Item", item},
      {"torch.Linear", linear},
      {"torch.Quantize", [](OnnxNode& node) { return node.apply(ops::Quantize{}, 3); }},
      {"torch.Require", unary<ops::Require>},
      {"torch.Solve", solve},
      {"torch.SumPool", sum_pool},
  };
  return all;
}

}  // namespace lutra::compiler
