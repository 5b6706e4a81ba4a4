// int8 layers and sums with AVX-512 VNNI. A register is one panel. Layers take four panels at a
// time, and so store a whole register of bytes for each pixel.
#include "kernels/integer/microkernels.h"
#include "kernels/simd/vec.h"

// GCC 12 warns about the undefined vectors that its own intrinsics start from.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace lutra::kernels::LUTRA_ISA {

namespace {

using Register = __m512i;
constexpr int64_t kRegisterBytes = sizeof(Register);
constexpr int kPanels = 4;
constexpr int64_t kGroup = 4;

LUTRA_INLINE Register load_register(const void* source) { return _mm512_loadu_si512(source); }

/// Adds four products to each lane. With the intrinsic, GCC copies the sums at every step.
LUTRA_INLINE void add_products(Register& sums, Register terms, Register weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(terms), "v"(weights));
}

/// The Factor of each lane.
class Scaler {
 public:
  /// `read(array)` gives the lanes of one of a PanelScales' arrays.
  template <class Read>
  LUTRA_INLINE Scaler(const PanelScales& scales, const Read& read)
      : even_(read(scales.multiplier)),
        odd_(_mm512_srli_epi64(even_, 32)),
        shift_(read(scales.shift)),
        half_(_mm512_srli_epi32(_mm512_sllv_epi32(_mm512_set1_epi32(1), shift_), 1)),
        lift_(read(scales.lift)) {}

  LUTRA_INLINE Register lifted(Register x) const {
    const Register most = _mm512_srlv_epi32(_mm512_set1_epi32(INT32_MAX), lift_);
    return _mm512_sllv_epi32(_mm512_max_epi32(_mm512_min_epi32(x, most), ~most), lift_);
  }

  LUTRA_INLINE Register scaled(Register x) const {
    constexpr __mmask16 kEvenLanes = 0x5555;
    const Register odd = _mm512_mul_epi32(_mm512_shuffle_epi32(x, _MM_PERM_DDBB), odd_);
    const Register high_words =
        _mm512_mask_shuffle_epi32(odd, kEvenLanes, _mm512_mul_epi32(x, even_), _MM_PERM_DDBB);
    return _mm512_srav_epi32(_mm512_add_epi32(high_words, half_), shift_);
  }

 private:
  Register even_;
  Register odd_;
  Register shift_;
  Register half_;
  Register lift_;
};

LUTRA_INLINE __mmask64 first_bytes(int64_t count) {
  return ~uint64_t{0} >> (kRegisterBytes - smaller(count, kRegisterBytes));
}

/// A ByteOutput in registers.
class Limiter {
 public:
  LUTRA_INLINE explicit Limiter(ByteOutput limits)
      : zero_(_mm512_set1_epi16(limits.zero)),
        min_(_mm512_set1_epi8(static_cast<char>(limits.min))),
        max_(_mm512_set1_epi8(static_cast<char>(limits.max))) {}

  /// Each 128 bits of the result are from that quad of each register in turn.
  template <int Count>
  LUTRA_INLINE Register operator()(const Register (&scaled)[Count]) const {
    const auto shorts = [&](int first) {
      return _mm512_adds_epi16(
          _mm512_packs_epi32(scaled[first % Count], scaled[(first + 1) % Count]), zero_);
    };
    return _mm512_min_epi8(_mm512_max_epi8(_mm512_packs_epi16(shorts(0), shorts(2)), min_), max_);
  }

 private:
  Register zero_;
  Register min_;
  Register max_;
};

/// Walks through the weights that follow a block's, as that block is multiplied.
struct Lookahead {
  const char* next;
  int64_t step;
};

