#include "runtime/executor/frame_spaces.h"

#include "runtime/core/color_space.h"
#include "runtime/ops/image.h"

namespace lutra {

Status check_frame_spaces(const Method& stage, std::span<const Tensor> run_inputs,
                          std::span<const MutableImage> stage_frames) {
  const auto input = std::ranges::find(run_inputs, DType::kImage, &Tensor::dtype);
  if (input == run_inputs.end()) return {};
  const ColorSpace space = static_cast<const Image*>(input->data)->color_space;
  auto next = stage_frames.begin();
  for (const MethodOutput& output : stage.outputs) {
    if (stage.values[output.value].dtype != DType::kImage) continue;
    const MutableImage& frame = *next++;
    if (frame.color_space == space || frame.format == PixelFormat::kAlpha) continue;
    for (const Node& node : stage.nodes) {
      const auto* write = node.op.as<ops::WriteImage>();
      if (write == nullptr || node.outputs[0] != output.value || !write->space.follows_frame)
        continue;
      return invalid("the frame for '", output.name, "' is in the colour space ",
                     name_of(frame.color_space),
                     ", and the model draws in that of its input, which is ", name_of(space));
    }
  }
  return {};
}

}  // namespace lutra
