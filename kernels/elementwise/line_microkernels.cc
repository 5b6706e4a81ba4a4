// These loops are simple enough for compilers to vectorize, at any width of element.
#include "kernels/elementwise/line_microkernels.h"

#include "kernels/simd/vec.h"
#include "runtime/ops/function.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

template <class T>
const T* input(const void* const* inputs, int position) {
  return static_cast<const T*>(inputs[position]);
}

template <class To, class From, auto kFunction>
void map(int64_t count, const void* const* inputs, void* output) {
  const From* x = input<From>(inputs, 0);
  LUTRA_KEEP_LOOP
  for (int64_t at = 0; at < count; ++at) static_cast<To*>(output)[at] = kFunction(x[at]);
}

template <class To, class From, auto kFunction>
void zip(int64_t count, const void* const* inputs, void* output) {
  const From* a = input<From>(inputs, 0);
  const From* b = input<From>(inputs, 1);
  LUTRA_KEEP_LOOP
  for (int64_t at = 0; at < count; ++at) static_cast<To*>(output)[at] = kFunction(a[at], b[at]);
}

template <class T>
LineFunction compare_as(int relation) {
  constexpr LineFunction kRelations[] = {
      zip<bool, T, [](T a, T b) { return a == b; }>, zip<bool, T, [](T a, T b) { return a != b; }>,
      zip<bool, T, [](T a, T b) { return a < b; }>, zip<bool, T, [](T a, T b) { return a <= b; }>};
  return kRelations[relation];
}

LineFunction compare(LineType type, int relation) {
  if (type == LineType::kFloat) return compare_as<float>(relation);
  if (type == LineType::kInt32) return compare_as<int32_t>(relation);
  return type == LineType::kInt64 ? compare_as<int64_t>(relation) : compare_as<uint8_t>(relation);
}

template <class Word>
void choose(int64_t count, const void* const* inputs, void* output) {
  using Aliasing [[gnu::may_alias]] = Word;
  const uint8_t* condition = input<uint8_t>(inputs, 0);
  const auto* a = static_cast<const Aliasing*>(inputs[1]);
  const auto* b = static_cast<const Aliasing*>(inputs[2]);
  LUTRA_KEEP_LOOP
  for (int64_t at = 0; at < count; ++at) {
    const Word yes = a[at];
    const Word no = b[at];
    static_cast<Aliasing*>(output)[at] = condition[at] != 0 ? yes : no;
  }
}

LineFunction select(int64_t element_size) {
  if (element_size == 1) return choose<uint8_t>;
  if (element_size == 2) return nullptr;
  return element_size == 4 ? choose<uint32_t> : choose<uint64_t>;
}

constexpr float kTwoTo31 = 0x1p31F;

/// Vectors convert only to and from 32 bits, and nearly every line fits in those.
template <class To>
void truncate(int64_t count, const void* const* inputs, void* output) {
  const float* x = input<float>(inputs, 0);
  auto* whole = static_cast<To*>(output);
  int32_t misfits = 0;
  for (int64_t at = 0; at < count; ++at) misfits |= __builtin_fabsf(x[at]) < kTwoTo31 ? 0 : 1;
  if (misfits == 0) {
    for (int64_t at = 0; at < count; ++at) whole[at] = static_cast<int32_t>(x[at]);
    return;
  }
  constexpr To kMost = sizeof(To) == 4 ? INT32_MAX : INT64_MAX;
  constexpr auto kLimit = static_cast<float>(kMost);
  for (int64_t at = 0; at < count; ++at) {
    if (__builtin_fabsf(x[at]) < kLimit) {
      whole[at] = static_cast<To>(x[at]);
    } else if (x[at] > 0) {
      whole[at] = kMost;
    } else {
      whole[at] = x[at] < 0 ? -kMost - 1 : 0;
    }
  }
}

