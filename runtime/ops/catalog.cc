#include "runtime/ops/catalog.h"

#include <array>

#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/shape.h"

namespace lutra {

namespace {

using namespace ops;

template <class... Ops>
constexpr std::array<const OpDef*, sizeof...(Ops)> kDefsOf{&kOpDef<Ops>...};

constexpr auto kCatalog =
    kDefsOf<Abs, Add, AvgPool2d, Cast, Ceil, Clamp, Concat, Conv2d, ConvTranspose2d, DepthToSpace,
            Div, Erf, Exp, Expand, Floor, Gather, Gelu, HardSigmoid, HardSwish, InstanceNorm,
            LayerNorm, LeakyRelu, Linear, Log, MatMul, Max, MaxPool2d, Min, Mul, Neg, Pad, Pow,
            PRelu, Reciprocal, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, Relu,
            Reshape, Resize, Round, ShapeOf, Sigmoid, Silu, Slice, Softmax, Sqrt, Squeeze, Sub,
            Tanh, Transpose, Unsqueeze>;

}  // namespace

std::span<const OpDef* const> all_op_defs() { return kCatalog; }

const OpDef* find_op_def(std::string_view name) {
  const auto* found = std::ranges::find(kCatalog, name, &OpDef::name);
  return found == kCatalog.end() ? nullptr : *found;
}

}  // namespace lutra
