#include "kernels/elementwise/microkernels.h"

#include "kernels/simd/math.h"
#include "kernels/simd/stream.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

using ElementwiseBlock = kernels::ElementwiseBlock<Real>;

constexpr int kChains = kRegisters / 8;

/// `compute(read)` gives a vector of results, where `read(input)` gives that input's vector.
template <class Compute>
LUTRA_INLINE void stream_rows(const ElementwiseBlock& block, const Compute& compute) {
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t col = 0; col < block.cols; col += kLanes) {
      const auto read = [&](const Pixels<const Real>& input) {
        const Real* start = input.first + row * input.row_step;
        if (input.col_step == 0) return splat(*start);
        // Past an input that repeats there may be no page, and then each prefetch would search for
        // it.
        if (input.row_step == block.output.row_step) prefetch_while_streaming(start + col);
        return load(start + col);
      };
      stream(block.output.first + row * block.output.row_step + col, compute(read));
    }
  }
  end_streaming();
}

template <class Function>
[[gnu::flatten]] void map(const ElementwiseBlock block, const Function function) {
  if (kStreams && block.streams) {
    return stream_rows(block, [&](const auto& read) { return function(read(block.a)); });
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const Real* input = block.a.first + row * block.a.row_step;
    Real* output = block.output.first + row * block.output.row_step;
    const int64_t cols = block.cols;
    int64_t done = 0;
    // Interleaved, the long chains of dependent multiplies in an exponential hide one another.
    for (; done + kChains * kLanes <= cols; done += kChains * kLanes) {
      Vec results[kChains];
      LUTRA_UNROLL
      for (int v = 0; v < kChains; ++v) results[v] = function(load(input + done + v * kLanes));
      LUTRA_UNROLL
      for (int v = 0; v < kChains; ++v) store(output + done + v * kLanes, results[v]);
    }
    for (; done < cols; done += kLanes) {
      store(output + done, function(load(input + done, cols - done)), cols - done);
    }
  }
}

template <class Function>
LUTRA_INLINE void zip_rows(const ElementwiseBlock& block, const Function& function) {
  const int64_t cols = block.cols;
  for (int64_t row = 0; row < block.rows; ++row) {
    const Real* a = block.a.first + row * block.a.row_step;
    const Real* b = block.b.first + row * block.b.row_step;
    Real* output = block.output.first + row * block.output.row_step;
    if (block.a.col_step == 0) {
      for_each_vector(cols, [&, x = splat(*a)](int64_t col, int64_t n) {
        store(output + col, function(x, load(b + col, n)), n);
      });
    } else if (block.b.col_step == 0) {
      for_each_vector(cols, [&, y = splat(*b)](int64_t col, int64_t n) {
        store(output + col, function(load(a + col, n), y), n);
      });
    } else {
      for_each_vector(cols, [&](int64_t col, int64_t n) {
        store(output + col, function(load(a + col, n), load(b + col, n)), n);
      });
    }
  }
}

/// Detectors decode thousands of points, each a row of two.
template <class Function>
LUTRA_INLINE void zip_pairs(const ElementwiseBlock& block, const Function& function) {
  const auto fills_vectors = [](const auto& pixels) {
    return pixels.col_step == 1 && (pixels.row_step == 0 || pixels.row_step == 2);
  };
  int64_t row = 0;
  if (fills_vectors(block.a) && fills_vectors(block.b) && block.output.row_step == 2) {
    for (; row + kLanes / 2 <= block.rows; row += kLanes / 2) {
      const auto read = [&](const Pixels<const Real>& input) {
        return input.row_step == 0 ? load_pair(input.first) : load(input.first + 2 * row);
      };
      store(block.output.first + 2 * row, function(read(block.a), read(block.b)));
    }
  }
  for (; row < block.rows; ++row) {
    const auto read = [&](const Pixels<const Real>& input) {
      const Real* start = input.first + row * input.row_step;
      return input.col_step == 0 ? splat(*start) : load_pair(start);
    };
    store_pair(block.output.first + row * block.output.row_step,
               function(read(block.a), read(block.b)));
  }
}

template <class Function>
[[gnu::flatten]] void zip(const ElementwiseBlock block, const Function function) {
  if (kStreams && block.streams) {
    return stream_rows(block,
                       [&](const auto& read) { return function(read(block.a), read(block.b)); });
  }
  // Points are decoded in floats.
  if constexpr (!kHalfLanes) {
    if (block.cols == 2) return zip_pairs(block, function);
  }
  zip_rows(block, function);
}

