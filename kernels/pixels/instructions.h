// Makes each kind of instruction. An `input` is a position among those of the fused call.
#pragma once

#include "kernels/pixels/instruction.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/image.h"
#include "runtime/program/graph.h"

namespace lutra::kernels {

/// Halves become floats if that is the `dtype`.
InstructionPointer load_planes(Isa isa, size_t input, const Shape& shape, PixelAxes axes,
                               DType dtype);
InstructionPointer read_planes(Isa isa, size_t input, const ops::Decoding& decoding,
                               Sensitivity sensitivity);
/// Puts planes of one dtype next to each other, and gives uniform ones whole lines.
InstructionPointer pack_planes(Isa isa, const Planes& planes);

/// A uniform plane.
InstructionPointer constant_plane(float number);

// These two are for floats. Only one of two planes may be uniform.
InstructionPointer map_plane(Isa isa, const UnaryFunction& function, Plane x);
InstructionPointer zip_planes(Isa isa, BinaryKind kind, Plane a, Plane b);

/// Whether `enlarge_planes` takes a resize of these inputs to this shape.
bool is_enlargement(const ops::Resize& op, Operands inputs, const Shape& result);
InstructionPointer enlarge_planes(Isa isa, size_t input, const Node& resize, Operands inputs,
                                  const Shape& result);

/// An input or the result of another kernel.
struct Argument {
  /// It has data if it is a constant.
  Operand value;
  /// A value with neither axis is read whole: a plane if it has one, or else an input.
  PixelAxes axes{};
  /// The first of the value's planes, which lie next to each other.
  std::optional<Plane> first{};
  size_t input = 0;
};

/// The scratch that a kernel takes for one pass.
size_t scratch_for_pass(const Kernel& kernel, std::span<const Argument> inputs,
                        const Argument& result);
/// Calls an operator's own kernel on each pass, as a picture of one row. `node` names its errors.
InstructionPointer call_kernel(Isa isa, const Node& node, std::shared_ptr<const Kernel> kernel,
                               std::vector<Argument> inputs, const Argument& result);

inline constexpr size_t kMaxArguments = 4;

}  // namespace lutra::kernels
