#include "runtime/ops/catalog.h"

#include <array>

#include "runtime/ops/adaptive_pool.h"
#include "runtime/ops/control.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/custom.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/elementwise.h"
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
#include "runtime/ops/pool.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/recurrent.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/search.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/sizes.h"
#include "runtime/ops/solve.h"
#include "runtime/ops/state.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"

namespace lutra {

namespace {

using namespace ops;

/// The selected operators. Nothing refers to the others, so the linker drops them.
template <class... Ops>
struct CatalogOf {
  static constexpr auto kDefs = [] {
    std::array<const OpDef*, (0 + ... + int{kOpDef<Ops>.selected})> selected{};
    std::ranges::copy_if(std::array{&kOpDef<Ops>...}, selected.begin(), &OpDef::selected);
    return selected;
  }();
};

using Catalog = CatalogOf<
    Abs, AdaptiveLut3d, AdaptiveLut3dBackward, AdaptivePool2d, Add, Attention, AvgPool2d, Bitwise,
    Block, Capture, Carry, Cast, Ceil, ChooseCanvas, Clamp, ClipTiles, Compare, Concat, Conv2d,
    ConvTranspose2d, CumSum, Custom, DepthToSpace, Dequantize, DequantizeInt4, Div,
    DoubleArithmetic, DynamicAttention, DynamicLinear, Erf, Exp, Expand, Floor, Fourier, Gather,
    GatherElements, GatherNd, Gelu, GradeImage, GridSample, HardSigmoid, HardSwish, InstanceNorm,
    IntAdd, IntAvgPool2d, IntConv2d, IntLinear, IntMean, IntMul, IntPRelu, IntTable, IntUpsample,
    LayerNorm, LeakyRelu, Leave, Linear, Log, Lut3d, Lut3dBackward, MatMul, Max, MaxPool2d,
    MaxPoolIndices2d, Min, Mul, Neg, Noise, NonMaxSuppression, NonZero, Pad, PixelMatMul, Pow,
    PRelu, Quantize, ReadImage, ReadNumber, ReadState, Reciprocal, Recurrent, ReduceMax, ReduceMean,
    ReduceMin, ReduceProd, ReduceSum, Relu, Remainder, Repeat, Require, Reshape, Resize, RoiAlign,
    RoiAlignImage, RoiPool, Round, SampleImage, ScatterElements, ScatterNd, Select, ShapeOf,
    Sigmoid, Silu, Slice, Softmax, Softplus, Solve, SpaceToDepth, Sqrt, Squeeze, Sub, Tanh,
    TileCrop, TopK, Transpose, Trigonometric, Unsqueeze, WriteImage, WriteState>;

}  // namespace

std::span<const OpDef* const> all_op_defs() { return Catalog::kDefs; }

const OpDef* find_op_def(std::string_view name) {
  const auto* found = std::ranges::find(Catalog::kDefs, name, &OpDef::name);
  return found == Catalog::kDefs.end() ? nullptr : *found;
}

}  // namespace lutra
