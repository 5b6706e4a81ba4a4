// Looking up a run of pixels in one table, and the gradients of that.
#pragma once

#include <cstdint>

#include "kernels/image/color_line.h"
#include "kernels/image/pixel_microkernels.h"
#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// One axis's inner vertices, as a binary search visits them: the nodes of level L start at 2 ** L.
/// Those that pad the tree to a whole level are infinite.
struct VertexTree {
  float first;
  float last;
  float nodes[256];
};

/// A packed table. Its channels come in groups of three, each packed as [D, D, D, 4] with the last
/// lane unused, so that one load fetches all of a corner, or both ends of an edge along red.
struct Lattice {
  static constexpr int64_t kGroup = 3;
  static constexpr int64_t kEntry = 4;

  const float* entries;
  int32_t size;
  int64_t channels;
  /// A tree for each axis, or null for even spacing.
  const VertexTree* trees;
  int32_t tree_levels;
  bool clamp;
  bool tetrahedral;
};

/// A run of pixels in each of some planes, which lie `step` floats apart.
template <class Float>
struct Planes {
  Float* first;
  int64_t step;
};

/// Four lines of samples that will be needed next. Fetching them a little at each step lets memory
/// and arithmetic overlap.
struct LinesAhead {
  Samples lines[4];
};

struct LutFloatMicrokernels {
  /// With no `ahead`, it fetches what follows in its own planes.
  void (*look_up)(const Lattice& lattice, Planes<const float> image, int64_t count,
                  Planes<float> output, const LinesAhead* ahead);
};

/// What a grade does around its lookups, with colours that a table may not hold.
struct LutRangeMicrokernels {
  /// Copies the colours, clamped. It lists those that this changed, and gives how many they are.
  int64_t (*clamp)(const ColorLine& colors, float least, float most, int64_t count,
                   ColorLine& clamped, int32_t* outside);
  /// Turns one channel into levels in place, by `steps` + 1 of them that start at `least`.
  void (*to_levels)(const float* levels, int64_t steps, float least, float most, int64_t count,
                    float* channel);
  /// Marks the pixels in which no channel differs by `distance` or more.
  void (*find_unmoved)(const ColorLine& before, const ColorLine& after, float distance,
                       int64_t count, int32_t* marks);
  void (*copy_marked)(const ColorLine& source, const int32_t* marks, int64_t count,
                      ColorLine& target);
};

/// A table of three channels in fixed point. A point's entry also holds its neighbour along green,
/// so that half a cell is 32 bytes in a row.
struct ByteLattice {
  static constexpr int64_t kEntry = 8;
  /// Values count 2 ** -kValueBits of a byte level, so they reach a little past -2 and 2.
  /// Each includes half a level, so that rounding a blend down rounds it to nearest.
  static constexpr int kValueBits = 6;
  /// The steps within an entry. x86 multiplies neighbours in pairs, and NEON half an entry at once.
#if defined(__x86_64__)
  static constexpr int64_t kChannelStep = 2;
  static constexpr int64_t kGreenStep = 1;
#else
  static constexpr int64_t kChannelStep = 1;
  static constexpr int64_t kGreenStep = 4;
#endif
  static constexpr int kFractionBits = 15;
  static constexpr int kCellShift = 16;

  const int16_t* entries;
  int32_t size;
  bool tetrahedral;
  /// The table's points lie evenly from byte 0 to byte 255, so `places` need not be read.
  bool is_even;
  /// The place of each byte along each axis: the cell << kCellShift, plus the fraction.
  uint32_t places[3][256];
};

struct LutByteMicrokernels {
  /// Works in place. Alpha stays, with the bits of `alpha` set. Meanwhile it fetches the pixels
  /// that follow `count` more along each of `lines`, so that memory and arithmetic overlap.
  void (*look_up)(const ByteLattice& lattice, Rgba alpha, int64_t count, Rgba* pixels,
                  const Samples (&lines)[2]);
};

struct LutGradients {
  Planes<float> image;
  /// The table's and the vertices' gradients are added to. The table's is packed like its entries.
  double* table;
  /// [3, D], where there are vertices.
  double* vertices;
};

struct LutBackwardMicrokernels {
  void (*accumulate)(const Lattice& lattice, Planes<const float> image,
                     Planes<const float> output_gradient, int64_t count,
                     const LutGradients& gradients);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(LutFloatMicrokernels, kLutFloat, lut_float_microkernels)
LUTRA_DECLARE_NARROW_MICROKERNELS(LutRangeMicrokernels, kLutRange, lut_range_microkernels)
LUTRA_DECLARE_NARROW_MICROKERNELS(LutByteMicrokernels, kLutByte, lut_byte_microkernels)
LUTRA_DECLARE_NARROW_MICROKERNELS(LutBackwardMicrokernels, kLutBackward, lut_backward_microkernels)

}  // namespace lutra::kernels
