// The inner loops of the int8 operators. None of them saturates a sum, so all are exact.
#pragma once

#include "kernels/common/target.h"
#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// A Rescale in the form that vectors apply: shift left by `lift` with saturation, take the high
/// word of the product with `multiplier`, and drop `shift` more bits with rounding.
struct Factor {
  int32_t multiplier;
  int32_t shift;
  int32_t lift;
};

struct ByteOutput {
  int16_t zero;
  int16_t min;
  int16_t max;
};

/// Layers compute this many channels at a time.
inline constexpr int64_t kPanelChannels = 16;

/// On its way to a byte, arm64 keeps this many bits below a level in a short, and so kTopBits in
/// the word whose top half that short is.
inline constexpr int kFractionBits = 7;
inline constexpr int kTopBits = 16 + kFractionBits;

#ifdef __aarch64__
/// NEON shifts by the low byte of a lane and ignores the rest. So one word holds the shifts of a
/// slot in each half of a panel, and a load that starts at one of its bytes selects that.
struct SlotShifts {
  /// The left shift that leaves a doubled high word with kTopBits below its level.
  int8_t to_top[2];
  int8_t lift[2];
};

/// One panel's constants, in the order of `IntMicrokernels::slots`. They are compact, since each
/// run reads them all from memory.
struct PanelScales {
  SlotShifts shifts[kPanelChannels / 2];
  int32_t multiplier[kPanelChannels];
  /// The second half exists only with `IntGemm::pairs_biases`.
  int32_t bias[2 * kPanelChannels];
};
#else
/// One panel's constants, in the order of `IntMicrokernels::slots`.
struct PanelScales {
  int32_t bias[kPanelChannels];
  int32_t multiplier[kPanelChannels];
  int32_t shift[kPanelChannels];
  int32_t lift[kPanelChannels];
};
#endif

/// The offsets of an output pixel's first tap in the staged input, and of its result.
struct Place {
  int64_t input;
  int64_t output;
};

/// Staged terms that are too large for the fastest multiply. See small_product.h.
struct Outliers {
  static constexpr int64_t kTerms = 8;
  /// The outliers, at the positions where they were staged.
  uint8_t* terms;
  /// A bit for each kTerms.
  uint8_t* marks;
};

/// One panel of a layer, or as many as its IntGemm takes, over the pixels of a tile.
struct PanelBlock {
  /// Tiles may read this many places past the last, which repeat it.
  static constexpr int64_t kSparePlaces = 1;
  const Place* places;
  int64_t pixels;
  /// The places come in rows of this many, unless outliers have reordered them.
  int64_t row_pixels;
  /// How many pixels, from the first, read no outlier.
  int64_t safe_pixels;
  Outliers outliers;
  const void* input;
  int64_t tap_rows;
  int64_t tap_row_step;
  /// A GEMM's terms in each row of taps, or a depthwise layer's taps in one.
  int64_t depth;
  int64_t tap_col_step;
  const void* weights;
  int64_t panel_bytes;
  const PanelScales* scales;
  /// Whether any channel has a lift, which few do.
  bool lifts;
  ByteOutput limits;
  int8_t* output;
  int64_t channels;
};

/// What an input is staged as. Weights have the same width, and are signed.
enum class TermType : uint8_t {
  kInt8,
  kUint8,  // x + 128
  kInt16,
};

struct IntGemm {
  TermType terms;
  /// A panel is [tap row][depth / group][slot][group], with the depth padded to `depth_unit`.
  int64_t group;
  int64_t depth_unit;
  void (*layer)(const PanelBlock& block);
  /// If set, it comes first. It fills `block.outliers` from the staged terms, puts the places that
  /// read none first, and gives their count.
  int64_t (*set_outliers_aside)(const PanelBlock& block, void* staged, int64_t terms,
                                Place* places) = nullptr;
  /// The most that one block may have.
  int64_t panels = 1;
  /// Whether each two biases come twice, as i8mm's sums of two pixels start.
  bool pairs_biases = false;
};

template <class A, class B, class Output>
struct PairBlock {
  int64_t rows;
  int64_t cols;
  Pixels<const A> a;
  Pixels<const B> b;
  Pixels<Output> output;
};
using BytePair = PairBlock<int8_t, int8_t, int8_t>;

