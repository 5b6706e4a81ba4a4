#include "runtime/executor/frame_spaces.h"

#include "runtime/core/color_space.h"
#include "runtime/program/drawing.h"

namespace lutra {

Status check_frame_spaces(const Method& stage, std::span<const Tensor> run_inputs,
                          std::span<const MutableImage> stage_frames) {
  const auto input = std::ranges::find(run_inputs, DType::kImage, &Tensor::dtype);
  if (input == run_inputs.end()) return {};
  const ColorSpace space = static_cast<const Image*>(input->data)->color_space;
  auto next = stage_frames.begin();
  for (size_t index = 0; index < stage.outputs.size(); ++index) {
    const MethodOutput& output = stage.outputs[index];
    if (stage.values[output.value].dtype != DType::kImage) continue;
    const MutableImage& frame = *next++;
    if (frame.color_space == space || frame.format == PixelFormat::kAlpha) continue;
    if (!Drawing::of(stage, index).needs_input_space) continue;
    return invalid("the frame for '", output.name, "' is in the colour space ",
                   name_of(frame.color_space),
                   ", and the model draws in that of its input, which is ", name_of(space));
  }
  return {};
}

}  // namespace lutra