template <int Panels, int Pixels>
LUTRA_INLINE void finish_tile(const PanelBlock& block, const Place* places,
                              Register (&sums)[Pixels][Panels]) {
  LUTRA_UNROLL
  for (int panel = 0; panel < Panels; ++panel) {
    const Scaler scaler(block.scales[panel], load_register);
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      Register& each = sums[pixel][panel];
      each = scaler.scaled(rarely(block.lifts) ? scaler.lifted(each) : each);
    }
  }
  // The slots are AVX2's, in which the two middle quads are swapped.
  const Register order = _mm512_setr_epi32(0, 8, 4, 12, 1, 9, 5, 13, 2, 10, 6, 14, 3, 11, 7, 15);
  const Limiter limit(block.limits);
  const __mmask64 channels = first_bytes(block.channels);
  int8_t* output = block.output;
  if constexpr (Panels < 3 && Pixels * Panels % kPanels == 0) {
    // Several pixels of a narrow layer share a register of bytes.
    if (block.channels == Panels * kPanelChannels) {
      LUTRA_UNROLL
      for (int first = 0; first < Pixels; first += kPanels / Panels) {
        const auto part = [&](int at) { return sums[first + at / Panels][at % Panels]; };
        const Register parts[] = {part(0), part(1), part(2), part(3)};
        const Register bytes = _mm512_permutexvar_epi32(order, limit(parts));
        LUTRA_UNROLL
        for (int at = 0; at < kPanels / Panels; ++at) {
          constexpr int kBytes = Panels * kPanelChannels;
          __builtin_memcpy(output + places[first + at].output,
                           reinterpret_cast<const char*>(&bytes) + at * kBytes, kBytes);
        }
      }
      return;
    }
  }
  LUTRA_UNROLL
  for (int pixel = 0; pixel < Pixels; ++pixel) {
    _mm512_mask_storeu_epi8(output + places[pixel].output, channels,
                            _mm512_permutexvar_epi32(order, limit(sums[pixel])));
  }
}

template <int Panels, int Pixels>
LUTRA_INLINE void store_tile(const PanelBlock& block, const Place* places,
                             const Register (&sums)[Pixels][Panels]) {
  int8_t* output = block.output;
  LUTRA_UNROLL
  for (int pixel = 0; pixel < Pixels; ++pixel) {
    int8_t* first = output + places[pixel].output;
    LUTRA_UNROLL
    for (int panel = 0; panel < Panels; ++panel)
      _mm512_storeu_si512(first + panel * kRegisterBytes, sums[pixel][panel]);
  }
}

template <int Panels, int Pixels, bool IsBare>
LUTRA_INLINE void multiply_tile(const PanelBlock& block, const Place* places, Lookahead& ahead) {
  using Group [[gnu::may_alias, gnu::aligned(1)]] = int32_t;
  Register sums[Pixels][Panels];
  const uint8_t* inputs[Pixels];
  LUTRA_UNROLL
  for (int pixel = 0; pixel < Pixels; ++pixel) {
    inputs[pixel] = opaque(static_cast<const uint8_t*>(block.input) + places[pixel].input);
    LUTRA_UNROLL
    for (int panel = 0; panel < Panels; ++panel)
      sums[pixel][panel] = load_register(block.scales[panel].bias);
  }
  const auto* weights = static_cast<const int8_t*>(block.weights);
  int64_t start = 0;
  int64_t rows = block.tap_rows;
  do {
    int64_t at = start;
    const int64_t end = start + block.depth;
    LUTRA_KEEP_LOOP
    do {
      Register group[Panels];
      LUTRA_UNROLL
      for (int panel = 0; panel < Panels; ++panel)
        group[panel] = load_register(weights + panel * block.panel_bytes);
      // A lone panel is a layer's last, and its loop waits on loads.
      if constexpr (Panels > 1) {
        _mm_prefetch(ahead.next, _MM_HINT_T1);
        ahead.next += ahead.step;
      }
      LUTRA_UNROLL
      for (int pixel = 0; pixel < Pixels; ++pixel) {
        const Register terms =
            _mm512_set1_epi32(*reinterpret_cast<const Group*>(inputs[pixel] + at));
        LUTRA_UNROLL
        for (int panel = 0; panel < Panels; ++panel)
          add_products(sums[pixel][panel], terms, group[panel]);
      }
      weights += kRegisterBytes;
      at += kGroup;
    } while (at != end);
    start += block.tap_row_step;
  } while (--rows != 0);
  // The empty asm stops GCC keeping a second copy of each sum, in the type that scales it.
  LUTRA_UNROLL
  for (int index = 0; index < Pixels * Panels; ++index) {
    asm volatile("" : "+v"(sums[index / Panels][index % Panels]));
  }
  IsBare ? store_tile<Panels, Pixels>(block, places, sums)
         : finish_tile<Panels, Pixels>(block, places, sums);
}

