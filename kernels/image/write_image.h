// Drawing a model's result into an image.
#pragma once

#include "kernels/common/tuned.h"

namespace lutra::kernels {

/// Unlike other kernels, it also takes floats whose channels lie apart, as planes.
KernelResult create_write_image(const KernelRequest& request);

}  // namespace lutra::kernels
