// Counter-based random numbers: each is a hash of its position, so none waits for another.
#include "runtime/ops/noise.h"

#include <cmath>
#include <numbers>

#include "kernels/reference/reference.h"

namespace lutra::kernels::reference {

namespace {

/// The number at a position of the SplitMix64 sequence that starts from `key`.
uint64_t draw(uint64_t key, int64_t position) {
  uint64_t bits = key + (static_cast<uint64_t>(position) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// The low 24 bits, as a float from 0 up to 1.
float fraction(uint64_t bits) { return static_cast<float>(bits & 0xffffff) * 0x1p-24F; }

void noise(const ops::Noise& op, const KernelCall& call) {
  uint64_t key = draw(0, op.seed);
  for (const TensorView& counter : call.inputs.subspan(1)) key = draw(key, index_at(counter, {0}));
  const int64_t count = call.outputs[0].shape.element_count();
  call.threads->parallel_for(ceil_div(count, kElementsPerTask), [&](int64_t task, int /*worker*/) {
    const int64_t end = std::min(count, (task + 1) * kElementsPerTask);
    for (int64_t at = task * kElementsPerTask; at < end; ++at) {
      const uint64_t bits = draw(key, at);
      float number = fraction(bits);
      if (op.is_normal) {  // The Box-Muller transform.
        number = std::sqrt(-2 * std::log(1 - number)) *
                 std::cos(2 * std::numbers::pi_v<float> * fraction(bits >> 32));
      }
      call.outputs[0].data<float>()[at] = number;
    }
  });
}

}  // namespace

void add_noise(KernelRegistry& registry) { add<noise, Strides::kDense>(registry); }

}  // namespace lutra::kernels::reference
