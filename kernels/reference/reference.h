// What the reference kernels share. They are the oracle for tuned kernels and the compiler's
// constant folder, so they are written to be obviously right: one output at a time, in double.
#pragma once

#include <array>
#include <cstring>
#include <memory>

#include "runtime/core/float16.h"
#include "runtime/executor/kernel_registry.h"

namespace lutra::kernels::reference {

using Function = Status (*)(const Op& op, const KernelCall& call);

using ScratchBytes = size_t (*)(const Op& op, const KernelCall& call);
inline size_t no_scratch(const Op& /*op*/, const KernelCall& /*call*/) { return 0; }

enum class Strides : uint8_t { kAny, kDense };

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(Op op, Function function, Strides strides, ScratchBytes scratch)
      : Kernel({.name = "reference", .strided = strides == Strides::kAny}),
        op_(std::move(op)),
        function_(function),
        scratch_(scratch) {}

  size_t scratch_bytes(const KernelCall& call) const override { return scratch_(op_, call); }
  Status run(const KernelCall& call) const override { return function_(op_, call); }

 private:
  Op op_;
  Function function_;
  ScratchBytes scratch_;
};

template <Function kFunction, Strides kStrides = Strides::kAny, ScratchBytes kScratch = no_scratch>
void add(KernelRegistry& registry, const OpDef& op) {
  registry.add({&op, Isa::kReference, kAllTypes | kImageOnly,
                [](const KernelRequest& request) -> KernelResult {
                  return std::make_unique<FunctionKernel>(request.op, kFunction, kStrides,
                                                          kScratch);
                }});
}

/// A box of indices.
struct Box {
  Dims begin;
  Dims end;

  explicit Box(const Shape& shape) : begin(filled_dims(shape.rank(), 0)), end(shape) {}

  Box with(int64_t axis, Range range) const {
    Box box = *this;
    box.begin[axis] = range.begin;
    box.end[axis] = range.end;
    return box;
  }

  /// Calls `body(index)` in row-major order.
  template <class Body>
  void for_each(const Body& body) const {
    if (!std::ranges::equal(begin, end, std::less())) return;
    for (Dims index = begin;;) {
      body(std::as_const(index));
      int axis = index.rank() - 1;
      for (; axis >= 0 && ++index[axis] == end[axis]; --axis) index[axis] = begin[axis];
      if (axis < 0) return;
    }
  }
};

/// The outputs that an operator with a window rule must compute.
inline Box window_of(const KernelCall& call) {
  const Box all(call.outputs[0].shape);
  return all.end.rank() == 4 ? all.with(kHeight, call.window.rows).with(kWidth, call.window.cols)
                             : all;
}

/// The indices that agree with `index` except along `axes`, where they span `shape`.
inline Box line_through(const Dims& index, const Dims& axes, const Shape& shape) {
  Box box(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!contains(axes, axis)) box = box.with(axis, {index[axis], index[axis] + 1});
  }
  return box;
}

inline void copy_element(const TensorView& source, const Dims& from, const TensorView& target,
                         const Dims& to) {
  std::memmove(target.address(target.position(to)), source.address(source.position(from)),
               element_size(target.dtype));
}

/// Calls `body(T{})`, with T the C++ type of one of kArithmeticTypes.
template <class Body>
auto with_arithmetic_type(DType dtype, const Body& body) {
  if (dtype == DType::kInt8) return body(int8_t{});
  if (dtype == DType::kUint8) return body(uint8_t{});
  if (dtype == DType::kInt32) return body(int32_t{});
  if (dtype == DType::kInt64) return body(int64_t{});
  return body(float{});
}

void add_cast(KernelRegistry& registry);
void add_elementwise(KernelRegistry& registry);
void add_images(KernelRegistry& registry);
void add_lookups(KernelRegistry& registry);
void add_movement(KernelRegistry& registry);
void add_products(KernelRegistry& registry);
void add_resampling(KernelRegistry& registry);
void add_statistics(KernelRegistry& registry);

}  // namespace lutra::kernels::reference
