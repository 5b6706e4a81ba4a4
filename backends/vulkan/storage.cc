#include "backends/vulkan/storage.h"

#include <algorithm>

namespace lutra::vulkan {

namespace {

/// Calls `body(elements)` with a span of the tensor's own type. Booleans are bytes.
template <class Data>
auto with_elements(DType dtype, const Shape& shape, Data* data, const auto& body) {
  return with_arithmetic_type(dtype == DType::kBool ? DType::kUint8 : dtype, [&]<class T>(T) {
    using Element = std::conditional_t<std::is_const_v<Data>, const T, T>;
    return body(std::span(static_cast<Element*>(data), static_cast<size_t>(shape.element_count())));
  });
}

/// Calls `visit(a run of the tensor's elements, their place in the box)` for all of the box.
template <class AnyTensor>
void for_each_run(const AnyTensor& tensor, const Box& box, const auto& visit) {
  using Byte = std::conditional_t<std::is_same_v<AnyTensor, Tensor>, const std::byte, std::byte>;
  int outer = box.shape.rank();
  int64_t length = 1;
  while (outer > 0) {
    length *= box.shape[--outer];
    if (box.shape[outer] != tensor.shape[outer]) break;
  }
  const Layout layout = box.within(Layout::dense(tensor.shape));
  for (int64_t first = 0; first < box.shape.element_count(); first += length) {
    int64_t position = layout.offset;
    int64_t rest = first / length;
    for (int axis = outer - 1; axis >= 0; rest /= box.shape[axis--]) {
      position += rest % box.shape[axis] * layout.strides[axis];
    }
    Byte* data = static_cast<Byte*>(tensor.data) + position * element_size(tensor.dtype);
    visit(AnyTensor{tensor.dtype, {length}, data}, first);
  }
}

void download_run(const std::byte* source, int format, const MutableTensor& run) {
  with_elements(run.dtype, run.shape, run.data, [&]<class T>(std::span<T> elements) {
    if (format != kFloats || run.dtype == DType::kFloat32) {
      std::copy_n(source, elements.size_bytes(), std::as_writable_bytes(elements).begin());
      return;
    }
    const std::span floats(reinterpret_cast<const float*>(source), elements.size());
    std::ranges::transform(floats, elements.begin(), [](float x) { return static_cast<T>(x); });
  });
}

}  // namespace

Storage Storage::of(const Operand& tensor) {
  const int bytes = tensor.dtype == DType::kInt8 ? kSignedBytes : kUnsignedBytes;
  return {tensor.shape.element_count(), element_size(tensor.dtype) == 1 ? bytes : kFloats};
}

bool fits_shaders(const Operand& tensor) {
  if (!contains(kIndexTypes, tensor.dtype)) return true;
  return with_elements(tensor.dtype, tensor.shape, tensor.data, [](auto elements) {
    return std::ranges::all_of(elements,
                               [](auto x) { return x > -kIntegerLimit && x < kIntegerLimit; });
  });
}

float number_at(const Operand& tensor, int64_t position) {
  const float number = with_elements(tensor.dtype, tensor.shape, tensor.data, [&](auto elements) {
    return static_cast<float>(elements[position]);
  });
  return tensor.dtype == DType::kBool ? std::min(number, 1.0F) : number;
}

void upload(const Operand& tensor, std::byte* target) {
  with_elements(tensor.dtype, tensor.shape, tensor.data, [&]<class T>(std::span<const T> elements) {
    using Stored = std::conditional_t<sizeof(T) == 1, T, float>;
    auto* stored = reinterpret_cast<Stored*>(target);
    // A caller's boolean may be any byte.
    if (tensor.dtype == DType::kBool) {
      std::ranges::transform(elements, stored, [](T x) { return x != 0; });
    } else {
      std::ranges::transform(elements, stored, [](T x) { return static_cast<Stored>(x); });
    }
  });
}

bool upload(const Operand& tensor, const Box& box, std::byte* target) {
  const Storage storage = Storage::of(tensor);
  bool fits = true;
  for_each_run(tensor, box, [&](const Operand& run, int64_t first) {
    fits = fits && fits_shaders(run);
    upload(run, target + storage.offset_of(first));
  });
  return fits;
}

void download(const std::byte* source, int format, const MutableTensor& tensor, const Box& box) {
  for_each_run(tensor, box, [&](const MutableTensor& run, int64_t first) {
    download_run(source + Storage{0, format}.offset_of(first), format, run);
  });
}

}  // namespace lutra::vulkan
