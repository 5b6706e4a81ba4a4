// What a caller that allocates the frames must know of a method's image outputs.
#pragma once

#include "runtime/ops/image.h"
#include "runtime/ops/lut.h"
#include "runtime/program/graph.h"

namespace lutra {

struct Drawing {
  /// The model gives alpha itself, or passes that of its image input through.
  bool makes_alpha = false;
  bool passes_alpha = false;
  /// The frame must be in the colour space of the first image input.
  bool needs_input_space = false;

  static Drawing of(const Method& method, size_t output) {
    for (const Node& node : method.nodes) {
      if (node.outputs[0] != method.outputs[output].value) continue;
      if (const auto* grade = node.op.as<ops::GradeImage>()) return {false, grade->keep_alpha};
      if (const auto* write = node.op.as<ops::WriteImage>()) {
        return {channel_count(write->order) == 4, node.inputs.size() > 1,
                write->space.follows_frame};
      }
    }
    return {};
  }
};

}  // namespace lutra
