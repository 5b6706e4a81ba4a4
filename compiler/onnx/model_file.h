// Opens an ONNX file, and says what it is instead when it is not one.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace lutra::compiler {

onnx::ModelProto read_model(const std::filesystem::path& path);

/// The version of ONNX's own operators that the model uses. Refuses one that Lutra does not know.
int64_t opset_of(const onnx::ModelProto& model);

inline bool is_onnx_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

}  // namespace lutra::compiler
