// A model's inputs and outputs, as the user's options change them.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "compiler/options.h"

namespace lutra::compiler {

struct Signature {
  struct Input {
    std::string model_name;
    InputInfo info;
  };
  struct Output {
    std::string model_name;
    std::string name;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

Signature import_signature(const onnx::GraphProto& graph, const Options& options);

}  // namespace lutra::compiler
