#include "kernels/search/microkernels.h"

#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

static_assert(kLanes <= kBoxSlack);

LUTRA_INLINE Ints lane_numbers() {
  return collect<Ints>(kLanes, [](int64_t lane) { return static_cast<int32_t>(lane); });
}

/// Integers that are smaller for better scores. Both zeros have one, and so do all NaNs.
LUTRA_INLINE Ints ranks_of(Vec scores, bool smallest_first) {
  constexpr int32_t kInfinite = 0x7F800000;
  const auto bits = as<Ints>(scores);
  const Ints magnitude = bits & INT32_MAX;
  const Ints number = bits < 0 ? -magnitude : magnitude;
  const Ints value = magnitude > kInfinite ? kInfinite + 1 + Ints{} : number;
  return smallest_first ? value : -value;
}

/// Lanes past the end are worse than any score.
LUTRA_INLINE Ints ranks_at(const ScoreLine& scores, int64_t at) {
  const int64_t lanes = smaller(scores.count - at, kLanes);
  const float* first = scores.first + at * scores.step;
  const Vec values = scores.step == 1 ? load(first, lanes) : collect<Vec>(lanes, [&](int64_t lane) {
    return first[lane * scores.step];
  });
  const Ints ranks = ranks_of(values, scores.smallest_first);
  if (lanes == kLanes) return ranks;
  return lane_numbers() < static_cast<int32_t>(lanes) ? ranks : INT32_MAX + Ints{};
}

LUTRA_INLINE ScoreKey key_at(int32_t rank, int64_t position) {
  return ScoreKey{static_cast<uint32_t>(rank) ^ 0x80000000U} << 32 | position;
}

LUTRA_INLINE Ints least(Ints a, Ints b) { return a < b ? a : b; }

LUTRA_INLINE int32_t least_lane(Ints v) {
#if defined(LUTRA_ISA_AVX2)
  v = least(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
#endif
  v = least(v, shuffle_quads<2, 3, 0, 1>(v, v));
  return least(v, shuffle_quads<1, 0, 3, 2>(v, v))[0];
}

[[gnu::flatten]] int64_t find_best(const ScoreLine& shared) {
  const ScoreLine scores = shared;
  Ints best = ranks_at(scores, 0);
  Ints starts{};
  for (int64_t at = kLanes; at < scores.count; at += kLanes) {
    const Ints ranks = ranks_at(scores, at);
    starts = ranks < best ? static_cast<int32_t>(at) + Ints{} : starts;
    best = least(ranks, best);
  }
  return least_lane(best == least_lane(best) ? starts + lane_numbers() : INT32_MAX + Ints{});
}

[[gnu::flatten]] void find_best_of_each(const ScoreLine& shared, int64_t width,
                                        int64_t* positions) {
  const ScoreLine scores = shared;
  for_each_vector(width, [&](int64_t col, int64_t lanes) {
    Ints best = INT32_MAX + Ints{};
    Ints found{};
    for (int32_t at = 0; at < scores.count; ++at) {
      const Ints ranks =
          ranks_of(load(scores.first + at * scores.step + col, lanes), scores.smallest_first);
      found = ranks < best ? at + Ints{} : found;
      best = least(ranks, best);
    }
    for (int64_t lane = 0; lane < lanes; ++lane) positions[col + lane] = found[lane];
  });
}

[[gnu::flatten]] int64_t collect_keys(const ScoreLine& shared, int64_t next, ScoreKey bound,
                                      ScoreKey* keys, int64_t& shared_count, int64_t enough) {
  const ScoreLine scores = shared;
  const auto worst = static_cast<int32_t>(static_cast<uint32_t>(bound >> 32) ^ 0x80000000U);
  int64_t count = shared_count;
  for (; next < scores.count && count < enough; next += kLanes) {
    const Ints ranks = ranks_at(scores, next);
    const Ints is_better = ranks < worst;
    if (!any(is_better)) continue;
    LUTRA_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      keys[count] = key_at(ranks[lane], next + lane);
      count -= is_better[lane];
    }
  }
  shared_count = count;
  return next;
}

/// The arithmetic is the reference kernel's, so that a box on the threshold goes the same way.
[[gnu::flatten]] bool is_hidden(const BoxParts<float>& box, const BoxParts<float*>& others,
                                int64_t count, float overlap) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto side = [&](int axis) {
      const Vec high = load(others.high[axis] + at);
      const Vec low = load(others.low[axis] + at);
      const Vec length = (high < box.high[axis] ? high : splat(box.high[axis])) -
                         (box.low[axis] < low ? low : splat(box.low[axis]));
      return length < 0 ? Vec{} : length;
    };
    const Vec shared = side(0) * side(1);
    const Ints hides = shared / (box.area + load(others.area + at) - shared) > overlap;
    if (any(hides & (lane_numbers() < static_cast<int32_t>(count - at)))) return true;
  }
  return false;
}

ScoreKey key_of(float score) { return key_at(ranks_of(splat(score), false)[0], 0); }

}  // namespace

const SearchMicrokernels kSearch{find_best, find_best_of_each, collect_keys, is_hidden, key_of};

}  // namespace lutra::kernels::LUTRA_ISA
