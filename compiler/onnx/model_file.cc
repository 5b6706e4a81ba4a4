#include "compiler/onnx/model_file.h"

#include <climits>

#include "compiler/ir/error.h"
#include "runtime/program/file_bytes.h"

namespace lutra::compiler {

namespace {

std::string_view describe_foreign(std::string_view bytes) {
  if (bytes.starts_with("\x89LUTRA")) return "it is already a Lutra program";
  if (bytes.starts_with("PK")) return "it is a zip archive; export a PyTorch model to ONNX first";
  if (bytes.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; fetch the file";
  return "it is truncated, damaged or of another format";
}

}  // namespace

onnx::ModelProto read_model(const std::filesystem::path& path) {
  const FileBytes file = or_refuse(FileBytes::map(path.string()));
  const std::string_view bytes(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  if (bytes.empty()) refuse("the file is empty");
  if (bytes.size() > INT_MAX) refuse("a model above 2 GB must keep its weights in external data");
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph() ||
      model.opset_import().empty()) {
    refuse("not an ONNX model: ", describe_foreign(bytes));
  }
  return model;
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
