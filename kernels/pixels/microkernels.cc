#include "kernels/pixels/microkernels.h"

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// Stores `value(at, lanes)` for each vector. A run of loads comes before its stores, which may
/// alias.
template <class Value>
LUTRA_INLINE void fill_line(float* line, int64_t count, const Value& value) {
  constexpr int kRun = 4;
  int64_t at = 0;
  LUTRA_KEEP_LOOP
  for (; at + kRun * kLanes <= count; at += kRun * kLanes) {
    Vec results[kRun];
    LUTRA_UNROLL
    for (int v = 0; v < kRun; ++v) results[v] = value(at + v * kLanes, kLanes);
    LUTRA_UNROLL
    for (int v = 0; v < kRun; ++v) store(line + at + v * kLanes, results[v]);
  }
  LUTRA_KEEP_LOOP
  for (; at < count; at += kLanes) store(line + at, value(at, count - at), count - at);
}

template <class Function>
LUTRA_INLINE void zip(const PlaneStep& step, std::byte* memory, int64_t count,
                      const Function& function) {
  const auto* a = reinterpret_cast<const float*>(memory + step.operands[0]);
  const auto* b = reinterpret_cast<const float*>(memory + step.operands[1]);
  auto* result = reinterpret_cast<float*>(memory + step.result);
  if (step.uniform == PlaneStep::Uniform::kNeither) {
    fill_line(result, count,
              [&](int64_t at, int64_t n) { return function(load(a + at, n), load(b + at, n)); });
  } else if (step.uniform == PlaneStep::Uniform::kFirst) {
    fill_line(result, count,
              [&, x = splat(*a)](int64_t at, int64_t n) { return function(x, load(b + at, n)); });
  } else {
    fill_line(result, count,
              [&, y = splat(*b)](int64_t at, int64_t n) { return function(load(a + at, n), y); });
  }
}

LUTRA_INLINE void add_products(const PlaneStep step, std::byte* memory, int64_t count) {
  const auto line = [&](int operand, int64_t at, int64_t n) {
    return load(reinterpret_cast<const float*>(memory + step.operands[operand]) + at, n);
  };
  auto* result = reinterpret_cast<float*>(memory + step.result);
  if (step.kind == PlaneStep::Kind::kOneProduct) {
    fill_line(result, count, [&](int64_t at, int64_t n) {
      return line(0, at, n) * line(1, at, n) + line(2, at, n);
    });
  } else {
    fill_line(result, count, [&](int64_t at, int64_t n) {
      return line(0, at, n) * line(1, at, n) + line(2, at, n) * line(3, at, n);
    });
  }
}

[[gnu::flatten]] void compute(const PlaneStep* steps, size_t step_count, std::byte* memory,
                              int64_t pixels) {
  for (const PlaneStep* step = steps; step != steps + step_count; ++step) {
    if (step->kind == PlaneStep::Kind::kMul) {
      zip(*step, memory, pixels, [](Vec a, Vec b) { return a * b; });
    } else if (step->kind == PlaneStep::Kind::kAdd) {
      zip(*step, memory, pixels, [](Vec a, Vec b) { return a + b; });
    } else if (step->kind == PlaneStep::Kind::kSub) {
      zip(*step, memory, pixels, [](Vec a, Vec b) { return a - b; });
    } else {
      add_products(*step, memory, pixels);
    }
  }
}

[[gnu::flatten]] void blend(const PlaneBlend& shared) {
  const PlaneBlend b = shared;
  const Vec weight = splat(b.weights[0]);
  for (int64_t plane = 0; plane < b.planes; ++plane) {
    float* output = b.output + plane * b.output_step;
    const float* first = b.rows[0] + plane * b.plane_step;
    if (b.taps == 1)
      fill_line(output, b.count,
                [&](int64_t at, int64_t n) { return load(first + at, n) * weight; });
    for (int tap = 1; tap < b.taps; ++tap) {
      const float* row = b.rows[tap] + plane * b.plane_step;
      const float* sum = tap == 1 ? first : output;
      const Vec share = tap == 1 ? weight : splat(1);
      fill_line(output, b.count, [&, own = splat(b.weights[tap])](int64_t at, int64_t n) {
        return fma(load(row + at, n), own, load(sum + at, n) * share);
      });
    }
  }
}

}  // namespace

const PassMicrokernels kPass{compute, blend};

}  // namespace lutra::kernels::LUTRA_ISA
