#include "runtime/executor/aliasing.h"

#include "runtime/core/buffer_access.h"
#include "runtime/core/footprint.h"
#include "runtime/core/image.h"
#include "runtime/ops/lut.h"

namespace lutra {

namespace {

const Image& image_in(const Tensor& input) { return *static_cast<const Image*>(input.data); }

Footprint footprint_of(const Image& image) {
  return image.buffer == nullptr && check_image(image) ? Footprint(image) : Footprint();
}

Footprint footprint_of(const Tensor& input) {
  const auto& [dtype, shape, data] = input;
  if (data == nullptr || !is_valid(dtype)) return {};
  if (dtype == DType::kImage) {
    if constexpr (!kHasImages) return {};
    const Image& image = image_in(input);
    return footprint_of(check_geometry(image) ? image.cropped(sampled_area(image)) : image);
  }
  if (!check_shape(shape) || !is_known(shape)) return {};
  return Footprint({static_cast<const std::byte*>(data), byte_size(dtype, shape)});
}

bool overlaps_an_arena(const Footprint& footprint, std::span<const Runner> runners,
                       std::span<const std::byte> lent_arena) {
  return footprint.overlaps(Footprint(lent_arena)) ||
         std::ranges::any_of(runners, [&](const Runner& runner) {
           return footprint.overlaps(Footprint(runner.own_arena()));
         });
}

bool shares_buffer(const Tensor& input, const Image& frame) {
  return input.dtype == DType::kImage && input.data != nullptr &&
         BufferAccess::share_buffer(image_in(input), frame);
}

/// An output that is an image points to the plan's description of its frame, which a run replaces.
bool is_an_output(const Tensor& input, std::span<const Runner> runners) {
  return input.dtype == DType::kImage && std::ranges::any_of(runners, [&](const Runner& runner) {
           return runner.plan() != nullptr &&
                  std::ranges::count(runner.plan()->outputs(), input.data, &Tensor::data) > 0;
         });
}

const MethodOutput& output_drawn_in(const StagedMethod& method, size_t frame) {
  for (auto source = method.outputs.begin();; ++source) {
    const Method& stage = method.stages[*source->stage].method;
    const MethodOutput& output = stage.outputs[source->position];
    if (stage.values[output.value].dtype == DType::kImage && frame-- == 0) return output;
  }
}

/// Whether only a grade reads the input, and draws this output. It reads each pixel before it
/// writes that pixel, and reads no other.
bool is_only_graded(const StagedMethod& method, ValueId input, ValueId output) {
  return method.stages.size() == 1 &&
         std::ranges::all_of(method.stages[0].method.nodes, [&](const Node& node) {
           const bool reads = std::ranges::count(node.inputs, input) > 0;
           return reads == (node.outputs[0] == output) &&
                  (!reads || node.op.name() == ops::GradeImage::kName);
         });
}

bool are_described_alike(const Image& a, const Image& b) {
  return Footprint(a) == Footprint(b) && a.orientation == b.orientation &&
         (!is_yuv(a.format) || share_chroma_grid(a, b));
}

Status check_inputs(std::span<const MethodInput> declared, std::span<const Runner> runners,
                    std::span<const std::byte> lent_arena, std::span<const Tensor> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (is_an_output(inputs[index], runners) ||
        overlaps_an_arena(footprint_of(inputs[index]), runners, lent_arena)) {
      return invalid("input '", declared[index].info.name,
                     "' is an output of this executor or overlaps its arena, which the run would "
                     "overwrite; copy it first");
    }
  }
  return {};
}

}  // namespace

Result<bool> check_aliasing(const StagedMethod& method, std::span<const Runner> runners,
                            std::span<const std::byte> lent_arena, std::span<const Tensor> inputs,
                            std::span<const MutableImage> frames) {
  const std::vector<MethodInput>& declared = method.stages[0].method.inputs;
  if (inputs.size() != declared.size()) return false;
  LUTRA_TRY(check_inputs(declared, runners, lent_arena, inputs));

  if (!kHasFrames || frames.size() != method.frame_count) return false;
  bool is_in_place = false;
  for (size_t frame = 0; frame < frames.size(); ++frame) {
    const Footprint drawn = footprint_of(Image(frames[frame]));
    const MethodOutput& output = output_drawn_in(method, frame);
    const auto refusal = [&](std::string_view fault) {
      return invalid("the frame for '", output.name, "' ", fault);
    };
    if (drawn.has_overlapping_planes()) return refusal("has planes that overlap");
    if (overlaps_an_arena(drawn, runners, lent_arena)) {
      return refusal("overlaps this executor's outputs or arena");
    }
    for (size_t earlier = 0; earlier < frame; ++earlier) {
      if (!drawn.overlaps(footprint_of(Image(frames[earlier]))) &&
          !BufferAccess::share_buffer(frames[frame], frames[earlier]))
        continue;
      return refusal(join_text("overlaps that for '", output_drawn_in(method, earlier).name, "'"));
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Tensor& input = inputs[index];
      const bool shares = shares_buffer(input, frames[frame]);
      if (!shares && !drawn.overlaps(footprint_of(input))) continue;
      is_in_place = input.dtype == DType::kImage && !shares &&
                    is_only_graded(method, declared[index].value, output.value) &&
                    are_described_alike(image_in(input), frames[frame]);
      if (is_in_place) continue;
      return refusal(join_text("overlaps input '", declared[index].info.name,
                               "'; draw into other memory, or copy the input first"));
    }
  }
  return is_in_place;
}

}  // namespace lutra
