// Compiles ONNX models. Each must be refused, or give a program that loads.

#include <onnx/onnx_pb.h>

#include "runtime/core/dims.h"
#include "tests/fuzz/compiling.h"
#include "tests/fuzz/dice.h"

namespace lutra::test {

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Changes a model's fields, where changing its bytes would mostly make it unreadable.
class ModelMutator {
 public:
  ModelMutator(onnx::ModelProto& model, Dice& dice) : model_(model), dice_(dice) { list(model); }

  void change() {
    if (dice_.one_in(4)) return make_weight();
    if (dice_.one_in(5)) return graft();
    if (fields_.empty()) return;
    const auto [message, field] = dice_.any_of(fields_);
    const auto& access = *message->GetReflection();
    const int count = field->is_repeated() ? access.FieldSize(*message, field) : 0;
    const auto index = static_cast<int>(dice_.below(count));
    if (dice_.one_in(6)) {
      return count > 0 ? access.RemoveLast(message, field) : access.ClearField(message, field);
    }
    const bool adds = field->is_repeated() && dice_.one_in(4);
    const auto set = [&](auto value, auto set_single, auto set_repeated, auto add) {
      if (adds) return (access.*add)(message, field, value);
      if (count > 0) return (access.*set_repeated)(message, field, index, value);
      (access.*set_single)(message, field, value);
    };
    using Access = google::protobuf::Reflection;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return set(dice_.number(count > 0 ? access.GetRepeatedInt64(*message, field, index)
                                          : access.GetInt64(*message, field)),
                   &Access::SetInt64, &Access::SetRepeatedInt64, &Access::AddInt64);
      case FieldDescriptor::CPPTYPE_INT32:
        return set(static_cast<int32_t>(dice_.number(6)), &Access::SetInt32,
                   &Access::SetRepeatedInt32, &Access::AddInt32);
      case FieldDescriptor::CPPTYPE_FLOAT:
        return set(dice_.real(), &Access::SetFloat, &Access::SetRepeatedFloat, &Access::AddFloat);
      case FieldDescriptor::CPPTYPE_STRING:
        if (count == 0) return access.SetString(message, field, dice_.any_of(words_));
        return adds ? access.AddString(message, field, dice_.any_of(words_))
                    : access.SetRepeatedString(message, field, index, dice_.any_of(words_));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (count > 0)
          access.AddMessage(message, field)
              ->CopyFrom(access.GetRepeatedMessage(*message, field, index));
        return;
      default:
        return;
    }
  }

 private:
  void list(Message& message) {  // NOLINT(misc-no-recursion): protobuf bounds the depth.
    const auto& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    access.ListFields(message, &present);
    for (const FieldDescriptor* field : present) {
      const bool is_text = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
      const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
      // Nearly every change to a name only leaves a value undefined.
      if (!(is_text || is_message) || dice_.one_in(3)) fields_.emplace_back(&message, field);
      if (is_text && !field->is_repeated()) words_.push_back(access.GetString(message, field));
      if (!is_message) continue;
      if (!field->is_repeated()) list(*access.MutableMessage(&message, field));
      for (int index = 0; field->is_repeated() && index < access.FieldSize(message, field);
           ++index) {
        list(*access.MutableRepeatedMessage(&message, field, index));
      }
    }
  }

  /// Most of the importer's work is on inputs that are constant.
  void make_weight() {
    onnx::GraphProto& graph = *model_.mutable_graph();
    if (graph.input().empty()) return;
    const onnx::ValueInfoProto& input =
        graph.input(static_cast<int>(dice_.below(graph.input_size())));
    onnx::TensorProto weight;
    weight.set_name(input.name());
    weight.set_data_type(input.type().tensor_type().elem_type());
    int64_t count = 1;
    for (const auto& dim : input.type().tensor_type().shape().dim()) {
      if (dim.dim_value() < 0 || dim.dim_value() > 256 || count * dim.dim_value() > 256) return;
      count *= dim.dim_value();
      weight.add_dims(dim.dim_value());
    }
    const bool is_wild = dice_.one_in(3);
    for (; count > 0; --count) {
      const int64_t number = is_wild ? dice_.number(1) : static_cast<int64_t>(dice_.below(4));
      if (weight.data_type() == onnx::TensorProto::FLOAT) {
        weight.add_float_data(is_wild ? dice_.real() : static_cast<float>(number + 1) / 2);
      } else if (weight.data_type() == onnx::TensorProto::INT64) {
        weight.add_int64_data(number);
      } else {
        weight.add_int32_data(static_cast<int32_t>(number));
      }
    }
    *graph.add_initializer() = weight;
  }

  /// Appends a node of an earlier model, which then reads this one's result.
  void graft() {
    static std::vector<onnx::NodeProto> seen;
    onnx::GraphProto& graph = *model_.mutable_graph();
    if (graph.node().empty() || graph.output().empty()) return;
    if (seen.size() < 4096) seen.emplace_back();
    seen[seen.size() < 4096 ? seen.size() - 1 : dice_.below(seen.size())] =
        graph.node(static_cast<int>(dice_.below(graph.node_size())));
    onnx::NodeProto& node = *graph.add_node() = dice_.any_of(seen);
    const std::string last = graph.output(0).name();
    for (std::string& input : *node.mutable_input()) {
      input = graph.input().empty() || dice_.below(3) > 0
                  ? last
                  : graph.input(static_cast<int>(dice_.below(graph.input_size()))).name();
    }
    for (std::string& output : *node.mutable_output()) output = to_text(dice_.engine());
    if (node.output().empty()) return;
    graph.mutable_output(0)->Clear();
    graph.mutable_output(0)->set_name(node.output(0));
  }

  onnx::ModelProto& model_;
  Dice& dice_;
  std::vector<std::pair<Message*, const FieldDescriptor*>> fields_;
  std::vector<std::string> words_{""};
};

}  // namespace

}  // namespace lutra::test

using namespace lutra;
using namespace lutra::test;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  compile_and_exercise(as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  onnx::ModelProto model;
  if (dice.one_in(6) || !model.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  ModelMutator(model, dice).change();
  const std::string changed = model.SerializeAsString();
  if (changed.size() > max_size) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}
