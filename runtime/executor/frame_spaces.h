// Refuses a run whose colours would land in a frame that says they are something else.
#pragma once

#include "runtime/plan/stages.h"

namespace lutra {

/// A model that works in its frames' own space gives results in that of its first image input.
/// The images have passed their checks.
Status check_frame_spaces(const Method& stage, std::span<const Tensor> run_inputs,
                          std::span<const MutableImage> stage_frames);

}  // namespace lutra