constexpr int kSlidingPixels = 16;
constexpr int kSlidingTaps = 3;

/// Whether the next pixels are neighbours in a row, under a filter that is three taps wide.
LUTRA_INLINE bool can_slide(const PanelBlock& block, const Place* places, const Place* end) {
  const int64_t step = block.tap_col_step;
  return end - places >= kSlidingPixels && step % kGroup == 0 &&
         block.depth == kSlidingTaps * step &&
         places[kSlidingPixels - 1].input - places[0].input == (kSlidingPixels - 1) * step;
}

/// A tile of one panel would wait on a broadcast for each product. Here neighbours share theirs.
LUTRA_INLINE void slide_tile(const PanelBlock& block, const Place* places) {
  using Group [[gnu::may_alias, gnu::aligned(1)]] = int32_t;
  const int64_t step = block.tap_col_step;
  const int64_t tap_bytes = step * kPanelChannels;
  Register sums[kSlidingPixels][1];
  LUTRA_UNROLL
  for (auto& sum : sums) sum[0] = load_register(block.scales->bias);
  const uint8_t* row = static_cast<const uint8_t*>(block.input) + places[0].input;
  const auto* weights = static_cast<const int8_t*>(block.weights);
  int64_t rows = block.tap_rows;
  do {
    int64_t at = 0;
    LUTRA_KEEP_LOOP
    do {
      const Register taps[] = {load_register(weights), load_register(weights + tap_bytes),
                               load_register(weights + 2 * tap_bytes)};
      const uint8_t* input = row + at;
      LUTRA_UNROLL
      for (int col = 0; col < kSlidingPixels + kSlidingTaps - 1; ++col) {
        const Register terms = _mm512_set1_epi32(*reinterpret_cast<const Group*>(input));
        input = opaque(input + step);
        LUTRA_UNROLL
        for (int tap = 0; tap < kSlidingTaps; ++tap) {
          if (col >= tap && col - tap < kSlidingPixels)
            add_products(sums[col - tap][0], terms, taps[tap]);
        }
      }
      weights += kRegisterBytes;
      at += kGroup;
    } while (at != step);
    weights += (kSlidingTaps - 1) * tap_bytes;
    row += block.tap_row_step;
  } while (--rows != 0);
  LUTRA_UNROLL
  for (auto& sum : sums) asm volatile("" : "+v"(sum[0]));
  finish_tile<1, kSlidingPixels>(block, places, sums);
}

template <int Panels, bool IsBare>
void multiply_panels(const PanelBlock& block) {
  constexpr int kPixels = 6;
  const int64_t tiles = (block.pixels + 1) / kPixels;
  Lookahead ahead{static_cast<const char*>(block.weights) + Panels * block.panel_bytes,
                  tiles <= Panels ? kRegisterBytes : (Panels * kRegisterBytes + tiles - 1) / tiles};
  const Place* places = block.places;
  const Place* end = places + block.pixels;
  // One panel needs more pixels to hide each sum's latency.
  if constexpr (Panels == 1 && !IsBare) {
    constexpr int kMorePixels = 8;
    while (end - places >= kMorePixels) {
      const bool slides = can_slide(block, places, end);
      slides ? slide_tile(block, places)
             : multiply_tile<1, kMorePixels, false>(block, places, ahead);
      places += slides ? kSlidingPixels : kMorePixels;
    }
  }
  for (; end - places >= kPixels - 1; places += kPixels)
    multiply_tile<Panels, kPixels, IsBare>(block, places, ahead);
  for (; places < end; places += 2) multiply_tile<Panels, 2, IsBare>(block, places, ahead);
}

