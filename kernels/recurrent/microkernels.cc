#include "kernels/recurrent/microkernels.h"

#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// Four rows by some sequences. Each sum has two chains, so that one sequence still fills a core.
template <int kSequences>
LUTRA_INLINE void multiply_tile(const StateProduct& p, int64_t row, int64_t sequence) {
  const float* weights[4];
  LUTRA_UNROLL
  for (int r = 0; r < 4; ++r) weights[r] = p.weight + smaller(row + r, p.rows - 1) * p.units;
  Vec sums[kSequences][2][4] = {};
  const auto add = [&](int chain, int64_t at, int64_t lanes) {
    LUTRA_UNROLL
    for (int s = 0; s < kSequences; ++s) {
      const Vec state = load(p.states + (sequence + s) * p.units + at, lanes);
      LUTRA_UNROLL
      for (int r = 0; r < 4; ++r)
        sums[s][chain][r] = fma(load(weights[r] + at, lanes), state, sums[s][chain][r]);
    }
  };
  int64_t at = 0;
  for (; at + 2 * kLanes <= p.units; at += 2 * kLanes) {
    add(0, at, kLanes);
    add(1, at + kLanes, kLanes);
  }
  for (; at < p.units; at += kLanes) add(0, at, p.units - at);
  const int64_t count = smaller(p.rows - row, 4);
  LUTRA_UNROLL
  for (int s = 0; s < kSequences; ++s) {
    const auto both = [&](int r) { return sums[s][0][r] + sums[s][1][r]; };
    store(p.sums + (sequence + s) * p.sum_step + row,
          sum_lanes_of_four(both(0), both(1), both(2), both(3)) + load(p.bias + row, count), count);
  }
}

void multiply(const StateProduct& shared) {
  constexpr int kMost = kRegisters / 16;
  const StateProduct product = shared;
  for (int64_t row = 0; row < product.rows; row += 4) {
    int64_t sequence = 0;
    for (; sequence + kMost <= product.sequences; sequence += kMost)
      multiply_tile<kMost>(product, row, sequence);
    if (kMost > 1 && sequence < product.sequences) multiply_tile<1>(product, row, sequence);
  }
}

/// One vector of a step's units.
struct Units {
  const CellStep& step;
  int64_t at;

  LUTRA_INLINE Vec of(const float* gates, int gate = 0) const {
    return load(gates + gate * step.units + at, step.units - at);
  }
  LUTRA_INLINE Vec clipped(Vec x) const { return clamp(x, -step.clip, step.clip); }
  LUTRA_INLINE Vec total(int gate, Vec extra = Vec{}) const {
    return clipped(of(step.input, gate) + of(step.sums, gate) + extra);
  }
};

template <Vec (*kNext)(const Units& units)>
[[gnu::flatten]] void advance(const CellStep& shared) {
  const CellStep step = shared;
  for (int64_t at = 0; at < step.units; at += kLanes)
    store(step.output + at, kNext({step, at}), step.units - at);
}

Vec lstm(const Units& u) {
  Vec memory = u.of(u.step.memory);
  const auto gate = [&](int which) {
    return sigmoid(u.total(which, u.of(u.step.peepholes, which) * memory));
  };
  memory = fma(gate(2), memory, gate(0) * tanh(u.total(3)));
  store(u.step.memory + u.at, memory, u.step.units - u.at);
  return gate(1) * tanh(memory);
}

template <bool kResetsAfter>
Vec gru(const Units& u) {
  const Vec recalled = u.of(u.step.sums, 2) * (kResetsAfter ? sigmoid(u.total(1)) : splat(1));
  const Vec update = sigmoid(u.total(0));
  return fma(1 - update, tanh(u.clipped(u.of(u.step.input, 2) + recalled)),
             update * u.of(u.step.state));
}

Vec plain_tanh(const Units& u) { return tanh(u.total(0)); }
Vec plain_relu(const Units& u) { return at_least(u.total(0), Vec{}); }
Vec reset_state(const Units& u) { return sigmoid(u.total(1)) * u.of(u.step.state); }

}  // namespace

const RecurrentMicrokernels kRecurrent{multiply,
                                       {advance<lstm>, advance<gru<false>>, advance<gru<true>>,
                                        advance<plain_tanh>, advance<plain_relu>},
                                       advance<reset_state>};

}  // namespace lutra::kernels::LUTRA_ISA