/// (a - zeros[0]) * weights[0] + (b - zeros[1]) * weights[1], less `shift` bits.
struct Terms {
  int16_t zeros[2];
  int16_t weights[2];
  int32_t shift;
};

/// The pixels that one output pools.
struct ByteWindow {
  Pixels<const int8_t> input;
  int64_t rows;
  int64_t cols;
  int64_t channels;
  int8_t* output;
};

struct Corners {
  const int8_t* pixels[4];
  int16_t weights[4];
};

/// Evenly spaced pixels. The steps are in bytes.
struct PixelRun {
  int64_t pixels;
  int64_t channels;
  int64_t input_step;
  int64_t output_step;
  int8_t* output;
};

struct IntMicrokernels {
  /// The lane of the sums that holds each channel of a panel.
  uint8_t slots[kPanelChannels];
  /// How many taps' weights alternate in a depthwise panel: [tap / this][slot][this].
  int64_t depthwise_group;

  /// Widens `runs` runs of `length` bytes. It may write a vector past the end of each.
  void (*widen)(const int8_t* source, int64_t source_step, int16_t* target, int64_t target_step,
                int64_t runs, int64_t length);
  /// Copies runs as `widen` does, but as bytes with 128 added, and written end to end.
  void (*make_unsigned)(const int8_t* source, int64_t source_step, uint8_t* target, int64_t runs,
                        int64_t length);
  /// Copies runs as `make_unsigned` does, but unchanged.
  void (*gather)(const int8_t* source, int64_t source_step, int8_t* target, int64_t runs,
                 int64_t length);
  /// The input and the weights are int16, with a whole number of pairs of taps.
  void (*depthwise)(const PanelBlock& block);

  void (*add)(const BytePair& block, Terms terms, ByteOutput limits);
  /// Only the zeros of `terms` count.
  void (*multiply)(const BytePair& block, Terms terms, Factor factor, ByteOutput limits);
  /// b holds the slopes. Only the first zero and weight count.
  void (*prelu)(const PairBlock<int8_t, int16_t, int8_t>& block, Terms terms, ByteOutput limits);
  void (*look_up)(const int8_t* input, const int8_t* table, int8_t* output, int64_t count);
  /// uint8 is int8 with its top bit flipped, and a zero that is 128 higher.
  void (*quantize)(const float* input, float scale, int16_t zero, bool is_unsigned, int8_t* output,
                   int64_t count);
  void (*dequantize)(const int8_t* input, float scale, int16_t zero, bool is_unsigned,
                     float* output, int64_t count);

  void (*maximum)(const ByteWindow& window);
  void (*average)(const ByteWindow& window, int32_t bias, Factor factor, ByteOutput limits);
  void (*blend)(const Corners& corners, Factor factor, const PixelRun& run);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(IntMicrokernels, kInt, int_microkernels)
LUTRA_DECLARE_NARROW_MICROKERNELS(IntGemm, kIntGemm, plain_int_gemm)
// A `kIntSums` has the same tiles, but stores each panel's bare int32 sums in the order of its
// slots.
LUTRA_DECLARE_NARROW_MICROKERNELS(IntGemm, kIntSums, plain_int_sums)

#ifdef __aarch64__
namespace neon_dot {
extern const IntGemm kIntGemm;
extern const IntGemm kIntSums;
/// The tile for 3x3 and 5x5 filters. A panel is [tap column][tap row / 4][slot][4], padded with
/// zeros.
extern const IntGemm kDepthwise;
}  // namespace neon_dot
namespace neon_i8mm {
extern const IntGemm kIntGemm;
extern const IntGemm kIntSums;
}  // namespace neon_i8mm
#else
namespace avx2 {
extern const IntGemm kSmallGemm;
}
namespace avx512_vnni {
extern const IntGemm kIntGemm;
extern const IntGemm kIntSums;
/// The tile for 3x3 filters. A panel is [tap column][slot][tap row], with a fourth row of zeros.
extern const IntGemm kDepthwise;
void make_unsigned(const int8_t* source, int64_t source_step, uint8_t* target, int64_t runs,
                   int64_t length);
void add(const BytePair& given, Terms terms, ByteOutput limits);
}  // namespace avx512_vnni
#endif

}  // namespace lutra::kernels
