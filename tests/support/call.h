// The inputs and the results of one run, in memory of their own. It needs only the runtime.
#pragma once

#include <random>
#include <vector>

#include "lutra/lutra.h"

namespace lutra::test {

/// An image's bytes are dense RGBA.
struct Value {
  DType dtype = DType::kFloat32;
  Shape shape;
  std::vector<uint8_t> bytes{};

  static Value zeros(DType dtype, const Shape& shape);
  static Value copy_of(const Tensor& tensor);
  /// Floats lie from 0.1 to 1 and indices are 0 or 1, so that nearly any operator takes them.
  static Value mild(DType dtype, const Shape& shape, std::mt19937& random);

  /// Of an array.
  Tensor tensor() const { return {dtype, shape, bytes.data()}; }

  template <class T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  bool operator==(const Value& other) const = default;
};

using Values = std::vector<Value>;

/// Each open size is as near to `size` as the input's first range allows.
Values mild_inputs(const MethodInfo& method, int64_t size, std::mt19937& random);

/// Runs it, with a frame for each image that it draws.
Result<Values> call(Executor& executor, const Values& inputs);

/// For the programs that have the operator "test.Fill", which sets each byte of its output.
CustomOperator fill_operator();

}  // namespace lutra::test
