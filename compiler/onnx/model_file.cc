#include "compiler/onnx/model_file.h"

#include <climits>

#include "host/error.h"
#include "runtime/program/file_bytes.h"

namespace lutra::compiler {

namespace {

std::string_view describe_foreign(std::string_view bytes) {
  if (bytes.starts_with("\x89LUTRA")) return "it is already a Lutra program";
  // MediaPipe pads its bundles, to align the first model.
  if (bytes.starts_with("PK") || bytes.starts_with(std::string_view("\0\0PK", 4)))
    return "it is a zip archive; lutra.export takes a PyTorch model, and a .task bundle must be "
           "unzipped";
  if (bytes.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; fetch the file";
  return "it is truncated, damaged or of another format";
}

}  // namespace

onnx::ModelProto read_model(const std::filesystem::path& path) {
  const FileBytes file = or_refuse(FileBytes::map(path.string()));
  const std::string_view bytes = file.text();
  if (bytes.empty()) refuse("the file is empty");
  if (bytes.size() > INT_MAX) refuse("a model above 2 GB must keep its weights in external data");
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph() ||
      model.opset_import().empty()) {
    refuse("not an ONNX model or a .tflite file: ", describe_foreign(bytes));
  }
  return model;
}

std::set<std::filesystem::path> external_data_of(const onnx::ModelProto& model,
                                                 const std::filesystem::path& path) {
  namespace protobuf = google::protobuf;
  std::set<std::filesystem::path> files;
  // Tensors lie in initializers, attributes, branches and functions. Reflection misses none of
  // them.
  for (std::vector<const protobuf::Message*> pending{&model}; !pending.empty();) {
    const protobuf::Message& message = *pending.back();
    pending.pop_back();
    if (message.GetDescriptor() == onnx::TensorProto::descriptor()) {
      for (const auto& entry : static_cast<const onnx::TensorProto&>(message).external_data()) {
        if (entry.key() == "location") files.insert(path.parent_path() / entry.value());
      }
      continue;
    }
    const protobuf::Reflection& reflection = *message.GetReflection();
    std::vector<const protobuf::FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const protobuf::FieldDescriptor* field : fields) {
      if (field->message_type() == nullptr) continue;
      if (!field->is_repeated()) {
        pending.push_back(&reflection.GetMessage(message, field));
        continue;
      }
      for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
        pending.push_back(&reflection.GetRepeatedMessage(message, field, index));
      }
    }
  }
  return files;
}

std::optional<int64_t> opset_of(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  for (const onnx::OperatorSetIdProto& set : imports) {
    if (set.domain() == "ai.lutra" && set.version() != 1) {
      refuse("version ", set.version(), " of ai.lutra is not supported; Lutra reads version 1");
    }
  }
  for (const onnx::OperatorSetIdProto& set : imports) {
    if (!is_onnx_domain(set.domain())) continue;
    if (set.version() >= kOldestOpset && set.version() <= kNewestOpset) return set.version();
    refuse("opset ", set.version(), " is not supported; Lutra reads ", kOldestOpset, " to ",
           kNewestOpset);
  }
  return std::nullopt;
}

}  // namespace lutra::compiler
