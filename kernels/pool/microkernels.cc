#include "kernels/pool/microkernels.h"

#include "kernels/simd/finish.h"
#include "kernels/simd/sum.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

template <int PixelCount, class Body>
LUTRA_INLINE void for_each_pixel(const Body& body) {
  LUTRA_UNROLL
  for (int pixel = 0; pixel < PixelCount; ++pixel) body(pixel);
}

/// Each row of taps is combined first, which shortens both dependency chains and rounding error.
template <int PixelCount, class Combine, class Finish>
LUTRA_INLINE void pool_tile(const PoolBlock& block, AlongRow place, float identity,
                            const Combine& combine, const Finish& finish) {
  for_each_vector(block.channels, [&](int64_t channel, int64_t lanes) {
    Vec totals[PixelCount];
    for_each_pixel<PixelCount>([&](int p) { totals[p] = splat(identity); });
    for (int64_t row = 0; row < block.tap_rows; ++row) {
      const auto tap = [&](int p, int64_t col) {
        const int64_t offset = row * block.tap_row_step + col * block.tap_col_step + channel;
        return load(place(block.input, p) + offset, lanes);
      };
      Vec parts[PixelCount];
      for_each_pixel<PixelCount>([&](int p) { parts[p] = tap(p, 0); });
      for (int64_t col = 1; col < block.tap_cols; ++col) {
        for_each_pixel<PixelCount>([&](int p) { parts[p] = combine(parts[p], tap(p, col)); });
      }
      for_each_pixel<PixelCount>([&](int p) { totals[p] = combine(totals[p], parts[p]); });
    }
    for_each_pixel<PixelCount>(
        [&](int p) { store(place(block.output, p) + channel, finish(totals[p]), lanes); });
  });
}

// The block is a copy, so that the compiler knows that no store changes it.
template <class... Rule>
LUTRA_INLINE void pool(const PoolBlock block, const Rule&... rule) {
  constexpr int kPixels = 4;
  for (int64_t row = 0; row < block.rows; ++row) {
    int64_t col = 0;
    for (; col + kPixels <= block.cols; col += kPixels)
      pool_tile<kPixels>(block, {row, col}, rule...);
    for (; col < block.cols; ++col) pool_tile<1>(block, {row, col}, rule...);
  }
}

[[gnu::flatten]] void max_pool(const PoolBlock& block) {
  pool(block, -kInfinity, [](Vec a, Vec b) { return maximum(a, b); }, [](Vec x) { return x; });
}

[[gnu::flatten]] void average_pool(const PoolBlock& block, float divisor) {
  pool(block, 0.0F, [](Vec a, Vec b) { return a + b; }, [=](Vec sum) { return sum / divisor; });
}

LUTRA_INLINE void reduce_sum(const ReduceBlock& block, float divisor) {
  if (block.step == 1) {
    for (int64_t row = 0; row < block.count; ++row) {
      const float* input = block.input + row * block.length;
      const double sum =
          sum_along(block.length, [&](int64_t at, int64_t n) { return load(input + at, n); });
      block.output[row] = static_cast<float>(sum / divisor);
    }
    return;
  }
  for (int64_t strip = 0; strip < block.count; strip += kStripWidth) {
    const int64_t width = smaller(kStripWidth, block.count - strip);
    float sums[kStripWidth];
    sum_across(block.length, width, sums, [&](int64_t row, int64_t col, int64_t n) {
      return load(block.input + row * block.step + strip + col, n);
    });
    for (int64_t col = 0; col < width; ++col) block.output[strip + col] = sums[col] / divisor;
  }
}

template <class Combine>
LUTRA_INLINE void reduce_extreme(const ReduceBlock& block, float identity, const Combine& combine) {
  if (block.step == 1) {
    for (int64_t row = 0; row < block.count; ++row) {
      Vec best = splat(identity);
      for_each_vector(block.length, [&](int64_t at, int64_t n) {
        best =
            combine(best, keep_first(load(block.input + row * block.length + at, n), n, identity));
      });
      block.output[row] = fold_lanes(best, combine);
    }
    return;
  }
  for_each_vector(block.count, [&](int64_t col, int64_t n) {
    Vec best = splat(identity);
    for (int64_t at = 0; at < block.length; ++at) {
      best = combine(best, load(block.input + at * block.step + col, n));
    }
    store(block.output + col, best, n);
  });
}

[[gnu::flatten]] void reduce(ReduceKind kind, const ReduceBlock& block, float divisor) {
  if (kind == ReduceKind::kMax) {
    reduce_extreme(block, -kInfinity, [](Vec a, Vec b) { return maximum(a, b); });
  } else if (kind == ReduceKind::kMin) {
    reduce_extreme(block, kInfinity, [](Vec a, Vec b) { return minimum(a, b); });
  } else {
    reduce_sum(block, kind == ReduceKind::kMean ? divisor : 1);
  }
}

}  // namespace

const PoolMicrokernels kPool{max_pool, average_pool, reduce};

}  // namespace lutra::kernels::LUTRA_ISA
