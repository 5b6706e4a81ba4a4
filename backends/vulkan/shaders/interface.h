// What the host and the shaders agree on. It is both C++ and GLSL.
#ifdef __cplusplus
#pragma once

#include <cstdint>

namespace lutra::vulkan {

/// A shader's integer. No count can overflow it, since no buffer exceeds 1 GiB.
struct Int {
  Int(int64_t number = 0) : value(static_cast<int32_t>(number)) {}
  int32_t value;
};

#define LUTRA_CONSTANT inline constexpr int
#define LUTRA_REAL inline constexpr float
#else
#define Int int
#define LUTRA_CONSTANT const int
#define LUTRA_REAL const float
#endif

LUTRA_CONSTANT kWorkgroupSize = 64;

// How a buffer holds its elements. Shaders see every number as a float, and so do buffers, unless
// they are written in whole quads.
LUTRA_CONSTANT kFloats = 0;
LUTRA_CONSTANT kHalves = 1;
LUTRA_CONSTANT kSignedBytes = 2;
LUTRA_CONSTANT kUnsignedBytes = 3;
/// Only a layer's weights are ever nibbles.
LUTRA_CONSTANT kNibbles = 4;
/// A float holds every integer of a smaller magnitude.
LUTRA_CONSTANT kIntegerLimit = 1 << 24;

// Shaders report by raising flags. The first three are those of every dispatch list.
LUTRA_CONSTANT kHalvesOverflowed = 0;
LUTRA_CONSTANT kWinogradMetNan = 1;
LUTRA_CONSTANT kIntegerTooLarge = 2;

// Activations and binary functions are numbered as UnaryKind and BinaryKind, or are one of these.
LUTRA_CONSTANT kNoFunction = -1;
LUTRA_CONSTANT kChannelSlopes = -2;

// Reductions are numbered as ReduceKind, or gather a record of four floats.
/// The count, the mean less the pivot, the sum of squared deviations, and the pivot.
LUTRA_CONSTANT kMoments = 5;
/// The peak, and the sum of the exponentials of the distances from it.
LUTRA_CONSTANT kExponentials = 6;
/// The extreme, and its first position.
LUTRA_CONSTANT kLargest = 7;
LUTRA_CONSTANT kSmallest = 8;

// The operations of logic.comp. The first four are numbered as Relation.
LUTRA_CONSTANT kSelect = 4;
LUTRA_CONSTANT kToBoolean = 5;
LUTRA_CONSTANT kSaturate = 6;
LUTRA_CONSTANT kWrap = 7;
LUTRA_CONSTANT kTruncate = 8;
LUTRA_CONSTANT kArithmetic = 9;
LUTRA_CONSTANT kBitwise = 10;

// The operations of int_map.comp.
LUTRA_CONSTANT kQuantize = 0;
LUTRA_CONSTANT kDequantize = 1;
LUTRA_CONSTANT kIntAdd = 2;
LUTRA_CONSTANT kIntMul = 3;
LUTRA_CONSTANT kIntPRelu = 4;
LUTRA_CONSTANT kIntTable = 5;
LUTRA_CONSTANT kIntRescale = 6;

// Winograd's F(4x4, 3x3), which interpolates at 0, infinity, and plus and minus two points.
LUTRA_CONSTANT kWinogradInputs = 6;
LUTRA_CONSTANT kWinogradOutputs = 4;
LUTRA_REAL kNearPoint = 0.625F;
LUTRA_REAL kFarPoint = 1.5F;

LUTRA_CONSTANT kInstanceNorm = 0;
LUTRA_CONSTANT kLayerNorm = 1;
LUTRA_CONSTANT kSoftmax = 2;
LUTRA_CONSTANT kLogSoftmax = 3;

LUTRA_CONSTANT kFromFrame = 0;
LUTRA_CONSTANT kFromFloatPlanes = 1;
LUTRA_CONSTANT kFromBytePlanes = 2;

/// Every shader's push constants start with this.
struct Head {
  /// A long dispatch is submitted in pieces, each with a range of the threads.
  Int first_thread;
  Int end_thread;
  /// The flag that the shader raises for bad values.
  Int flag;
  /// The parameters of the fused activation.
  float alpha;
  float beta;
};

LUTRA_CONSTANT kMaxAxes = 6;

struct Strides {
  Int offset;
  Int steps[kMaxAxes];
};

struct MapParameters {
  Int sizes[kMaxAxes];
  Strides result;
  Strides a;
  Strides b;
};

/// Up to three inputs that broadcast to a dense result.
struct BroadcastParameters {
  Int sizes[kMaxAxes];
  Strides a;
  Strides b;
  Strides c;
};

/// Each element adds a position, from a row of indices, to its own place in the source.
struct GatherParameters {
  Int sizes[kMaxAxes];
  Strides source;
  Strides indices;
  /// The sizes of the axes that a row of indices picks from, and the stride of the last.
  Int extents[kMaxAxes];
  Int step;
};

struct WarpParameters {
  Int rows;
  Int cols;
  Int channels;
  /// The pixels of one image of the result.
  Int pixels;
};

struct WinogradParameters {
  /// The sizes of the image that is read or written.
  Int rows;
  Int cols;
  /// The image's position of the first tile's corner.
  Int top;
  Int left;
  Int images;
  Int tile_rows;
  Int tile_cols;
};

/// One dispatch makes `count` outputs along an axis. Its j-th is first_output + j * output_step,
/// whose t-th tap reads first_input + j * input_step + t * tap_spacing, and takes the filter's
/// weight first_tap + t * tap_step.
struct WindowAxis {
  Int inputs;
  Int outputs;
  Int count;
  Int first_output;
  Int output_step;
  Int first_input;
  Int input_step;
  Int tap_spacing;
  Int first_tap;
  Int tap_step;
  Int filter_taps;
};

struct WindowParameters {
  WindowAxis rows;
  WindowAxis cols;
  Int images;
  /// The padding after the image that an average pool's divisor counts.
  Int counted_below;
  Int counted_right;
};

struct ProductParameters {
  Int sizes[kMaxAxes];
  Strides a;
  Strides b;
  Int rows;
  Int cols;
  Int depth;
};

/// The threads of a workgroup that share some queries. Each takes a quad of keys at a time.
LUTRA_CONSTANT kAttentionLanes = 16;
LUTRA_CONSTANT kMaxBatchAxes = 4;

struct AttentionParameters {
  Int sizes[kMaxBatchAxes];
  /// For each of those axes, the steps of the queries, the keys, the values and the mask.
  Int steps[4 * kMaxBatchAxes];
  Int queries;
  Int keys;
  Int width;
  Int mask_row_step;
  Int mask_col_step;
  float scale;
};

struct DynamicParameters {
  Int rows;
  Int depth;
  Int outputs;
};

/// The lines of a tensor that is seen as [outer, extent, inner].
struct LineParameters {
  Int extent;
  Int inner;
  /// The results that a reduction gives for each line, or the lines of a norm that share a record.
  Int parts;
  /// The factor of a reduction's result, or a norm's epsilon.
  float number;
};

/// A table has `pitch` words for each output: its first input, their count, and their weights.
struct TapAxis {
  Int inputs;
  Int outputs;
  Int pitch;
};

struct ResampleParameters {
  TapAxis rows;
  TapAxis cols;
  Int inner;
  float fill;
};

struct Levels {
  float mean[4];
  float deviation[4];
};

struct DrawParameters {
  Levels levels;
  Int rows;
  Int cols;
  /// The size of the picture that gives alpha.
  Int source_rows;
  Int source_cols;
};

struct PaintParameters {
  ResampleParameters canvas;
  Levels levels;
  float luma[3];
  /// The side of a CLIP tile, or zero for one image of interleaved pixels.
  Int tile_size;
};

struct SampleParameters {
  Levels levels;
  float luma[3];
  /// The size of the frame, and the pixels of the whole result.
  Int rows;
  Int cols;
  Int pixels;
};

struct LookupParameters {
  Int size;
  Int channels;
  Int rows;
  Int cols;
};

struct GradeParameters {
  Int size;
  Int channels;
  Int cols;
  float least;
  float most;
};

/// The samples of a plane, counted in bytes.
struct PlaneLayout {
  Int first;
  Int row_stride;
  Int pixel_stride;
};

struct PlaneCopyParameters {
  PlaneLayout source;
  PlaneLayout target;
  Int cols;
  Int sample_bytes;
  /// The most words that a row of the target touches.
  Int row_words;
};

/// One plane of a YUV image, on its way to a slot.
struct YuvPlaneParameters {
  /// The stored pixel of the first sample, and the pixels from each sample to the next.
  Int left;
  Int top;
  Int step;
  Int cols;
  Int samples;
  /// The sampler gives V, Y and U as its first three components.
  Int component;
  /// 8, or 10 in the high bits of 16.
  Int bits;
  Int first_word;
  float width;
  float height;
};

/// A picture holds U and V in fixed point, with room for colours outside RGB's cube.
LUTRA_REAL kChromaBias = 512;
LUTRA_REAL kChromaScale = 32;

/// Planes hold just the samples that the crop touches, with no padding, and each starts on a word.
/// Flags are 0 or 1. A shader copies this part before it branches, while its loads are uniform.
struct FrameLayout {
  // The format, mostly as SampleLayout has it.
  Int samples;
  Int bits;
  Int shift;
  Int is_blue_first;
  Int holds_halves;
  Int is_yuv;
  Int is_mask;
  Int has_alpha;
  Int is_premultiplied;
  Int is_sited;
  Int dithers;
  /// Whether a pixel takes two words in the picture that fills the frame.
  Int is_wide;

