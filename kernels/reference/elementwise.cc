// Unary and binary operators.
#include "kernels/reference/reference.h"
#include "kernels/reference/scalar.h"
#include "runtime/ops/catalog.h"

namespace lutra::kernels::reference {

namespace {

Status unary(const Op& op, const KernelCall& call) {
  const TensorView& output = call.outputs[0];
  const UnaryFunction function = op.unary();
  with_arithmetic_type(output.dtype, [&]<class T>(T /*type*/) {
    Box(output.shape).for_each([&](const Dims& index) {
      output.at<T>(index) = static_cast<T>(apply(function, Wide<T>{call.inputs[0].at<T>(index)}));
    });
  });
  return {};
}

Status binary(const Op& op, const KernelCall& call) {
  const TensorView& output = call.outputs[0];
  const TensorView a = call.inputs[0].with_layout(call.inputs[0].broadcast_to(output.shape));
  const TensorView b = call.inputs[1].with_layout(call.inputs[1].broadcast_to(output.shape));
  const BinaryKind kind = op.def().binary.value_or(BinaryKind::kAdd);
  bool divides_by_zero = false;
  with_arithmetic_type(output.dtype, [&]<class T>(T /*type*/) {
    Box(output.shape).for_each([&](const Dims& index) {
      if (std::integral<T> && kind == BinaryKind::kDiv && b.at<T>(index) == 0) {
        divides_by_zero = true;
        return;
      }
      output.at<T>(index) =
          static_cast<T>(apply(kind, Wide<T>{a.at<T>(index)}, Wide<T>{b.at<T>(index)}));
    });
  });
  return divides_by_zero ? invalid("an integer is divided by zero") : Status();
}

}  // namespace

void add_elementwise(KernelRegistry& registry) {
  for (const OpDef* op : all_op_defs()) {
    if (op->unary != nullptr) add<unary>(registry, *op);
    if (op->binary) add<binary>(registry, *op);
  }
}

}  // namespace lutra::kernels::reference
