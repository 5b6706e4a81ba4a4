#include "tests/support/call.h"

#include <cstring>
#include <deque>

#include "runtime/core/error.h"
#include "runtime/core/float16.h"
#include "runtime/core/tensor_view.h"

namespace lutra::test {

namespace {

template <class Pixels>
Pixels as_rgba(auto& value) {
  return Pixels::rgba(value.bytes, static_cast<int32_t>(value.shape[1]),
                      static_cast<int32_t>(value.shape[0]));
}

}  // namespace

Value Value::zeros(DType dtype, const Shape& shape) {
  const size_t bytes = byte_size(dtype == DType::kImage ? DType::kInt32 : dtype, shape);
  return {dtype, shape, std::vector<uint8_t>(bytes)};
}

Value Value::copy_of(const Tensor& tensor) {
  Value copy = zeros(tensor.dtype, tensor.shape);
  std::copy_n(static_cast<const uint8_t*>(tensor.data), copy.bytes.size(), copy.bytes.begin());
  return copy;
}

Value Value::mild(DType dtype, const Shape& shape, std::mt19937& random) {
  Value value = zeros(dtype, shape);
  const auto fill = [&]<class T>(T /*type*/, const auto& make) {
    for (T& element : value.elements<T>()) element = static_cast<T>(make());
  };
  const auto real = [&] { return static_cast<float>(103 + random() % 921) / 1024; };
  const auto bit = [&] { return random() % 2; };
  if (dtype == DType::kFloat32) {
    fill(float{}, real);
  } else if (dtype == DType::kFloat16) {
    fill(Float16{}, [&] { return Float16::from(real()); });
  } else if (dtype == DType::kInt32) {
    fill(int32_t{}, bit);
  } else if (dtype == DType::kInt64) {
    fill(int64_t{}, bit);
  } else {
    fill(uint8_t{}, [&] { return dtype == DType::kBool ? bit() : random(); });
  }
  return value;
}

Values mild_inputs(const MethodInfo& method, int64_t size, std::mt19937& random) {
  Values inputs;
  for (const InputInfo& input : method.inputs) {
    auto [shape, max] = input.shapes[0];
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = std::clamp(size, shape[axis], max[axis]);
    }
    inputs.push_back(Value::mild(input.dtype, shape, random));
  }
  return inputs;
}

Result<Values> call(Executor& executor, const Values& inputs) {
  std::deque<Image> images;
  std::vector<Tensor> tensors;
  for (const Value& input : inputs) {
    tensors.push_back(input.dtype == DType::kImage ? images.emplace_back(as_rgba<Image>(input))
                                                   : input.tensor());
  }
  LUTRA_ASSIGN(std::span<const Tensor> outputs, executor.prepare(tensors));
  Values results(outputs.size());
  std::vector<MutableImage> frames;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto& [dtype, shape, data] = outputs[index];
    if (dtype != DType::kImage) continue;
    if (!is_known(shape)) return unsupported("a frame's size depends on data");
    frames.push_back(as_rgba<MutableImage>(results[index] = Value::zeros(dtype, shape)));
  }
  LUTRA_ASSIGN(outputs, executor.run(tensors, frames));
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].dtype != DType::kImage) results[index] = Value::copy_of(outputs[index]);
  }
  return results;
}

CustomOperator fill_operator() {
  return {"test.Fill", [](const CustomCall& call) {
            const auto& [dtype, shape, data] = call.output;
            std::memset(data, 1, byte_size(dtype, shape));
            return Status();
          }};
}

}  // namespace lutra::test
