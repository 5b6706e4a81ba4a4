#include "compiler/rewrite/rules.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler::rewrite {

namespace {

Pattern reshaped(const Pattern& x) { return node<ops::Reshape>({x}); }

Rule unchanged_shape() {
  const Pattern x;
  return {"identity", either({reshaped(x), node<ops::Expand>({x})}),
          [=](const Match& m) -> Replacement {
            const bool same = is_known(m.shape(x)) && m.shape(x) == m.graph.shape(m.root());
            return same ? Replacement(m[x]) : std::nullopt;
          }};
}

Rule reshape_twice() {
  const Pattern x;
  return {"reshapes merged", reshaped(reshaped(x)), [=](const Match& m) -> Replacement {
            // With two open sizes, the second reshape may take one from the first.
            const Shape shape = m.graph.shape(m.root());
            if (std::ranges::count(shape, kUnknown) > 1 || contains(shape, 0)) return std::nullopt;
            return m.graph.add(ops::Reshape{},
                               {m[x], m.graph.integers({shape.begin(), shape.end()})});
          }};
}

/// One spelling of depth_to_space: split the channels, transpose by `order`, and merge.
struct Shuffle {
  Dims order;
  /// From the layout of the input and the output to NHWC.
  Dims to_nhwc;
  bool channel_major;

  /// Whether the three shapes are this spelling's, and if so with what block.
  std::optional<int64_t> block(const Shape& input, const Shape& split, const Shape& output) const {
    if (input.rank() != 4 || output.rank() != 4) return std::nullopt;
    const Shape from = select_dims(input, to_nhwc);
    const Shape to = select_dims(output, to_nhwc);
    const Shape parts = select_dims(split, order);
    const bool planar = to_nhwc[kChannels] == 1;
    const int64_t side = parts[planar ? 3 : 2];
    const int64_t channels = parts[planar ? 1 : 5];
    const Dims pixels{from[kHeight], side, from[kWidth], side};
    const Dims expected = planar ? join_dims({{parts[0], channels}, pixels})
                                 : join_dims({{parts[0]}, pixels, {channels}});
    // The batch needs no check: it is whatever the other sizes leave.
    const bool fits = is_known(sub_dims(split, 1, 6)) && !contains(split, 0) && side <= kMaxStep &&
                      parts == expected && from[kChannels] == channels * side * side &&
                      to == Shape{to[kBatch], from[kHeight] * side, from[kWidth] * side, channels};
    return fits ? std::optional(side) : std::nullopt;
  }
};

Rule pixel_shuffle(const Shuffle& shuffle) {
  const Pattern x;
  const Pattern split = reshaped(x);
  const Pattern moved = node<ops::Transpose>({split});
  return {"pixel shuffle", reshaped(moved), [=](const Match& m) -> Replacement {
            if (m.op<ops::Transpose>(moved).axes != shuffle.order) return std::nullopt;
            const auto block = shuffle.block(m.shape(x), m.shape(split), m.graph.shape(m.root()));
            if (!block) return std::nullopt;
            const ValueId image = m.graph.add(ops::DepthToSpace{*block, shuffle.channel_major},
                                              {m.graph.transpose(m[x], shuffle.to_nhwc)});
            return m.graph.transpose(image, inverse_permutation(shuffle.to_nhwc));
          }};
}

}  // namespace

Rules shape_rules() {
  constexpr Dims kPlanar{0, 2, 3, 1};
  constexpr Dims kInterleaved{0, 1, 2, 3};
  return {pixel_shuffle({{0, 1, 4, 2, 5, 3}, kPlanar, true}),
          pixel_shuffle({{0, 3, 4, 1, 5, 2}, kPlanar, false}),
          pixel_shuffle({{0, 1, 4, 2, 5, 3}, kInterleaved, true}),
          pixel_shuffle({{0, 1, 3, 2, 4, 5}, kInterleaved, false}),
          unchanged_shape(),
          reshape_twice()};
}

}  // namespace lutra::compiler::rewrite
