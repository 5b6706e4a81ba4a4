// The operators of PyTorch that ONNX lacks, or gives another meaning.
#pragma once

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

/// The operators' names start with "torch.", and no ONNX file can use them.
const Lowerings& torch_lowerings();

}  // namespace lutra::compiler
