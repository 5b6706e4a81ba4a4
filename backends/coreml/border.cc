#include "backends/coreml/border.h"

#include <limits>

#include "runtime/core/buffer_access.h"
#include "runtime/core/float16.h"
#include "runtime/core/image.h"
#include "runtime/kernel/patches.h"

namespace lutra::coreml {

namespace {

/// A caller's boolean may be any byte, so it cannot be read as a bool.
enum class Boolean : uint8_t {};

#if defined(__aarch64__)
float load(Float16 half) { return std::bit_cast<__fp16>(half); }
Float16 to_half(float real) { return std::bit_cast<Float16>(static_cast<__fp16>(real)); }
#else
float load(Float16 half) { return half.to_float(); }
Float16 to_half(float real) { return Float16::from(real); }
#endif

float load(Boolean flag) { return flag == Boolean{} ? 0 : 1; }
template <class T>
T load(T number) {
  return number;
}

template <class To, class From>
bool store(From number, To& target) {
  if constexpr (std::is_same_v<To, Float16>) {
    target = to_half(number);
  } else if constexpr (std::is_same_v<To, Boolean>) {
    target = static_cast<Boolean>(number != 0);
  } else {
    if constexpr (sizeof(To) < sizeof(From)) {
      using Limits = std::numeric_limits<To>;
      const bool fits = number >= Limits::min() && number <= Limits::max();
      if (!fits) return false;
    }
    target = static_cast<To>(number);
  }
  return true;
}

template <class From, class To>
bool convert_elements(const TensorView& source, const TensorView& target) {
  bool all_fit = true;
  ThreadPool this_thread;
  Patches({source, target}).for_each(this_thread, [&](const Patch& patch) {
    const Patch::Part from = patch.parts[0];
    const Patch::Part to = patch.parts[1];
    for (int64_t row = 0; row < patch.rows; ++row) {
      const From* inputs = source.data<From>() + from.position + row * from.row_step;
      To* outputs = target.data<To>() + to.position + row * to.row_step;
      for (int64_t col = 0; col < patch.cols; ++col) {
        if (!store(load(inputs[col * from.col_step]), outputs[col * to.col_step])) all_fit = false;
      }
    }
  });
  return all_fit;
}

enum class Direction : uint8_t { kToCoreMl, kFromCoreMl };

/// The array has the value's `feature_type`, and neither view has an offset.
bool convert(const TensorView& value, const TensorView& array, Direction direction) {
  const auto between = [&]<class Value, class Array>(Value /*type*/, Array /*type*/) {
    return direction == Direction::kToCoreMl ? convert_elements<Value, Array>(value, array)
                                             : convert_elements<Array, Value>(array, value);
  };
  const auto as_reals = [&](auto type) {
    return array.dtype == DType::kFloat16 ? between(type, Float16{}) : between(type, float{});
  };
  switch (value.dtype) {
    case DType::kInt64:
      return between(int64_t{}, int32_t{});
    case DType::kInt32:
      return between(int32_t{}, int32_t{});
    case DType::kFloat16:
      return between(Float16{}, Float16{});
    case DType::kInt8:
      return as_reals(int8_t{});
    case DType::kUint8:
      return as_reals(uint8_t{});
    case DType::kBool:
      return as_reals(Boolean{});
    default:
      return as_reals(float{});
  }
}

}  // namespace

Result<Border> Border::make(const Port& port, const Operand& value, Framework& framework) {
  if (port.is_picture && value.dtype == DType::kImage) {
    Border border;
    border.feature_.name = port.name;
    border.is_picture_ = true;
    return border;
  }
  if (port.is_picture || !contains(kValueTypes, value.dtype) || value.shape.element_count() == 0 ||
      (port.is_planar && value.shape.rank() != kPlanar.rank())) {
    return unsupported("Core ML has no array of ", value.dtype, value.shape);
  }
  const Shape shape = port.feature_shape(value.shape);
  const DType dtype = feature_type(value.dtype, port.in_halves);
  Border border;
  border.feature_ = {port.name, TensorView::dense(dtype, shape, nullptr)};
  border.value_ = {
      port.is_planar ? Layout::dense(value.shape).permuted(kPlanar) : Layout::dense(shape),
      value.dtype};
  if (port.in_halves && dtype == DType::kFloat16) border.surface_ = framework.make_surface(shape);
  border.feature_.surface = border.surface_.get();
  if (!border.surface_ && (dtype != value.dtype || !border.value_.is_dense())) {
    LUTRA_ASSIGN(border.staging_, Buffer::allocate(byte_size(dtype, shape)));
    border.feature_.view.buffer = border.staging_.data();
  }
  return border;
}

Result<Feature> Border::bind(const void* data) {
  if (is_picture_) {
    const Image& image = *static_cast<const Image*>(data);
    feature_.pixel_buffer = BufferAccess::native(image, kPixelBufferKind);
    if (feature_.pixel_buffer != nullptr && image.format == PixelFormat::kBgra &&
        image.orientation == Orientation::kUpright && image.color_space == kSrgb &&
        !is_premultiplied(image) && !image.dithers &&
        image.shape() == Shape{image.height, image.width}) {
      return feature_;
    }
    return make_error(ErrorCode::kBusy,
                      "its payload takes only whole, upright 32BGRA pixel buffers in sRGB");
  }
  value_.buffer = static_cast<std::byte*>(const_cast<void*>(data));
  if (is_shared()) feature_.view.buffer = value_.buffer;
  return feature_;
}

Result<bool> Border::send() {
  if (is_shared()) return true;
  if (!surface_) return convert(value_, feature_.view, Direction::kToCoreMl);
  LUTRA_ASSIGN(const TensorView halves, surface_->lock());
  const bool fits = convert(value_, halves, Direction::kToCoreMl);
  surface_->unlock();
  return fits;
}

Result<bool> Border::receive(const TensorView& result) {
  const TensorView& wanted = feature_.view;
  if (result.dtype != wanted.dtype || result.shape != wanted.shape ||
      result.strides.rank() != result.shape.rank() || result.buffer == nullptr) {
    return unsupported("it gave ", result.dtype, result.shape, " for '", feature_.name, "', not ",
                       wanted.dtype, wanted.shape);
  }
  if (result.buffer != value_.buffer) return convert(value_, result, Direction::kFromCoreMl);
  if (result.is_dense()) return true;
  return unsupported("it wrote '", feature_.name, "' in place with other strides");
}

}  // namespace lutra::coreml
