// The circular functions and their inverses, as Taylor series over reduced ranges.
#include "kernels/elementwise/line_microkernels.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr float kHalfPi = 1.57079633F;

/// The angle is `turns` quarter turns more than one with this sine and cosine.
struct Reduced {
  Bits turns;
  Vec sine;
  Vec cosine;

  LUTRA_INLINE Vec sine_after(uint32_t more) const {
    const Bits total = turns + more;
    return from_bits(to_bits((total & 1) != 0 ? cosine : sine) ^ (total & 2) << 30);
  }
};

/// The products with the parts of pi / 2 are exact below this.
constexpr float kLargestAngle = 8192;

LUTRA_INLINE Reduced reduce(Vec x) {
  const Vec biased = fma(x, splat(1 / kHalfPi), splat(kRounder));
  const Vec n = biased - splat(kRounder);
  Vec r = fma(n, splat(-0x1.92p0F), x);
  r = fma(n, splat(-0x1.fb4p-12F), r);
  r = fma(n, splat(-0x1.444p-24F), r);
  r = fma(n, splat(-0x1.68c234p-39F), r);
  const Vec square = r * r;
  return {
      to_bits(biased),
      fma(r * square, polynomial(square, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880), r),
      fma(square, polynomial(square, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800),
          splat(1))};
}

LUTRA_INLINE Vec arctangent(Vec x) {
  constexpr float kTanOfEighthPi = 0.414213562F;
  const Vec magnitude = abs(x);
  const Ints is_steep = magnitude > 1 / kTanOfEighthPi;
  const Ints is_middling = magnitude > kTanOfEighthPi;
  const auto by_range = [&](Vec flat, Vec middling, Vec steep) {
    const Vec gentle = is_middling ? middling : flat;
    return is_steep ? steep : gentle;
  };
  const Vec base = by_range(Vec{}, splat(kHalfPi / 2), splat(kHalfPi));
  const Vec r =
      by_range(magnitude, magnitude - 1, splat(-1)) / by_range(splat(1), magnitude + 1, magnitude);
  const Vec series = polynomial(r * r, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11,
                                1.0F / 13, -1.0F / 15, 1.0F / 17);
  return with_sign_of(base + fma(r * r * r, series, r), x);
}

template <auto kFunction>
[[gnu::flatten]] void map(int64_t count, const void* const* inputs, void* output) {
  const auto* x = static_cast<const float*>(inputs[0]);
  for (int64_t at = 0; at < count; at += kLanes)
    store(static_cast<float*>(output) + at, kFunction(load(x + at, count - at)), count - at);
}

/// The C library takes the rare angles that are too large to reduce here.
template <auto kOfReduced, float (*kLibrary)(float)>
Vec circular(Vec x) {
  Vec result = kOfReduced(reduce(x));
  if (!rarely(any(abs(x) > kLargestAngle))) return result;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (abs(x)[lane] > kLargestAngle) result[lane] = kLibrary(x[lane]);
  }
  return result;
}

float library_sin(float x) { return __builtin_sinf(x); }
float library_cos(float x) { return __builtin_cosf(x); }
float library_tan(float x) { return __builtin_tanf(x); }

/// In the order of Trigonometry. The hyperbolic functions have none.
LineFunction pick_function(int function) {
  constexpr LineFunction kFunctions[] = {
      map<circular<[](const Reduced& r) { return r.sine_after(0); }, library_sin>>,
      map<circular<[](const Reduced& r) { return r.sine_after(1); }, library_cos>>,
      map<circular<[](const Reduced& r) { return r.sine_after(0) / r.sine_after(1); },
                   library_tan>>,
      map<[](Vec x) { return arctangent(x / sqrt((1 - x) * (1 + x))); }>,
      map<[](Vec x) { return 2 * arctangent(sqrt((1 - x) / (1 + x))); }>,
      map<[](Vec x) { return arctangent(x); }>};
  return function < 6 ? kFunctions[function] : nullptr;
}

}  // namespace

const TrigonometryPicker kTrigonometry = pick_function;

}  // namespace lutra::kernels::LUTRA_ISA