template <bool IsBare>
void layer(const PanelBlock& block) {
  constexpr void (*kByPanels[])(const PanelBlock&) = {
      multiply_panels<1, IsBare>, multiply_panels<2, IsBare>, multiply_panels<3, IsBare>,
      multiply_panels<4, IsBare>};
  kByPanels[(block.channels - 1) / kPanelChannels](block);
}

/// Three taps of each channel, one above the other. Register q has quad q of every panel.
struct Column {
  Register quads[4];

  LUTRA_INLINE static Column load(const uint8_t* top, int64_t row_step) {
    const Register a = load_register(top);
    const Register b = load_register(top + row_step);
    const Register c = load_register(top + 2 * row_step);
    const Register low[] = {_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, c)};
    const Register high[] = {_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, c)};
    return {{_mm512_unpacklo_epi16(low[0], low[1]), _mm512_unpackhi_epi16(low[0], low[1]),
             _mm512_unpacklo_epi16(high[0], high[1]), _mm512_unpackhi_epi16(high[0], high[1])}};
  }
};

/// Reads a register of a Column from sixteen words of each panel.
struct QuadReader {
  int quad;
  int64_t panel_bytes;
  int64_t last_panel;

  LUTRA_INLINE Register operator()(const void* words) const {
    constexpr int kSlots[] = {0, 2, 1, 3};
    const auto of = [&](int64_t panel) {
      const char* first =
          opaque(static_cast<const char*>(words)) + smaller(panel, last_panel) * panel_bytes;
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(first) + kSlots[quad]);
    };
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_setr_m128i(of(0), of(1))),
                              _mm256_setr_m128i(of(2), of(3)), 1);
  }
};

/// A pixel keeps the columns that it shares with the one before it.
[[gnu::flatten]] void depthwise(const PanelBlock& given) {
  const PanelBlock block = given;
  const int64_t last_panel = (block.channels - 1) / kPanelChannels;
  const auto scales_of = [&](int quad) {
    return QuadReader{quad, sizeof(PanelScales), last_panel};
  };
  const Scaler scalers[] = {{*block.scales, scales_of(0)},
                            {*block.scales, scales_of(1)},
                            {*block.scales, scales_of(2)},
                            {*block.scales, scales_of(3)}};
  Register bias[4];
  Register weights[4][3];
  LUTRA_UNROLL
  for (int quad = 0; quad < 4; ++quad) {
    bias[quad] = scales_of(quad)(block.scales->bias);
    LUTRA_UNROLL
    for (int col = 0; col < 3; ++col) {
      weights[quad][col] = QuadReader{
          quad, block.panel_bytes, last_panel}(static_cast<const Register*>(block.weights) + col);
    }
  }
  const Limiter limit(block.limits);
  const __mmask64 channels = first_bytes(block.channels);
  const int64_t step = block.tap_col_step;
  Column middle{};
  Column right{};
  int64_t previous = -3 * step;
  for (const Place* place = block.places; place != block.places + block.pixels; ++place) {
    const auto load = [&](int col) {
      return Column::load(static_cast<const uint8_t*>(block.input) + place->input + col * step,
                          block.tap_row_step);
    };
    Register sums[4] = {bias[0], bias[1], bias[2], bias[3]};
    const auto add = [&](const Column& column, int col) {
      LUTRA_UNROLL
      for (int quad = 0; quad < 4; ++quad)
        add_products(sums[quad], column.quads[quad], weights[quad][col]);
    };
    if (place->input == previous + step) {
      add(middle, 0);
      middle = right;
    } else {
      if (place->input != previous + 2 * step) right = load(0);
      add(right, 0);
      middle = load(1);
    }
    previous = place->input;
    right = load(2);
    add(middle, 1);
    add(right, 2);
    LUTRA_UNROLL
    for (int quad = 0; quad < 4; ++quad) {
      sums[quad] =
          scalers[quad].scaled(block.lifts ? scalers[quad].lifted(sums[quad]) : sums[quad]);
    }
    _mm512_mask_storeu_epi8(block.output + place->output, channels, limit(sums));
  }
}

}  // namespace

