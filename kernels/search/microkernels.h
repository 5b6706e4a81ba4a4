// Scans for the best scores, and for boxes that overlap.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Scores that lie `step` apart.
struct ScoreLine {
  const float* first;
  int64_t step;
  int64_t count;
  bool smallest_first;
};

/// A score's rank in the high half, and its position in the low one. A smaller key comes first: the
/// better score, and between equals the earlier. NaN is larger than any number.
using ScoreKey = uint64_t;

/// Two corners and the area, of one box or of each in an array.
template <class T>
struct BoxParts {
  T low[2];
  T high[2];
  T area;
};

/// A scan may read this many floats past the last box.
inline constexpr int64_t kBoxSlack = 8;

struct SearchMicrokernels {
  /// The position of the best score.
  int64_t (*find_best)(const ScoreLine& scores);
  /// The same for `width` lines that lie side by side.
  void (*find_best_of_each)(const ScoreLine& scores, int64_t width, int64_t* positions);
  /// From `next` on, appends the keys of the scores that are better than that of `bound`. It stops
  /// once there are `enough`, which it may exceed by kBoxSlack, and gives where it stopped.
  int64_t (*collect)(const ScoreLine& scores, int64_t next, ScoreKey bound, ScoreKey* keys,
                     int64_t& count, int64_t enough);
  /// Whether the intersection over union with one of `count` others exceeds `overlap`.
  bool (*is_hidden)(const BoxParts<float>& box, const BoxParts<float*>& others, int64_t count,
                    float overlap);
  ScoreKey (*key_of)(float score);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(SearchMicrokernels, kSearch, search_microkernels)

}  // namespace lutra::kernels
