#include "bindings/python/native/arrays.h"

#include "host/error.h"
#include "runtime/core/dims.h"
#include "runtime/core/dtype.h"
#include "runtime/platform/huge_pages.h"

namespace lutra::python {

namespace {

/// The element type for each DType. No array has the entry for an image.
constexpr std::array kElementTypes{
    nb::dtype<float>(),
    nb::dlpack::dtype{static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1},
    nb::dtype<int8_t>(),
    nb::dtype<uint8_t>(),
    nb::dtype<int32_t>(),
    nb::dtype<int64_t>(),
    nb::dtype<bool>(),
    nb::dlpack::dtype{},
    nb::dtype<double>(),
};

/// An array's dtype, shape and data, whatever its strides.
Tensor describe(const GivenArray& array) {
  const auto* type = std::ranges::find(kElementTypes, array.dtype());
  if (type == kElementTypes.end()) refuse("Lutra has no such dtype");
  const Shape shape(std::span(array.shape_ptr(), array.ndim()));
  or_refuse(check_shape(shape));
  return {static_cast<DType>(type - kElementTypes.begin()), shape, array.data()};
}

bool is_dense(const GivenArray& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return array.size() == 0;
    stride *= static_cast<int64_t>(array.shape(axis));
  }
  return true;
}

}  // namespace

Tensor tensor_of(const GivenArray& array) {
  const Tensor tensor = describe(array);
  if (!is_dense(array)) refuse("the array is not contiguous");
  return tensor;
}

OwnedTensor OwnedTensor::allocate(DType dtype, const Shape& shape) {
  // NumPy takes a null pointer as a request to allocate.
  const size_t size = std::max<size_t>(byte_size(dtype, shape), 1);
  // With a stricter alignment, glibc would not reuse the last result's pages.
  Buffer buffer = or_refuse(Buffer::allocate(size, alignof(std::max_align_t)));
  prefer_huge_pages(buffer);
  return {dtype, shape, std::move(buffer)};
}

OwnedTensor OwnedTensor::copy_of(const Tensor& tensor) {
  OwnedTensor copy = allocate(tensor.dtype, tensor.shape);
  std::copy_n(static_cast<const std::byte*>(tensor.data), byte_size(tensor.dtype, tensor.shape),
              copy.bytes.data());
  return copy;
}

NumpyArray OwnedTensor::to_numpy() && {
  auto held = std::make_unique<Buffer>(std::move(bytes));
  const nb::capsule owner(held.get(),
                          [](void* buffer) noexcept { delete static_cast<Buffer*>(buffer); });
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return {held.release()->data(),
          sizes.size(),
          sizes.data(),
          owner,
          nullptr,
          kElementTypes.at(static_cast<size_t>(dtype))};
}

}  // namespace lutra::python