#ifdef LUTRA_REGISTER_TABLES
void gelu(const ElementwiseBlock& block) {
  map(block, [](Vec x) { return tabulated_gelu(x); });
}
#elif defined(LUTRA_ISA_FP16)
void gelu(const ElementwiseBlock& block) {
  map(block, [](Vec x) {
    const Vec magnitude = at_most(abs(x), splat(kNormalTailEnd));
    return fma(-magnitude, normal_tail(magnitude), at_least(x, Vec{}));
  });
}
#else
/// GELU as one chain of multiplies is too long for a core to overlap with the next. So it goes in
/// three short chains, over a run that stays in the first-level cache.
void gelu(const ElementwiseBlock& block) {
  constexpr int64_t kRun = 256;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t col = 0; col < block.cols; col += kRun) {
      const Real* input = block.a.first + row * block.a.row_step + col;
      Real* output = block.output.first + row * block.output.row_step + col;
      const int64_t count = smaller(block.cols - col, kRun);
      Vec tails[kRun / kLanes];
      for_each_vector(count, [&](int64_t at, int64_t lanes) {
        tails[at / kLanes] = log2_of_normal_tail(abs(load(input + at, lanes)));
      });
      for (int64_t v = 0; v * kLanes < count; ++v) tails[v] = exp2_unchecked(tails[v]);
      for_each_vector(count, [&](int64_t at, int64_t lanes) {
        store(output + at, gelu_from_tail(load(input + at, lanes), tails[at / kLanes]), lanes);
      });
    }
  }
}
#endif

// The next three functions are rare in vision models, and the C library has their special cases.
Vec log(Vec x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = static_cast<Lane>(__builtin_logf(x[lane]));
  return x;
}

Vec softplus(Vec x) {
  Vec excess = exp_nonpositive(-abs(x));
  for (int lane = 0; lane < kLanes; ++lane)
    excess[lane] = static_cast<Lane>(__builtin_log1pf(excess[lane]));
  return at_least(x, Vec{}) + excess;
}

Vec pow(Vec x, Vec y) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const float base = x[lane];
    x[lane] = static_cast<Lane>(y[lane] == 2 ? base * base : __builtin_powf(base, y[lane]));
  }
  return x;
}

void unary(const UnaryFunction& function, const ElementwiseBlock& block) {
  const float alpha = function.alpha;
  const float beta = function.beta;
  switch (function.kind) {
    case UnaryKind::kAbs:
      return map(block, [](Vec x) { return abs(x); });
    case UnaryKind::kCeil:
      return map(block, [](Vec x) { return -floor(-x); });
    case UnaryKind::kClamp:
      return map(block, [=](Vec x) { return clamp(x, alpha, beta); });
    case UnaryKind::kFloor:
      return map(block, [](Vec x) { return floor(x); });
    case UnaryKind::kHardSigmoid:
      return map(block, [=](Vec x) { return clamp(polynomial(x, beta, alpha), 0, 1); });
    case UnaryKind::kHardSwish:
      return map(block, [](Vec x) { return x * clamp(polynomial(x, 0.5F, 1.0F / 6), 0, 1); });
    case UnaryKind::kLeakyRelu:
      return map(block, [=](Vec x) { return prelu(x, splat(alpha)); });
    case UnaryKind::kNeg:
      return map(block, [](Vec x) { return -x; });
    case UnaryKind::kReciprocal:
      return map(block, [](Vec x) { return splat(1) / x; });
    case UnaryKind::kRound:
      return map(block, [](Vec x) { return round(x); });
    case UnaryKind::kSqrt:
      return map(block, [](Vec x) { return sqrt(x); });
    default:
      return;
  }
}

void transcendental(const UnaryFunction& function, const ElementwiseBlock& block) {
  switch (function.kind) {
    case UnaryKind::kErf:
      return map(block, [](Vec x) { return erf(x); });
    case UnaryKind::kExp:
      return map(block, [](Vec x) { return exp(x); });
    case UnaryKind::kGelu:
      return gelu(block);
    case UnaryKind::kGeluSigmoid:
      return map(block, [](Vec x) { return gated(x, x, 1.702F); });
    case UnaryKind::kGeluTanh:
      return map(block, [](Vec x) { return gelu_tanh(x); });
    case UnaryKind::kLog:
      return map(block, [](Vec x) { return log(x); });
    case UnaryKind::kSigmoid:
      return map(block, [](Vec x) { return sigmoid(x); });
    case UnaryKind::kSilu:
      return map(block, [](Vec x) { return gated(x, x); });
    case UnaryKind::kSoftplus:
      return map(block, [](Vec x) { return softplus(x); });
    case UnaryKind::kTanh:
      return map(block, [](Vec x) { return tanh(x); });
    default:
      return;
  }
}

void binary(BinaryKind kind, const ElementwiseBlock& block) {
  switch (kind) {
    case BinaryKind::kAdd:
      return zip(block, [](Vec a, Vec b) { return a + b; });
    case BinaryKind::kSub:
      return zip(block, [](Vec a, Vec b) { return a - b; });
    case BinaryKind::kMul:
      return zip(block, [](Vec a, Vec b) { return a * b; });
    case BinaryKind::kDiv:
      return zip(block, [](Vec a, Vec b) { return a / b; });
    case BinaryKind::kMin:
      return zip(block, [](Vec a, Vec b) { return minimum(a, b); });
    case BinaryKind::kMax:
      return zip(block, [](Vec a, Vec b) { return maximum(a, b); });
    case BinaryKind::kPow:
      return zip(block, [](Vec a, Vec b) { return pow(a, b); });
    case BinaryKind::kPRelu:
      return zip(block, [](Vec a, Vec b) { return prelu(a, b); });
  }
}

}  // namespace

const ElementwiseMicrokernels<Real> kElementwise{unary, binary};
const UnaryLoop<Real> kTranscendental = transcendental;

}  // namespace lutra::kernels::LUTRA_ISA
