// A block of pixels finds its cells first, a channel to a vector. Then each pixel blends its
// corners as quads, which takes plain loads where a vector of pixels would need gathers.
#include "kernels/lut/cells.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr int64_t kBlock = 64;
/// The distance is in pixels. Six streams are more than the hardware keeps up with by itself.
constexpr int64_t kPrefetchDistance = 192;

/// The first cell's four edges along red, by green and then blue.
struct Edges {
  LUTRA_INLINE Edges(const float* entries, const CornerSteps& steps)
      : starts{opaque(entries), opaque(entries + steps.green), opaque(entries + steps.blue),
               opaque(entries + steps.green + steps.blue)} {}

  const float* starts[4];
};

/// The eight corners of each pixel's cell, as four edges along red.
struct Cubes {
  alignas(Vec) uint32_t offsets[kBlock];
  alignas(Vec) float edge_weights[4][kBlock];
  alignas(Vec) float reds[kBlock];

  LUTRA_INLINE void set(int64_t at, const Cells& cells, int32_t size) {
    const auto [r, g, b] = cells.fraction;
    const Vec both = g * b;
    store_as(offsets + at, cells.offsets(size));
    store(edge_weights[0] + at, (1 - g) - (b - both));
    store(edge_weights[1] + at, g - both);
    store(edge_weights[2] + at, b - both);
    store(edge_weights[3] + at, both);
    store(reds + at, r);
  }

  /// Blends a vector's worth of floats from the start of each edge.
  LUTRA_INLINE Vec blend_edges(const Edges& edges, int64_t start, int64_t pixel) const {
    const auto edge = [&](int which) { return load(edges.starts[which] + start + offsets[pixel]); };
    const auto weight = [&](int which) { return splat(edge_weights[which][pixel]); };
    return fma(edge(3), weight(3),
               fma(edge(2), weight(2), fma(edge(1), weight(1), edge(0) * weight(0))));
  }

  template <int kQuad>
  LUTRA_INLINE Vec blend(const Edges& edges, int64_t at) const {
#if defined(LUTRA_ISA_AVX2)
    const Vec first = blend_edges(edges, 0, at + kQuad);
    const Vec second = blend_edges(edges, 0, at + kQuad + 4);
    const Vec low = _mm256_insertf128_ps(first, _mm256_castps256_ps128(second), 1);
    const Vec high = _mm256_permute2f128_ps(first, second, 0x31);
#else
    const Vec low = blend_edges(edges, 0, at + kQuad);
    const Vec high = blend_edges(edges, Lattice::kEntry, at + kQuad);
#endif
    return lerp(low, high, spread<kQuad>(load(reds + at)));
  }
};

/// The four corners of each pixel's tetrahedron: the cell's first, two between, and its last.
struct Tetrahedra {
  alignas(Vec) uint32_t offsets[3][kBlock];
  alignas(Vec) float weights[4][kBlock];

  LUTRA_INLINE void set(int64_t at, const Cells& cells, int32_t size) {
    const auto [r, g, b] = cells.fraction;
    const CornerSteps steps(size);
    const auto step = [](int64_t floats) { return static_cast<int32_t>(floats) + Ints{}; };
    const Ints red_leads = r > g;
    const Vec lead = red_leads ? r : g;
    const Vec trail = red_leads ? g : r;
    const Ints lead_step = red_leads ? step(steps.red) : step(steps.green);
    const Ints trail_step = red_leads ? step(steps.green) : step(steps.red);
    const Ints largest_step = b > lead ? step(steps.blue) : lead_step;
    const Ints smallest_step = b > trail ? trail_step : step(steps.blue);
    const Vec largest = at_least(lead, b);
    const Vec smallest = at_most(trail, b);
    const Vec middle = at_most(at_least(b, trail), lead);

    const Ints first = cells.offsets(size);
    store_as(offsets[0] + at, first);
    store_as(offsets[1] + at, first + largest_step);
    store_as(offsets[2] + at, first + step(steps.red + steps.green + steps.blue) - smallest_step);
    store(weights[0] + at, 1 - largest);
    store(weights[1] + at, largest - middle);
    store(weights[2] + at, middle - smallest);
    store(weights[3] + at, smallest);
  }

  template <int kQuad>
  LUTRA_INLINE Vec blend(const Edges& edges, int64_t at) const {
    const auto corner = [&](const float* base, int which) {
      return load_quads(kQuad, [&](int pixel) { return base + offsets[which][at + pixel]; });
    };
    const auto weight = [&](int which) { return spread<kQuad>(load(weights[which] + at)); };
    Vec sum = corner(edges.starts[0], 0) * weight(0);
    sum = fma(corner(edges.starts[3] + Lattice::kEntry, 0), weight(3), sum);
    sum = fma(corner(edges.starts[0], 1), weight(1), sum);
    return fma(corner(edges.starts[0], 2), weight(2), sum);
  }
};

template <class Corners, bool kAdaptive>
[[gnu::flatten]] void look_up_blocks(const Lattice lattice, Planes<const float> image,
                                     int64_t count, Planes<float> output, const LinesAhead* ahead) {
  const CornerSteps steps(lattice.size);
  Corners corners;
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t length = smaller(kBlock, count - start);
    for_each_vector(length, [&](int64_t at, int64_t lanes) {
      corners.set(at, find_cells<kAdaptive>(lattice, image, start + at, lanes), lattice.size);
    });
    const float* entries = lattice.entries;
    for (int64_t channel = 0; channel < lattice.channels; channel += Lattice::kGroup) {
      float* planes = output.first + channel * output.step + start;
      const Edges edges(entries, steps);
      for_each_vector(length, [&](int64_t at, int64_t lanes) {
        if (ahead != nullptr) {
          LUTRA_UNROLL
          for (const Samples& line : ahead->lines) prefetch(line.first, (start + at) * line.step);
        } else {
          LUTRA_UNROLL
          for (int c = 0; c < Lattice::kGroup; ++c) {
            prefetch(image.first + start + at, c * image.step + kPrefetchDistance);
            prefetch(planes + at, c * output.step + kPrefetchDistance);
          }
        }
        Vec v[4];
        for_each_quad([&]<int kQuad>(Index<kQuad> /*quad*/) {
          v[kQuad] = corners.template blend<kQuad>(edges, at);
        });
        transpose_quads(v);
        LUTRA_UNROLL
        for (int c = 0; c < Lattice::kGroup; ++c) {
          if (channel + c < lattice.channels) store(planes + c * output.step + at, v[c], lanes);
        }
      });
      entries += steps.group;
    }
  }
}

void look_up(const Lattice& lattice, Planes<const float> image, int64_t count, Planes<float> output,
             const LinesAhead* ahead) {
  constexpr decltype(&look_up_blocks<Cubes, false>) kVersions[2][2] = {
      {look_up_blocks<Cubes, false>, look_up_blocks<Cubes, true>},
      {look_up_blocks<Tetrahedra, false>, look_up_blocks<Tetrahedra, true>}};
  kVersions[lattice.tetrahedral ? 1 : 0][lattice.trees != nullptr ? 1 : 0](lattice, image, count,
                                                                           output, ahead);
}

}  // namespace

const LutFloatMicrokernels kLutFloat{look_up};

}  // namespace lutra::kernels::LUTRA_ISA