  // The crop, where it starts in the planes and in the whole image, and the pixels in a plane's
  // row.
  Int width;
  Int height;
  Int left;
  Int top;
  Int dither_left;
  Int dither_top;
  Int pitch;
  Int transposes;
  Int reverses_cols;
  Int reverses_rows;
  /// These flags are set where the planes start in the middle of a block of chroma.
  Int odd_left;
  Int odd_top;
  Int chroma_width;
  Int chroma_height;
  /// The byte at which each plane starts, and then the end of the last.
  Int starts[4];

  /// It is the same number for frames that share a chroma grid.
  Int chroma_grid;
  /// A grade between two such frames sets this, in place of `drawn`.
  Int averages_chroma;
  Int primaries;
  Int transfer;
  // The fields of YuvFactors.
  Int black;
  Int from_y;
  Int red_from_v;
  Int green_from_u;
  Int green_from_v;
  Int blue_from_u;
  Int from_bytes[9];
};

/// The header comes before a frame's pixels, and changes from run to run.
struct FrameHeader {
  FrameLayout frame;
  // The fields of ChromaWeights, down and then across.
  float neighbour[4];
  float drawn[4];
  // The fields of YuvMatrices.
  float to_rgb[12];
  float from_rgb[12];
  /// The matrices from each set of primaries to each, and each one's shares of luminance.
  float gamuts[81];
  float luminances[9];
  /// A copy from an image must start on a whole pixel, which may take two words.
  Int padding;
};

#undef LUTRA_CONSTANT
#undef LUTRA_REAL
#ifdef __cplusplus
}  // namespace lutra::vulkan
#endif
