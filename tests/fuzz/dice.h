// Random choices that lean towards the values at which code breaks.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

namespace lutra::test {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine(seed) {}

  size_t below(size_t count) { return count == 0 ? 0 : engine() % count; }
  bool one_in(size_t count) { return below(count) == 0; }

  /// It must not be empty.
  auto& any_of(auto& items) { return items[below(std::size(items))]; }

  int64_t number(int64_t near) {
    const auto small = static_cast<int64_t>(below(5)) - 2;
    // Unsigned, so that the extremes wrap.
    const auto beside = [&](uint64_t base) { return static_cast<int64_t>(base + small); };
    switch (below(8)) {
      case 0:
        return beside(uint64_t{1} << below(64));
      case 1:
        return beside(one_in(2) ? uint64_t{1} << 20 : -(uint64_t{1} << below(64)));
      case 2:
      case 3:
        return static_cast<int64_t>(below(70));
      case 4:
        return small;
      default:
        return beside(near);
    }
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    constexpr float kEdges[] = {
        0,       1,       NAN,     INFINITY, Limits::max(), Limits::min(), Limits::denorm_min(),
        0x1p31F, 0x1p63F, 0x1p24F, 1e-9F,    65504};
    const float size = one_in(2)
                           ? any_of(kEdges)
                           : std::ldexp(static_cast<float>(below(99)), -static_cast<int>(below(8)));
    return one_in(3) ? -size : size;
  }

  std::mt19937 engine;
};

}  // namespace lutra::test