void make_unsigned(const int8_t* source, int64_t source_step, uint8_t* target, int64_t runs,
                   int64_t length) {
  // The loop prefetches, since these are the first reads of what another core may have written.
  const int64_t ahead = runs > 1 ? 16 * source_step : 1024;
  const int64_t last = (length - 1) / kRegisterBytes * kRegisterBytes;
  const __mmask64 tail = first_bytes(length - last);
  const Register flip = _mm512_set1_epi8(INT8_MIN);
  for (; runs > 0; --runs, source += source_step, target += length) {
    for (int64_t at = 0; at < last; at += kRegisterBytes) {
      __builtin_prefetch(source + at + ahead);
      _mm512_storeu_si512(target + at, load_register(source + at) ^ flip);
    }
    __builtin_prefetch(source + last + ahead);
    _mm512_storeu_si512(target + last, _mm512_maskz_loadu_epi8(tail, source + last) ^ flip);
  }
}

[[gnu::flatten]] void add(const BytePair& given, Terms terms, ByteOutput limits) {
  const BytePair block = given;
  if (block.a.col_step != 1 || block.b.col_step != 1 || block.output.col_step != 1) {
    return avx2::kInt.add(block, terms, limits);
  }
  const Limiter limit(limits);
  // Bytes are made unsigned, so that zeros widen them.
  const Register flip = _mm512_set1_epi8(INT8_MIN);
  const Register start =
      _mm512_set1_epi32(((1 << terms.shift) >> 1) - (terms.zeros[0] - INT8_MIN) * terms.weights[0] -
                        (terms.zeros[1] - INT8_MIN) * terms.weights[1]);
  const Register weights = _mm512_unpacklo_epi16(_mm512_set1_epi16(terms.weights[0]),
                                                 _mm512_set1_epi16(terms.weights[1]));
  const Register shift = _mm512_set1_epi32(terms.shift);
  const auto weigh = [&](Register pairs) {
    return _mm512_srav_epi32(_mm512_dpwssd_epi32(start, pairs, weights), shift);
  };
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t col = 0; col < block.cols; col += kRegisterBytes) {
      const __mmask64 lanes = first_bytes(block.cols - col);
      const Register a =
          _mm512_maskz_loadu_epi8(lanes, block.a.first + row * block.a.row_step + col) ^ flip;
      const Register b =
          _mm512_maskz_loadu_epi8(lanes, block.b.first + row * block.b.row_step + col) ^ flip;
      const Register low = _mm512_unpacklo_epi8(a, b);
      const Register high = _mm512_unpackhi_epi8(a, b);
      const Register sums[] = {weigh(_mm512_unpacklo_epi8(low, Register{})),
                               weigh(_mm512_unpackhi_epi8(low, Register{})),
                               weigh(_mm512_unpacklo_epi8(high, Register{})),
                               weigh(_mm512_unpackhi_epi8(high, Register{}))};
      _mm512_mask_storeu_epi8(block.output.first + row * block.output.row_step + col, lanes,
                              limit(sums));
    }
  }
}

const IntGemm kIntGemm{TermType::kUint8, kGroup, kGroup, layer<false>, nullptr, kPanels};
const IntGemm kIntSums{TermType::kUint8, kGroup, kGroup, layer<true>, nullptr, kPanels};
const IntGemm kDepthwise{TermType::kUint8, kGroup, kGroup, depthwise, nullptr, kPanels};

}  // namespace lutra::kernels::LUTRA_ISA
