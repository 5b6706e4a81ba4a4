#include "kernels/indexing/microkernels.h"

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

template <class Index>
LUTRA_INLINE bool add_as(const IndexLine line, int64_t count, int64_t* __restrict offsets) {
  const auto* indices = static_cast<const Index*>(line.first);
  const auto size = static_cast<uint64_t>(line.axis_size);
  // An index is inside if it is not negative, and its distance from the size is.
  uint64_t inside = ~uint64_t{0};
  for (int64_t at = 0; at < count; ++at) {
    const int64_t given = indices[at * line.step];
    const uint64_t index = static_cast<uint64_t>(given) + (given < 0 ? size : 0);
    inside &= ~index & (index - size);
    offsets[at] = static_cast<int64_t>(offsets[at] + index * line.axis_stride);
  }
  return inside >> 63 != 0;
}

bool add_offsets(const IndexLine& line, int64_t count, int64_t* offsets) {
  if (line.index_size == 4) return add_as<int32_t>(line, count, offsets);
  if (line.step != 1 || line.axis_stride != 1) return add_as<int64_t>(line, count, offsets);
  return add_as<int64_t>({line.first, 8, 1, line.axis_size, 1}, count, offsets);
}

[[gnu::flatten]] void pick(const void* source, const int64_t* offsets, int64_t count,
                           int64_t length, void* target) {
  const auto copy = [&](int64_t bytes) {
    for (int64_t at = 0; at < count; ++at) {
      __builtin_memcpy(static_cast<uint8_t*>(target) + at * bytes,
                       static_cast<const uint8_t*>(source) + offsets[at] * bytes, bytes);
    }
  };
  // A constant length makes each copy a move or two.
  if (length == 1) return copy(1);
  if (length == 4) return copy(4);
  if (length == 8) return copy(8);
  if (length == 12) return copy(12);
  length == 16 ? copy(16) : copy(length);
}

[[gnu::flatten]] void put(const void* source, const int64_t* offsets, int64_t count, int64_t length,
                          void* target) {
  const auto copy = [&](int64_t bytes) {
    for (int64_t at = 0; at < count; ++at) {
      __builtin_memcpy(static_cast<uint8_t*>(target) + offsets[at] * bytes,
                       static_cast<const uint8_t*>(source) + at * bytes, bytes);
    }
  };
  length == 4 ? copy(4) : copy(length);
}

}  // namespace

const IndexingMicrokernels kIndexing{add_offsets, pick, put};

}  // namespace lutra::kernels::LUTRA_ISA
