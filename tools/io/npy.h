// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "tools/io/array.h"

namespace lutra::tools {

bool is_npy(std::string_view file);
/// Reads either byte order, and either C or Fortran order.
Array decode_npy(std::string_view file);
std::string encode_npy(const Tensor& tensor);

}  // namespace lutra::tools
