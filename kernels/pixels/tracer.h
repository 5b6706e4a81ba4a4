// Follows a value back through the nodes that work pixel by pixel, and turns those into
// instructions.
#pragma once

#include "kernels/pixels/instruction.h"
#include "runtime/kernel/fused_pixels.h"

namespace lutra::kernels {

/// A value with more channels fills vectors as it is.
inline constexpr int64_t kMaxPlanes = 16;

/// Whether the node gives a picture's pixels one for one, or enlarges a tensor. A run starts there.
bool starts_pixels(const Node& node, Operands values);
/// Whether each pixel of the node's result may follow from the same pixel of its inputs.
bool keeps_pixels(const Node& node, const TileRule& rule);

/// Fuses `root`, whose result has these axes, with as many earlier nodes as it can. `makers` is by
/// value, and is null for one that must be read as it is stored. It gives null if nothing is
/// gained.
std::shared_ptr<const FusedPixels> trace_pixels(const FusionRequest& request,
                                                std::span<const Node* const> makers,
                                                const Node& root, PixelAxes axes);

}  // namespace lutra::kernels
