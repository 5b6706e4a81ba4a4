// The gradients of a trilinear lookup. A corner may collect from every pixel of a 48 MP photo,
// so its sum is a double.
#include "kernels/lut/cells.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// The cells of a vector of pixels, in one group of channels.
struct GroupCells {
  const Cells& cells;
  const CornerSteps& steps;
  Ints offsets;
};

/// Adds to each axis's slope: how much `gradient` times the output grows with its fraction.
LUTRA_INLINE void add_slopes(const GroupCells& group, const float* entries,
                             const Vec (&gradient)[4], Vec (&slopes)[3]) {
  Vec rises[3][4];
  for_each_quad([&]<int kQuad>(Index<kQuad> /*quad*/) {
    const auto fraction = [&](int axis) { return spread<kQuad>(group.cells.fraction[axis]); };
    Vec along_red[4];
    Vec on_edge[4];
    LUTRA_UNROLL
    for (int edge = 0; edge < 4; ++edge) {
      const float* start = entries + edge % 2 * group.steps.green + edge / 2 * group.steps.blue;
      const auto end = [&](int64_t step) {
        return load_quads(kQuad, [&](int pixel) { return start + step + group.offsets[pixel]; });
      };
      along_red[edge] = end(group.steps.red) - end(0);
      on_edge[edge] = fma(along_red[edge], fraction(0), end(0));
    }
    rises[0][kQuad] = lerp(lerp(along_red[0], along_red[1], fraction(1)),
                           lerp(along_red[2], along_red[3], fraction(1)), fraction(2));
    rises[1][kQuad] = lerp(on_edge[1] - on_edge[0], on_edge[3] - on_edge[2], fraction(2));
    rises[2][kQuad] = lerp(on_edge[2] - on_edge[0], on_edge[3] - on_edge[1], fraction(1));
  });
  LUTRA_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    transpose_quads(rises[axis]);
    LUTRA_UNROLL
    for (int c = 0; c < Lattice::kGroup; ++c) {
      slopes[axis] = fma(rises[axis][c], gradient[c], slopes[axis]);
    }
  }
}

LUTRA_INLINE void add_to_doubles(double* sums, Quad terms) {
#if defined(LUTRA_ISA_AVX2)
  _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + _mm256_cvtps_pd(terms));
#elif defined(LUTRA_ISA_SSE2)
  _mm_storeu_pd(sums, _mm_loadu_pd(sums) + _mm_cvtps_pd(terms));
  _mm_storeu_pd(sums + 2, _mm_loadu_pd(sums + 2) + _mm_cvtps_pd(_mm_movehl_ps(terms, terms)));
#elif !defined(__aarch64__)
  for (int lane = 0; lane < 4; ++lane) sums[lane] += terms[lane];
#else
  vst1q_f64(sums, vld1q_f64(sums) + vcvt_f64_f32(vget_low_f32(terms)));
  vst1q_f64(sums + 2, vld1q_f64(sums + 2) + vcvt_high_f64_f32(terms));
#endif
}

/// Shares each pixel's gradient among its corners, in pixel order.
LUTRA_INLINE void scatter(const GroupCells& group, Vec (&gradient)[4], int64_t lanes,
                          double* sums) {
  constexpr int kCorners = 8;
  Vec weights[kCorners];
  LUTRA_UNROLL
  for (int corner = 0; corner < kCorners; ++corner) {
    const auto share = [&](int axis) {
      return ((corner >> axis) & 1) != 0 ? group.cells.fraction[axis]
                                         : 1 - group.cells.fraction[axis];
    };
    weights[corner] = share(0) * share(1) * share(2);
  }
  transpose_quads(gradient);
  Quad quads[kLanes];
  LUTRA_UNROLL
  for (int pixel = 0; pixel < kLanes; ++pixel) quads[pixel] = quad_of(gradient, pixel);
  for (int64_t pixel = 0; pixel < lanes; ++pixel) {
    double* first = sums + group.offsets[pixel];
    LUTRA_UNROLL
    for (int corner = 0; corner < kCorners; ++corner) {
      add_to_doubles(first + corner % 2 * group.steps.red + corner / 2 % 2 * group.steps.green +
                         corner / 4 * group.steps.blue,
                     quads[pixel] * weights[corner][pixel]);
    }
  }
}

/// Moving a vertex up is like moving the pixels beside it down.
LUTRA_INLINE void add_to_vertices(Vec index, Vec fraction, Vec gradient, int64_t lanes,
                                  double* sums) {
  const Ints cell = to_ints(index);
  const Vec high = gradient * fraction;
  const Vec low = gradient * (1 - fraction);
  for (int64_t pixel = 0; pixel < lanes; ++pixel) {
    sums[cell[pixel]] -= low[pixel];
    sums[cell[pixel] + 1] -= high[pixel];
  }
}

[[gnu::flatten]] void accumulate(const Lattice& lattice, Planes<const float> image,
                                 Planes<const float> output_gradient, int64_t count,
                                 const LutGradients& gradients) {
  const CornerSteps steps(lattice.size);
  for (int64_t at = 0; at < count; at += kLanes) {
    const int64_t lanes = smaller(kLanes, count - at);
    const Cells cells = lattice.trees != nullptr ? find_cells<true>(lattice, image, at, lanes)
                                                 : find_cells<false>(lattice, image, at, lanes);
    const GroupCells group{cells, steps, cells.offsets(lattice.size)};
    Vec slopes[3] = {};
    for (int64_t channel = 0; channel < lattice.channels; channel += Lattice::kGroup) {
      Vec gradient[4] = {};
      LUTRA_UNROLL
      for (int c = 0; c < Lattice::kGroup; ++c) {
        if (channel + c >= lattice.channels) break;
        gradient[c] =
            load(output_gradient.first + (channel + c) * output_gradient.step + at, lanes);
      }
      const int64_t start = channel / Lattice::kGroup * steps.group;
      add_slopes(group, lattice.entries + start, gradient, slopes);
      scatter(group, gradient, lanes, gradients.table + start);
    }
    LUTRA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Vec gradient = slopes[axis] / cells.width[axis];
      store(gradients.image.first + axis * gradients.image.step + at, gradient, lanes);
      if (lattice.trees == nullptr) continue;
      add_to_vertices(cells.index[axis], cells.fraction[axis], gradient, lanes,
                      gradients.vertices + axis * lattice.size);
    }
  }
}

}  // namespace

const LutBackwardMicrokernels kLutBackward{accumulate};

}  // namespace lutra::kernels::LUTRA_ISA
