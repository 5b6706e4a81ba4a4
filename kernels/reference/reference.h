// What the reference kernels share. They are the oracle for tuned kernels and the compiler's
// constant folder, so they are written to be obviously right: one output at a time, in double.
#pragma once

#include <array>
#include <cstring>
#include <tuple>

#include "runtime/core/float16.h"
#include "runtime/kernel/kernel_registry.h"

namespace lutra::kernels::reference {

using Function = Status (*)(const Op& op, const KernelCall& call);

using ScratchBytes = size_t (*)(const Op& op, const KernelCall& call);
inline size_t no_scratch(const Op& /*op*/, const KernelCall& /*call*/) { return 0; }

enum class Strides : uint8_t { kAny, kDense };

KernelResult make_kernel(const Op& op, Function function, Strides strides, ScratchBytes scratch);

template <class Returned, class T>
T operator_of(Returned (*function)(const T& op, const KernelCall& call));

/// What a kernel function takes: one operator's struct, or an Op if it serves any.
template <auto kFunction>
using OperatorOf = decltype(operator_of(kFunction));

/// Makes a Function of a kernel function, which returns nothing if it cannot fail.
template <auto kFunction>
Status adapt(const Op& op, const KernelCall& call) {
  using T = OperatorOf<kFunction>;
  const auto run = [&] {
    if constexpr (std::same_as<T, Op>) {
      return kFunction(op, call);
    } else {
      return kFunction(op.get<T>(), call);
    }
  };
  if constexpr (std::is_void_v<decltype(run())>) {
    run();
    return {};
  } else {
    return run();
  }
}

/// Inlined, as `add_tuned` is.
template <auto kFunction, Strides kStrides = Strides::kAny, ScratchBytes kScratch = no_scratch>
[[gnu::always_inline]] inline void add(KernelRegistry& registry,
                                       const OpDef& op = kOpDef<OperatorOf<kFunction>>,
                                       DTypeSet dtypes = kAllTypes | kImageOnly) {
  if (!op.selected) return;
  const KernelFactory create = [](const KernelRequest& request) {
    return make_kernel(request.op, adapt<kFunction>, kStrides, kScratch);
  };
  registry.add({&op, "reference", create, dtypes});
}

/// A box of indices.
struct Box {
  Dims begin;
  Dims end;
  /// If set, a cancelled run leaves the rest of the indices out.
  const ThreadPool* threads = nullptr;

  explicit Box(const Shape& shape) : begin(filled_dims(shape.rank(), 0)), end(shape) {}

  /// A box that stops early on a cancel. The kernel must then read nothing that the loop wrote.
  Box until_cancelled(const KernelCall& call) const {
    Box box = *this;
    box.threads = call.threads;
    return box;
  }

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
    for (Dims index = begin; threads == nullptr || !threads->is_stopped();) {
      body(std::as_const(index));
      int axis = index.rank() - 1;
      for (; axis >= 0 && ++index[axis] == end[axis]; --axis) index[axis] = begin[axis];
      if (axis < 0) return;
    }
  }
};

inline Box all_outputs(const KernelCall& call) {
  return Box(call.outputs[0].shape).until_cancelled(call);
}

/// The outputs that an operator with a window rule must compute.
inline Box window_of(const KernelCall& call) {
  const Box all = all_outputs(call);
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

// Both accessors take float32 and float64 alike.

double real_at(const TensorView& view, const Dims& index);
void set_real(const TensorView& view, const Dims& index, double value);
/// The dot product of `count` elements from an index on. The elements of `b` lie `b_step` apart,
/// and may be a compressed weight's.
double dot_at(const TensorView& a, const Dims& in_a, const TensorView& b, const Dims& in_b,
              int64_t b_step, int64_t count);

/// One element of an int32 or int64 tensor.
inline int64_t index_at(const TensorView& indices, const Dims& index) {
  return indices.dtype == DType::kInt32 ? indices.at<int32_t>(index) : indices.at<int64_t>(index);
}

/// Sets each output to `function` of the inputs, which broadcast. It goes a row at a time, since
/// whole weights pass through it while compiling.
template <class Output, class... Inputs>
void map_elements(const KernelCall& call, const auto& function) {
  const Shape shape = call.outputs[0].shape.rank() == 0 ? Shape{1} : call.outputs[0].shape;
  const int last = shape.rank() - 1;
  const auto spread = [&](const TensorView& view) {
    return view.with_layout(view.broadcast_to(shape));
  };
  [&]<size_t... kPositions>(std::index_sequence<kPositions...> /*positions*/) {
    const TensorView output = spread(call.outputs[0]);
    const std::array<TensorView, sizeof...(Inputs)> inputs{spread(call.inputs[kPositions])...};
    Box(shape).with(last, {0, 1}).until_cancelled(call).for_each([&](const Dims& index) {
      Output* results = &output.at<Output>(index);
      const std::tuple rows{&inputs[kPositions].template at<Inputs>(index)...};
      for (int64_t col = 0; col < shape[last]; ++col) {
        results[col] = static_cast<Output>(
            function(std::get<kPositions>(rows)[col * inputs[kPositions].strides[last]]...));
      }
    });
  }(std::index_sequence_for<Inputs...>());
}

void add_algebra(KernelRegistry& registry);
void add_cast(KernelRegistry& registry);
void add_dynamic(KernelRegistry& registry);
void add_elementwise(KernelRegistry& registry);
void add_images(KernelRegistry& registry);
void add_indexing(KernelRegistry& registry);
void add_integers(KernelRegistry& registry);
void add_logic(KernelRegistry& registry);
void add_lookups(KernelRegistry& registry);
void add_movement(KernelRegistry& registry);
void add_noise(KernelRegistry& registry);
void add_products(KernelRegistry& registry);
void add_recurrent(KernelRegistry& registry);
void add_resampling(KernelRegistry& registry);
void add_search(KernelRegistry& registry);
void add_sizes(KernelRegistry& registry);
void add_statistics(KernelRegistry& registry);
void add_warps(KernelRegistry& registry);

}  // namespace lutra::kernels::reference
