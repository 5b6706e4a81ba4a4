#include "bindings/c/self_test/sample.h"

#include <cmath>

#include "runtime/core/dtype.h"
#include "runtime/core/float16.h"
#include "runtime/core/image.h"
#include "runtime/ops/matmul.h"
#include "runtime/program/program_data.h"

namespace lutra::self_test {

Frame::Frame(PixelFormat format, const Shape& sides) : bytes_(4 * sides.element_count()) {
  const auto height = static_cast<int32_t>(sides[0]);
  const auto width = static_cast<int32_t>(sides[1]);
  if (format == PixelFormat::kYuv420) {
    image_ = MutableImage::nv12(bytes_, width, height).encoded(YuvEncoding::kBt709Limited);
  } else {
    const int32_t step = pixel_bytes(format);
    image_ = {format, width, height, {{{bytes_, width * step, step}}}};
  }
}

float Sample::uniform(float low, float high) {
  return low +
         (high - low) * static_cast<float>(engine_()) / static_cast<float>(std::minstd_rand::max());
}

ValueId Sample::allocate(DType dtype, const Shape& shape) {
  Result<Buffer> buffer = Buffer::allocate(byte_size(dtype, shape));
  if (!buffer) status_ = buffer.error();
  const void* data = buffer ? storage_->emplace_back(*std::move(buffer)).data() : nullptr;
  method_.values.push_back({dtype, shape, data});
  return static_cast<ValueId>(method_.values.size() - 1);
}

ValueId Sample::noise(const Shape& shape, float low, float high, DType dtype) {
  const auto as = [&](auto convert) {
    return constant(dtype, shape, [&](int64_t /*at*/) { return convert(uniform(low, high)); });
  };
  if (dtype == DType::kFloat32) return as([](float real) { return real; });
  if (dtype == DType::kFloat16) return as([](float real) { return Float16::from(real); });
  if (dtype == DType::kInt32)
    return as([](float real) { return static_cast<int32_t>(std::lrint(real)); });
  return as([](float real) { return static_cast<uint8_t>(std::lrint(real)); });
}

ValueId Sample::integers(const Dims& numbers) {
  return constant(DType::kInt64, {numbers.rank()}, [&](int64_t at) { return numbers[at]; });
}

ValueId Sample::declare_input(const Tensor& tensor) {
  const Result<ValueId> id = method_.add_input(
      {join_text("input_", inputs_.size()), tensor.dtype, {{tensor.shape, tensor.shape}}});
  if (!id) status_ = id.error();
  inputs_.push_back(tensor);
  return id ? *id : allocate(DType::kFloat32, tensor.shape);
}

ValueId Sample::input(const Shape& shape, float low, float high) {
  const ValueId elements = noise(shape, low, high);
  const ValueId given = declare_input(Tensor(method_.values[elements]));
  const ValueId passed = through_identity(given);
  // As an output, it keeps the next node from being fused into the identity.
  if (passed != given) add_output(passed);
  return passed;
}

ValueId Sample::image(PixelFormat format, const Shape& sides, Orientation turn) {
  auto& [frame, view] = images_.emplace_back(Frame(format, sides), Image());
  for (uint8_t& byte : frame.bytes()) byte = static_cast<uint8_t>(uniform(0, UINT8_MAX));
  view = frame.image().oriented(turn);
  return declare_input(view);
}

ValueId Sample::through_identity(ValueId value) {
  // A shorter sum does not count as a product.
  constexpr int64_t kLeastTerms = 9;
  const Operand operand = method_.values[value];
  const int64_t size = operand.shape[operand.shape.rank() - 1];
  if (!is_for_halves_ || operand.dtype != DType::kFloat32 || size < kLeastTerms) return value;
  const auto identity = [&](int64_t at) { return at / size == at % size ? 1.0F : 0.0F; };
  return add(ops::Linear{}, {value, constant(DType::kFloat32, {size, size}, identity)});
}

ValueId Sample::add(const Op& op, std::vector<ValueId> inputs) {
  const ValueId first = inputs[0];
  if (!status_) return first;
  const Result<ValueId> result =
      method_.add_node(op, join_text("node_", method_.nodes.size()), std::move(inputs));
  if (!result) status_ = result.error();
  return result ? *result : first;
}

void Sample::add_output(ValueId value) {
  method_.outputs.push_back({join_text("output_", method_.outputs.size()), value});
}

void Sample::output(ValueId value) { add_output(through_identity(value)); }

void Sample::draw(ValueId picture, PixelFormat format) {
  add_output(picture);
  drawn_.emplace_back(format, shape(picture));
}

std::vector<Frame> Sample::make_frames() const {
  std::vector<Frame> frames;
  frames.reserve(drawn_.size());
  for (const auto& [format, sides] : drawn_) frames.emplace_back(format, sides);
  return frames;
}

Program Sample::program(Method method) const {
  auto data = std::make_shared<ProgramData>();
  data->file.owner = storage_;
  method.name = "forward";
  data->methods.push_back(std::move(method));
  return ProgramData::publish(std::move(data));
}

}  // namespace lutra::self_test