void longs_to_floats(int64_t count, const void* const* inputs, void* output) {
  const int64_t* x = input<int64_t>(inputs, 0);
  auto* floats = static_cast<float*>(output);
  uint64_t high = 0;
  for (int64_t at = 0; at < count; ++at) high |= (static_cast<uint64_t>(x[at]) + (1U << 31)) >> 32;
  if (high != 0)
    return map<float, int64_t, [](int64_t n) { return static_cast<float>(n); }>(count, inputs,
                                                                                output);
  for (int64_t at = 0; at < count; ++at)
    floats[at] = static_cast<float>(static_cast<int32_t>(x[at]));
}

void floats_to_bytes(int64_t count, const void* const* inputs, void* output) {
  const float* x = input<float>(inputs, 0);
  constexpr int64_t kRun = 64;
  for (int64_t first = 0; first < count; first += kRun) {
    float levels[kRun];
    const int64_t length = smaller(count - first, kRun);
    for_each_vector(length, [&](int64_t at, int64_t lanes) {
      const Vec level = load(x + first + at, lanes);
      store(levels + at, level > Vec{} ? at_most(level, splat(255)) : Vec{});
    });
    for (int64_t at = 0; at < length; ++at)
      static_cast<uint8_t*>(output)[first + at] =
          static_cast<uint8_t>(static_cast<int32_t>(levels[at]));
  }
}

template <class To, class From>
constexpr LineFunction kConvert = map<To, From, [](From x) { return static_cast<To>(x); }>;

/// A caller's boolean may be any byte.
template <class To>
constexpr LineFunction kFromBool =
    map<To, uint8_t, [](uint8_t x) { return static_cast<To>(int32_t{x != 0}); }>;

LineFunction cast(LineType from, LineType to) {
  constexpr LineFunction kCasts[5][5] = {
      {kConvert<float, float>, truncate<int32_t>, truncate<int64_t>, floats_to_bytes,
       kConvert<bool, float>},
      {kConvert<float, int32_t>, nullptr, kConvert<int64_t, int32_t>, kConvert<uint8_t, int32_t>},
      {longs_to_floats, kConvert<int32_t, int64_t>, nullptr, kConvert<uint8_t, int64_t>},
      {kConvert<float, uint8_t>, kConvert<int32_t, uint8_t>, kConvert<int64_t, uint8_t>, nullptr,
       kConvert<bool, uint8_t>},
      {kFromBool<float>, kFromBool<int32_t>, kFromBool<int64_t>, kFromBool<uint8_t>}};
  return kCasts[static_cast<int>(from)][static_cast<int>(to)];
}

/// Overflow wraps.
template <class T, class Unsigned>
LineFunction integers_as(BinaryKind kind) {
  using U = Unsigned;
  if (kind == BinaryKind::kAdd) return zip<U, U, [](U a, U b) { return a + b; }>;
  if (kind == BinaryKind::kSub) return zip<U, U, [](U a, U b) { return a - b; }>;
  if (kind == BinaryKind::kMul) return zip<U, U, [](U a, U b) { return a * b; }>;
  if (kind == BinaryKind::kMin) return zip<T, T, [](T a, T b) { return a < b ? a : b; }>;
  if (kind == BinaryKind::kMax) return zip<T, T, [](T a, T b) { return a < b ? b : a; }>;
  return nullptr;
}

LineFunction integers(LineType type, int kind) {
  return type == LineType::kInt32 ? integers_as<int32_t, uint32_t>(static_cast<BinaryKind>(kind))
                                  : integers_as<int64_t, uint64_t>(static_cast<BinaryKind>(kind));
}

void fill(int64_t element_size, const void* element, int64_t count, void* line) {
  uint64_t pattern = 0;
  for (int64_t at = 0; at < 8; ++at)
    pattern |= uint64_t{static_cast<const uint8_t*>(element)[at & (element_size - 1)]} << (8 * at);
  const int64_t bytes = count * element_size;
  for (int64_t at = 0; at < bytes; at += 8)
    __builtin_memcpy(static_cast<uint8_t*>(line) + at, &pattern, 8);
}

}  // namespace

const LineMicrokernels kLines{compare, select, cast, integers, fill};

}  // namespace lutra::kernels::LUTRA_ISA
