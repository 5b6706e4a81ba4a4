// Elementwise functions of any dtype, over contiguous lines.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Each input has `count` elements. The output may be an input of its own dtype.
using LineFunction = void (*)(int64_t count, const void* const* inputs, void* output);

/// The types that have lines of their own. A bool is a byte.
enum class LineType : uint8_t { kFloat, kInt32, kInt64, kByte, kBool };

/// Each function that picks one gives null if there is none. Its last argument is the number of an
/// enumerator: a Relation, a BinaryKind or a Trigonometry.
struct LineMicrokernels {
  LineFunction (*compare)(LineType type, int relation);
  LineFunction (*select)(int64_t element_size);
  LineFunction (*cast)(LineType from, LineType to);
  LineFunction (*integers)(LineType type, int kind);
  /// It writes whole words of eight bytes.
  void (*fill)(int64_t element_size, const void* element, int64_t count, void* line);
};

LUTRA_DECLARE_MICROKERNELS(LineMicrokernels, kLines, line_microkernels)

using TrigonometryPicker = LineFunction (*)(int function);
LUTRA_DECLARE_NARROW_MICROKERNELS(TrigonometryPicker, kTrigonometry, trigonometry_picker)

}  // namespace lutra::kernels
