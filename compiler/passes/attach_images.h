// Makes a model take and give images.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/options.h"

namespace lutra::compiler {

/// Puts a read_image before each input in `options.image_inputs`, and a write_image after each
/// output in `options.image_outputs`.
Graph attach_images(const Graph& graph, const Options& options);

}  // namespace lutra::compiler
