#include "runtime/ops/rescale.h"

#include <cmath>

#include "runtime/ops/operand.h"

namespace lutra {

Rescale Rescale::of(double factor) {
  int exponent = 0;
  const double fraction = std::frexp(factor, &exponent);
  Rescale rescale{std::llround(std::ldexp(fraction, 31)), 31 - exponent};
  if (rescale.multiplier > kMaxMultiplier) rescale = {rescale.multiplier / 2, rescale.shift - 1};
  if (rescale.shift < kMinShift) return {kMaxMultiplier, kMinShift};
  if (rescale.shift <= kMaxShift) return rescale;
  const int64_t excess = rescale.shift - kMaxShift;
  return {excess < 31 ? rescale.multiplier >> excess : 0, kMaxShift};
}

Status Rescale::check() const {
  LUTRA_TRY(expect_between("a multiplier", multiplier, 0, kMaxMultiplier));
  return expect_between("a shift", shift, kMinShift, kMaxShift);
}

double Rescale::factor() const {
  return std::ldexp(static_cast<double>(multiplier), static_cast<int>(-shift));
}

}  // namespace lutra
