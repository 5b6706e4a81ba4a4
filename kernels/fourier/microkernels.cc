#include "kernels/fourier/microkernels.h"

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

struct Complex {
  Vec real;
  Vec imaginary;

  LUTRA_INLINE static Complex in(const FourierBin& bin, int64_t line) {
    return {load(bin.real + line), load(bin.imaginary + line)};
  }
  LUTRA_INLINE static Complex root(const FourierPass& pass, int64_t power) {
    return {splat(pass.roots[2 * power]), splat(pass.roots[2 * power + 1])};
  }
  LUTRA_INLINE void store_in(FourierBin& bin, int64_t line) const {
    store(bin.real + line, real);
    store(bin.imaginary + line, imaginary);
  }

  LUTRA_INLINE Complex operator+(Complex z) const {
    return {real + z.real, imaginary + z.imaginary};
  }
  LUTRA_INLINE Complex operator-(Complex z) const {
    return {real - z.real, imaginary - z.imaginary};
  }
  LUTRA_INLINE Complex operator*(Complex z) const {
    return {fma(real, z.real, -imaginary * z.imaginary),
            fma(real, z.imaginary, imaginary * z.real)};
  }
  LUTRA_INLINE Complex times_minus_i() const { return {imaginary, -real}; }
};

void radix_four(const FourierPass& shared) {
  const FourierPass pass = shared;
  const int64_t quarter = pass.length / 4;
  for (int64_t first = 0; first < quarter; first += pass.span) {
    const Complex twiddles[] = {Complex::root(pass, first), Complex::root(pass, 2 * first),
                                Complex::root(pass, 3 * first)};
    for (int64_t offset = 0; offset < pass.span; ++offset) {
      const FourierBin* from = pass.source + first + offset;
      FourierBin* to = pass.target + 4 * first + offset;
      LUTRA_KEEP_LOOP
      for (int64_t line = 0; line < kFourierLines; line += kLanes) {
        const auto term = [&](int index) { return Complex::in(from[index * quarter], line); };
        const Complex even_sum = term(0) + term(2);
        const Complex even_difference = term(0) - term(2);
        const Complex odd_sum = term(1) + term(3);
        const Complex odd_difference = (term(1) - term(3)).times_minus_i();
        (even_sum + odd_sum).store_in(to[0], line);
        ((even_difference + odd_difference) * twiddles[0]).store_in(to[pass.span], line);
        ((even_sum - odd_sum) * twiddles[1]).store_in(to[2 * pass.span], line);
        ((even_difference - odd_difference) * twiddles[2]).store_in(to[3 * pass.span], line);
      }
    }
  }
}

/// Sums every `step`th bin, each times a root whose power starts at `power` and grows by `growth`.
LUTRA_INLINE void sum_turned(const FourierPass& pass, const FourierBin* from, int64_t step,
                             int64_t power, int64_t growth, FourierBin& to) {
  constexpr int kVectors = kFourierLines / kLanes;
  Complex sums[kVectors] = {};
  for (int64_t term = 0; term < pass.radix; ++term, from += step) {
    const Complex root = Complex::root(pass, power);
    LUTRA_UNROLL
    for (int64_t v = 0; v < kVectors; ++v)
      sums[v] = sums[v] + Complex::in(*from, v * kLanes) * root;
    power += growth;
    if (power >= pass.length) power -= pass.length;
  }
  LUTRA_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) sums[v].store_in(to, v * kLanes);
}

void any_radix(const FourierPass& shared) {
  const FourierPass pass = shared;
  const int64_t step = pass.length / pass.radix;
  FourierBin* to = pass.target;
  for (int64_t first = 0; first < step; first += pass.span) {
    for (int64_t result = 0; result < pass.radix; ++result) {
      for (int64_t offset = 0; offset < pass.span; ++offset)
        sum_turned(pass, pass.source + first + offset, step, first * result, step * result, *to++);
    }
  }
}

void scale(FourierBin* bins, int64_t count, float factor) {
  for (int64_t at = 0; at < count; ++at) {
    for (int64_t line = 0; line < kFourierLines; line += kLanes) {
      const Complex number = Complex::in(bins[at], line);
      Complex{number.real * factor, number.imaginary * factor}.store_in(bins[at], line);
    }
  }
}

}  // namespace

const FourierMicrokernels kFourier{radix_four, any_radix, scale};

}  // namespace lutra::kernels::LUTRA_ISA
