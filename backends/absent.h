// Stands in for a backend that this build lacks.
#pragma once

#include "lutra/backend.h"

namespace lutra {

/// It declines every node, and says why.
std::shared_ptr<Backend> absent_backend(std::string name);

}  // namespace lutra
