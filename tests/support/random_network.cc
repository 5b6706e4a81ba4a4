#include "tests/support/random_network.h"

#include <functional>

#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"
#include "tests/support/layers.h"

namespace lutra::test {

namespace {

class Grower {
 public:
  explicit Grower(Model& model) : m_(model) {}

  ValueId pad(ValueId x, const Dims& axes) {
    const auto amount = [] { return random_choice<int64_t>({0, 1, 2, 9, -1}); };
    const auto mode = static_cast<ops::PadMode>(random_choice({0, 1, 1, 2, 3}));
    return m_.add(ops::Pad{axes, mode}, {x, m_.integers({amount(), amount(), amount(), amount()})});
  }

  ValueId layer(ValueId x, bool has_statistics) {
    const int64_t side = std::min(m_.shape(x)[kHeight], m_.shape(x)[kWidth]);
    if (side < 12) return enlarge(x);
    seen_.push_back(x);
    const int64_t kind = random_between(0, has_statistics ? 13 : 10);
    if (kind <= 2) return convolve(x);
    if (kind == 3) return m_.shape(x)[kHeight] * m_.shape(x)[kWidth] > 6000 ? pool(x) : enlarge(x);
    if (kind == 4) return pool(x);
    if (kind == 5) return pad(x, {kHeight, kWidth});
    if (kind == 6) return crop(x);
    if (kind == 7) return mix_channels(x);
    if (kind == 8)
      return m_.add(ops::Add{}, {m_.conv(activate(m_.conv(x, 16, 3)), channels(x), 3), x});
    if (kind <= 10) return skip(x);
    return kind <= 12 ? normalize(x) : excite(x);
  }

 private:
  int64_t channels(ValueId x) const { return m_.shape(x)[kChannels]; }

  ValueId activate(ValueId x) {
    return random_between(0, 1) == 0 ? m_.add(ops::Tanh{}, {x})
                                     : m_.add(ops::PRelu{}, {x, m_.weight({channels(x)}, 0.3F)});
  }

  ValueId convolve(ValueId x) {
    const int64_t outputs = random_choice<int64_t>({3, 8, 16, 20});
    if (random_between(0, 1) == 0)
      return activate(m_.conv(x, outputs, random_choice({1, 3, 3, 5})));
    if (random_between(0, 3) == 0)
      return m_.conv(x, channels(x), 3, random_between(1, 2), channels(x));
    const Pair taps = random_pair(1, 4);
    return m_.add(
        ops::Conv2d{{random_pair(1, 3), random_pair(1, 3), random_pair(0, 6), random_pair(0, 2)}},
        {x, m_.weight({outputs, taps[0], taps[1], channels(x)}, 0.15F)});
  }

  ValueId enlarge(ValueId x) {
    const int64_t kind = random_between(0, 2);
    if (kind == 0)
      return m_.add(ops::DepthToSpace{2, random_between(0, 1) == 0}, {m_.conv(x, 16, 1)});
    if (kind == 1) return resize(x, {m_.shape(x)[kHeight] * 2, m_.shape(x)[kWidth] * 3 / 2 + 1});
    const Pair taps = random_pair(2, 4);
    return m_.add(ops::ConvTranspose2d{random_pair(2, 3), random_pair(1, 2), random_pair(-1, 1),
                                       random_pair(-1, 0)},
                  {x, m_.weight({8, taps[0], taps[1], channels(x)}, 0.2F), m_.weight({8})});
  }

  ValueId resize(ValueId x, Pair sides) {
    const auto filter = static_cast<ops::ResizeFilter>(random_between(0, 2));
    return m_.add(
        ops::Resize{.sampling = ops::Sampling::pytorch(filter, random_between(0, 1) == 0)},
        {x, m_.integers({sides[0], sides[1]})});
  }

  ValueId pool(ValueId x) {
    const ops::Pool2d window{{random_pair(1, 2), {1, 1}, random_pair(0, 1), random_pair(0, 1)},
                             random_pair(2, 3),
                             random_between(0, 1) == 0};
    return random_between(0, 1) == 0 ? m_.add(ops::MaxPool2d{window}, {x})
                                     : m_.add(ops::AvgPool2d{window}, {x});
  }

  ValueId crop(ValueId x) {
    const auto [top, left] = random_pair(0, 7);
    const auto [down, across] = random_pair(1, 2);
    return m_.add(
        ops::Slice{{kHeight, kWidth}},
        {x, m_.integers({top, left}), m_.integers({-1, -3}), m_.integers({down, across})});
  }

  ValueId mix_channels(ValueId x) {
    const int64_t kind = random_between(0, 3);
    if (kind == 0) return m_.add(ops::Softmax{kChannels}, {x});
    if (kind == 1) return m_.add(ops::LayerNorm{1}, {x, m_.weight({channels(x)})});
    if (kind == 2)
      return m_.add(ops::Mul{}, {x, m_.add(ops::ReduceMean{{{kChannels}}}, {activate(x)})});
    return m_.add(ops::Linear{}, {x, m_.weight({8, channels(x)}, 0.3F)});
  }

  /// As in a U-Net.
  ValueId skip(ValueId x) {
    const ValueId earlier = seen_[random_between(0, std::ssize(seen_) - 1)];
    const ValueId resized = resize(x, {m_.shape(earlier)[kHeight], m_.shape(earlier)[kWidth]});
    return m_.conv(m_.add(ops::Concat{kChannels}, {earlier, resized}), 8, 3);
  }

  ValueId normalize(ValueId x) {
    const ValueId shifted = m_.add(ops::Add{}, {x, m_.weight({channels(x)})});
    const ValueId normed =
        m_.add(ops::InstanceNorm{0.1F, channels(x) % 4 == 0 ? random_choice({1, 4}) : 1},
               {shifted, m_.weight({channels(x)}), m_.weight({channels(x)})});
    return random_between(0, 1) == 0 ? activate(normed) : m_.add(ops::Add{}, {normed, x});
  }

  ValueId excite(ValueId x) {
    const Dims sides{kHeight, kWidth};
    const ValueId pooled = random_between(0, 1) == 0 ? m_.add(ops::ReduceMean{{sides}}, {x})
                                                     : m_.add(ops::ReduceMax{{sides}}, {x});
    return m_.add(ops::Mul{}, {x, m_.add(ops::Sigmoid{}, {m_.conv(pooled, channels(x), 1)})});
  }

  Model& m_;
  std::vector<ValueId> seen_;
};

}  // namespace

Model random_network(const Shape& input, bool has_statistics) {
  Model m;
  Grower grower(m);
  ValueId x = m.add(ops::Mul{}, {m.input("x", input), m.weight({3, 1, 1})});
  if (random_between(0, 1) == 0) x = grower.pad(x, {2, 3});
  x = m.conv(m.add(ops::Transpose{{0, 2, 3, 1}}, {x}), 16, 3);
  for (int64_t count = random_between(1, 8); count > 0; --count) {
    x = grower.layer(x, has_statistics);
    if (random_between(0, 19) == 0) m.output(to_text(count), x);
  }
  m.output("y", m.add(ops::Transpose{{0, 3, 1, 2}}, {m.conv(x, 2, 3)}));
  return m;
}

}  // namespace lutra::test
