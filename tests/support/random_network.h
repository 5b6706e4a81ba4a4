// Random convolutional networks, with all that a tile's margin has to pass through.
#pragma once

#include "tests/support/models.h"

namespace lutra::test {

/// Its one input is [batch, 3, height, width].
Model random_network(const Shape& input, bool has_statistics);

}  // namespace lutra::test
