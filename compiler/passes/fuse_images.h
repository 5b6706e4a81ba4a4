// Keeps a full-size picture from ever being held as floats.
#pragma once

#include "compiler/ir/graph.h"

namespace lutra::compiler {

/// Lets each operator that can read an image do so, rather than read the floats made from it: a
/// resize to a fixed size, a warp, CLIP tiles, a shape, and a lookup table whose result is drawn.
Graph fuse_images(const Graph& graph);

}  // namespace lutra::compiler
