// Drawing a model's result into an image.
#pragma once

#include "kernels/common/tuned.h"

namespace lutra::kernels {

KernelResult create_write_image(const KernelRequest& request);

}  // namespace lutra::kernels
