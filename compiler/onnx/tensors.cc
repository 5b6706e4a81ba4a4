#include "compiler/onnx/tensors.h"

#include <optional>

#include "compiler/lower/element_types.h"
#include "compiler/words.h"
#include "runtime/program/file_bytes.h"

namespace lutra::compiler {

namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

void expect_size(size_t actual, size_t expected, std::string_view unit) {
  if (actual != expected)
    refuse("it holds ", actual, " ", unit, ", and its shape needs ", expected);
}

struct ExternalData {
  fs::path location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;

  explicit ExternalData(const TensorProto& tensor) {
    const auto number = [](std::string_view text) {
      const std::optional<uint64_t> value = parse_number<uint64_t>(text);
      if (!value) refuse("'", text, "' is not a byte count");
      return *value;
    };
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = number(entry.value());
      if (entry.key() == "length") length = number(entry.value());
    }
  }

  /// The file must be in the model's folder, or else a model could copy any of the user's files
  /// into its program. If the model is a link, as in a download cache, its target's folder counts
  /// too.
  fs::path find(const fs::path& model) const {
    const auto leaves = [](const fs::path& relative) {
      return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
    };
    const auto resolve = [](const fs::path& path) {
      std::error_code ignored;  // An empty result lies in no folder.
      return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    };
    fs::path path = model.parent_path() / location;
    const fs::path target = resolve(path);
    if (leaves(location.lexically_normal()) ||
        (leaves(target.lexically_relative(resolve(model.parent_path() / "."))) &&
         leaves(target.lexically_relative(resolve(model).parent_path())))) {
      refuse("its external data '", location.string(), "' is not inside the model's folder");
    }
    return path;
  }
};

FileBytes read_external(const ExternalData& external, size_t size, const fs::path& model) {
  expect_size(external.length.value_or(size), size, "bytes");
  const std::string path = external.find(model).string();
  FileBytes file = refusing_at(path, [&] { return or_refuse(FileBytes::map(path)); });
  if (external.offset > file.bytes.size() || size > file.bytes.size() - external.offset) {
    refuse(path, " is truncated: it has ", file.bytes.size(), " bytes, and ", size,
           " are needed from offset ", external.offset);
  }
  file.bytes = file.bytes.subspan(external.offset, size);
  return file;
}

/// The tensor's `size` bytes, unless it lists its numbers instead.
std::optional<FileBytes> raw_bytes(const TensorProto& tensor, size_t size, const fs::path& model) {
  if (tensor.data_location() == TensorProto::EXTERNAL)
    return read_external(ExternalData(tensor), size, model);
  if (!tensor.has_raw_data()) return std::nullopt;
  expect_size(tensor.raw_data().size(), size, "bytes");
  return FileBytes{std::as_bytes(std::span(tensor.raw_data())), nullptr};
}

/// A *word* is a byte of two nibbles, or a number of sixteen bits.
ValueId import_narrow(Builder& builder, const TensorProto& tensor, const Shape& shape,
                      const NarrowIntegers& type, const fs::path& model) {
  const auto count = static_cast<size_t>(shape.element_count());
  const size_t words = type.is_nibble() ? (count + 1) / 2 : count;
  const std::optional<FileBytes> raw =
      raw_bytes(tensor, type.is_nibble() ? words : 2 * words, model);
  if (!raw) expect_size(tensor.int32_data_size(), words, "values");
  const auto byte_at = [&](size_t position) {
    return std::to_integer<int32_t>(raw->bytes[position]);
  };
  const auto number_at = [&](size_t index) {
    const size_t word = type.is_nibble() ? index / 2 : index;
    int32_t bits = raw ? 0 : tensor.int32_data(static_cast<int>(word));
    if (raw)
      bits = type.is_nibble() ? byte_at(word) : byte_at(2 * word) | byte_at(2 * word + 1) << 8;
    if (type.is_nibble()) bits >>= 4 * (index % 2);
    const int32_t mask = type.max - type.min;
    return (((bits & mask) - type.min) & mask) + type.min;
  };
  const auto as_constant = [&]<class Element>(std::vector<Element> elements) {
    for (size_t index = 0; index < count; ++index)
      elements[index] = static_cast<Element>(number_at(index));
    return builder.constant({type.held, shape, elements.data()});
  };
  return type.is_nibble() ? as_constant(std::vector<int8_t>(count))
                          : as_constant(std::vector<int32_t>(count));
}

/// Types narrower than 32 bits are stored one to an int32.
template <class Element, class Field>
ValueId import_field(Builder& builder, Tensor tensor, const Field& field) {
  expect_size(field.size(), tensor.shape.element_count(), "values");
  const std::vector<Element> elements(field.begin(), field.end());
  tensor.data = elements.data();
  return builder.constant(tensor);
}

}  // namespace

ValueId import_tensor(Builder& builder, const TensorProto& tensor, const fs::path& model) {
  const std::optional<NarrowIntegers> narrow = narrow_integers_of(tensor.data_type());
  Tensor result{narrow ? narrow->held : import_dtype(tensor.data_type()),
                Shape(std::span(tensor.dims().data(), tensor.dims_size()))};
  or_refuse(check_shape(result.shape));
  if (!is_known(result.shape)) refuse("it has a negative dimension");
  if (narrow) return import_narrow(builder, tensor, result.shape, *narrow, model);
  if (const auto raw = raw_bytes(tensor, byte_size(result.dtype, result.shape), model)) {
    result.data = raw->bytes.data();
    return builder.constant(result);
  }
  switch (result.dtype) {
    case DType::kFloat32:
      return import_field<float>(builder, result, tensor.float_data());
    case DType::kFloat64:
      return import_field<double>(builder, result, tensor.double_data());
    case DType::kInt64:
      return import_field<int64_t>(builder, result, tensor.int64_data());
    case DType::kInt32:
      return import_field<int32_t>(builder, result, tensor.int32_data());
    case DType::kFloat16:
      return import_field<uint16_t>(builder, result, tensor.int32_data());
    default:
      return import_field<uint8_t>(builder, result, tensor.int32_data());
  }
}

}  // namespace lutra::compiler
