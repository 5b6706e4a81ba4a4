#include "backends/coreml/offline/source.h"

#include "backends/claims.h"
#include "backends/coreml/offline/mil_builder.h"
#include "runtime/ops/dynamic.h"
#include "runtime/ops/image.h"
#include "runtime/ops/integer.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/resize.h"

namespace lutra::mil {

namespace {

bool is_defined_on_images(const Op& op) {
  using namespace ops;
  return is_any<AvgPool2d, Conv2d, ConvTranspose2d, DepthToSpace, InstanceNorm, IntAvgPool2d,
                IntConv2d, IntMean, IntUpsample, MaxPool2d, ReadImage, Resize, SpaceToDepth,
                WriteImage>(op);
}

bool keeps_axes(const Op& op) {
  return op.def().permute_axes != nullptr || is_any<ops::IntPRelu, ops::IntTable>(op);
}

bool computes_in_floats(const Node& node, Operands values) {
  using namespace ops;
  if (is_any<Dequantize, DynamicAttention, DynamicLinear, Quantize>(node.op)) return false;
  const auto is_float = [&](ValueId id) { return values[id].dtype == DType::kFloat32; };
  return std::ranges::any_of(node.inputs, is_float) || is_float(node.outputs[0]);
}

}  // namespace

Type Source::type_for(DType dtype) const { return type_of(coreml::feature_type(dtype, is_half())); }

std::vector<bool> find_images(const Method& method) {
  std::vector<bool> is_image(method.values.size());
  bool has_grown = false;
  const auto visit = [&](const Node& node) {
    std::vector<ValueId> ids = data_inputs_of(node);
    ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
    std::erase_if(ids, [&](ValueId id) {
      return method.values[id].data != nullptr || method.values[id].shape.rank() != 4;
    });
    const bool meets_one =
        std::ranges::any_of(ids, [&](ValueId id) -> bool { return is_image[id]; });
    if (!is_defined_on_images(node.op) && !(keeps_axes(node.op) && meets_one)) return;
    for (const ValueId id : ids) {
      has_grown |= !is_image[id];
      is_image[id] = true;
    }
  };
  do {
    has_grown = false;
    std::ranges::for_each(method.nodes, visit);
    std::for_each(method.nodes.rbegin(), method.nodes.rend(), visit);
  } while (has_grown);
  return is_image;
}

std::vector<bool> choose_halves(const Method& method, bool allows_low_precision) {
  const bool has_plan = method.has_precision_plan();
  std::vector<bool> in_halves(method.values.size());
  for (const Node& node : method.nodes) {
    const bool is_planned = has_plan && computes_in_floats(node, method.values);
    for (const ValueId id : node.outputs) {
      in_halves[id] = node.holds_in_halves || (allows_low_precision && !is_planned);
    }
  }
  return in_halves;
}

}  // namespace lutra::mil
