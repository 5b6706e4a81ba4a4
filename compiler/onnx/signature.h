// A model's inputs and outputs, as the user's options change them.
#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>
#include <vector>

#include "compiler/options.h"

namespace lutra::compiler {

struct Signature {
  struct Input {
    std::string model_name;
    DType model_dtype;
    InputInfo info;
  };
  struct Output {
    std::string model_name;
    std::optional<DType> model_dtype;
    std::string name;
    /// Set if the user asks for one.
    std::optional<DType> dtype;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

Signature import_signature(const onnx::GraphProto& graph, const Options& options);

}  // namespace lutra::compiler
