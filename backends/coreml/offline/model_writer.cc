// The field numbers are those of coremltools' Model.proto, FeatureTypes.proto and MIL.proto.
#include "backends/coreml/offline/model_writer.h"

#include "backends/coreml/offline/blob_file.h"
#include "backends/coreml/offline/message.h"
#include "backends/coreml/offline/mil_builder.h"
#include "backends/coreml/offline/sizes.h"
#include "runtime/core/error.h"

namespace lutra::coreml {

namespace {

using mil::Literal;
using mil::Type;

Message value_type(Type type, const Shape& shape) {
  Message tensor;
  tensor.add(1, static_cast<int>(type)).add(2, shape.rank());
  for (const int64_t size : shape) {
    tensor.add(
        3, is_known(size) ? Message().add(1, Message().add(1, size)) : Message().add(2, Message()));
  }
  return Message().add(1, tensor);
}

Message named_type(const mil::Variable& variable) {
  return Message().add(1, variable.name).add(2, value_type(variable.type, variable.shape));
}

Message tensor_value(const Literal& literal) {
  if (literal.type == Type::kInt32) {
    return Message().add(2, Message().add_packed(1, mil::numbers_in(literal)));
  }
  // Packed floats and flags are just their bytes.
  const std::map<Type, int> fields{{Type::kFloat32, 1}, {Type::kBool, 3}, {Type::kString, 4}};
  return Message().add(fields.contains(literal.type) ? fields.at(literal.type) : 7,
                       Message().add(1, literal.bytes));
}

Message value(const Literal& literal, BlobFile& blobs) {
  Message message = Message().add(2, value_type(literal.type, literal.shape));
  if (!BlobFile::takes(literal)) return message.add(3, Message().add(1, tensor_value(literal)));
  return message.add(5,
                     Message().add(1, "@model_path/weights/weight.bin").add(2, blobs.add(literal)));
}

Message operation(const mil::Operation& source, const mil::Function& function, BlobFile& blobs) {
  Message message = Message().add(1, source.type);
  for (const auto& [name, ids] : source.inputs) {
    Message argument;
    for (const mil::Id id : ids) argument.add(1, Message().add(1, function[id].name));
    message.add(2, name, argument);
  }
  message.add(3, named_type(function[source.output]));
  message.add(5, "name", value(mil::text(function[source.output].name), blobs));
  // An expression that is new in iOS 18 takes its literals as inputs.
  const bool binds_inputs = source.type == "constexpr_blockwise_shift_scale";
  for (const auto& [name, literal] : source.attributes) {
    const Message stored = value(literal, blobs);
    if (binds_inputs) {
      message.add(2, name, Message().add(1, Message().add(2, stored)));
    } else {
      message.add(5, name, stored);
    }
  }
  return message;
}

Message program(const mil::Function& function, DeploymentTarget target, BlobFile& blobs) {
  Message block;
  for (const mil::Id id : function.outputs) block.add(2, function[id].name);
  for (const mil::Operation& each : function.operations)
    block.add(3, operation(each, function, blobs));
  const std::string opset = join_text("CoreML", static_cast<int>(target) - 1);
  Message main;
  for (const mil::Id id : function.inputs) main.add(1, named_type(function[id]));
  return Message().add(1, 1).add(2, "main", main.add(2, opset).add(3, opset, block));
}

Message array_type(const mil::Variable& variable, std::span<const ShapeRange> ranges) {
  const std::map<Type, int> codes{
      {Type::kFloat16, 65552}, {Type::kFloat32, 65568}, {Type::kInt32, 131104}};
  Message array = Message().add(2, codes.at(variable.type));
  if (is_known(variable.shape)) return array.add_packed(1, variable.shape);
  if (ranges.empty()) return array;
  array.add_packed(1, ranges[0].max);
  Message flexible;
  if (ranges.size() > 1 && ranges.back().min == ranges.back().max) {
    for (const ShapeRange& range : ranges) flexible.add(1, Message().add_packed(1, range.max));
    return array.add(21, flexible);
  }
  const ShapeRange hull = hull_of(ranges);
  for (int axis = 0; axis < hull.min.rank(); ++axis) {
    flexible.add(1, Message().add(1, hull.min[axis]).add(2, hull.max[axis]));
  }
  return array.add(31, flexible);
}

Message image_type(const Shape& planes, std::span<const ShapeRange> ranges) {
  constexpr int kRgb = 20;
  const auto size = [](const Shape& shape) { return Message().add(1, shape[3]).add(2, shape[2]); };
  if (is_known(planes)) return size(planes).add(3, kRgb);
  if (ranges.size() > 1 && ranges.back().min == ranges.back().max) {
    Message listed;
    for (const ShapeRange& range : ranges) listed.add(1, size(range.max));
    return size(ranges[0].max).add(3, kRgb).add(21, listed);
  }
  // An output of open size must say that it may have any.
  const ShapeRange hull =
      ranges.empty() ? ShapeRange{{1, 3, 1, 1}, {1, 3, -1, -1}} : hull_of(ranges);
  const auto bounds = [&](int axis) {
    return Message().add(1, hull.min[axis]).add(2, hull.max[axis]);
  };
  return size(ranges.empty() ? hull.min : ranges[0].max)
      .add(3, kRgb)
      .add(31, Message().add(1, bounds(3)).add(2, bounds(2)));
}

Message description(const LoweredRegion& region,
                    const std::map<std::string, std::string>& metadata) {
  const mil::Function& function = region.function;
  const auto feature = [&](mil::Id id, bool is_picture, std::span<const ShapeRange> ranges) {
    const Message type = is_picture ? Message().add(4, image_type(function[id].shape, ranges))
                                    : Message().add(5, array_type(function[id], ranges));
    return Message().add(1, function[id].name).add(3, type);
  };
  Message message;
  for (const mil::Id id : function.inputs) {
    const auto input = std::ranges::find(region.inputs, function[id].name, &PackageInput::name);
    message.add(1, feature(id, input->is_picture, input->shapes));
  }
  for (size_t at = 0; at < function.outputs.size(); ++at) {
    const bool is_picture = at < region.outputs.size() && region.outputs[at].is_picture;
    message.add(10, feature(function.outputs[at], is_picture, {}));
  }
  Message pairs;
  for (const auto& [key, text] : metadata) pairs.add(100, "ai.lutra." + key, text);
  return message.add(100, pairs);
}

}  // namespace

ModelFiles write_model(const LoweredRegion& region, DeploymentTarget target,
                       const std::map<std::string, std::string>& metadata) {
  BlobFile blobs;
  Message model;
  model.add(1, static_cast<int>(target)).add(2, description(region, metadata));
  model.add(502, program(region.function, target, blobs));
  return {model.bytes(), blobs.recipe()};
}

}  // namespace lutra::coreml
