// Runs the register tiles of products.h over a panel.
#include "kernels/integer/products.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// Calls `finish(place, part, sums)` for each pixel of one tile.
template <class Product, int Pixels, class Finish>
LUTRA_INLINE void multiply_tile(const PanelBlock& block, const Place* places, const int32_t* bias,
                                const Finish& finish) {
  using Term = typename Product::Term;
  typename Product::template Tile<Pixels> tile(bias);
  const Term* inputs[Pixels];
  LUTRA_UNROLL
  for (int pixel = 0; pixel < Pixels; ++pixel) {
    inputs[pixel] = opaque(static_cast<const Term*>(block.input) + places[pixel].input);
  }
  const auto* weights = static_cast<const Term*>(block.weights);
  int64_t start = 0;
  int64_t rows = block.tap_rows;
  do {
    int64_t at = start;
    const int64_t end = start + block.depth;
    LUTRA_KEEP_LOOP
    do {
      tile.add(inputs, at, weights);
      weights += Product::kDepthUnit * kPanelChannels;
      at += Product::kDepthUnit;
    } while (at != end);
    start += block.tap_row_step;
  } while (--rows != 0);
  LUTRA_UNROLL
  for (int index = 0; index < Pixels * kPanelParts; ++index) {
    const int part = index / Pixels;
    const int pixel = index % Pixels;
    finish(places[pixel], part,
           Sums{tile.sums_of(pixel, 2 * part), tile.sums_of(pixel, 2 * part + 1)});
  }
}

/// Panels follow one another, and the tiles of each fetch the next between them.
template <class Product, class Finish>
LUTRA_INLINE void multiply_panel(const PanelBlock& block, const int32_t* bias,
                                 const Finish& finish) {
  constexpr int kPixels = Product::kPixels;
  constexpr int64_t kLineBytes = 64;
  constexpr int64_t kMostBytes = 48 * kLineBytes;
  const int64_t panel =
      block.tap_rows * block.depth * kPanelChannels * sizeof(typename Product::Term);
  const int64_t share = smaller(panel / (block.pixels / kPixels + 1), kMostBytes);
  const Place* places = block.places;
  int64_t left = block.pixels;
  for (int64_t ahead = panel, end = panel; left >= kPixels - 1;
       left -= kPixels, places += kPixels) {
    for (end += share; ahead < end; ahead += kLineBytes) {
      prefetch(static_cast<const char*>(block.weights), ahead);
    }
    multiply_tile<Product, kPixels>(block, places, bias, finish);
  }
  for (; left > 0; left -= 2, places += 2) multiply_tile<Product, 2>(block, places, bias, finish);
}

/// `IsPlain` promises a whole panel and no lifts, which leaves a shallow layer fewer tests.
template <class Product, bool IsPlain>
[[gnu::noinline]] void finish_panel(const PanelBlock& given) {
  // A copy, since storing bytes could change anything that a pointer reaches.
  const PanelBlock block = given;
  const Limiter limit(block.limits);
  multiply_panel<Product>(block, block.scales->bias, [&](const Place& place, int part, Sums sums) {
    const int64_t count = IsPlain ? kShorts : block.channels - part * kShorts;
    if (part > 0 && count <= 0) return;
    store_chars(block.output + place.output + part * kShorts,
                limit(Scaler(*block.scales, part, !IsPlain && block.lifts)(sums)), count);
  });
}

template <class Product>
void layer(const PanelBlock& block) {
  const bool is_plain = block.channels == kPanelChannels && !block.lifts;
  is_plain ? finish_panel<Product, true>(block) : finish_panel<Product, false>(block);
}

#if defined(LUTRA_ISA_AVX2)

int64_t put_safe_first(const PanelBlock& block, Place* places) {
  const auto is_safe = [&](const Place& place) {
    Shorts largest{};
    for (int64_t row = 0; row < block.tap_rows; ++row) {
      const auto* terms =
          static_cast<const uint8_t*>(block.input) + place.input + row * block.tap_row_step;
      // What it reads beyond the row can only make it too careful.
      for (int64_t at = 0; at < block.depth; at += sizeof(Bytes)) {
        const auto pairs =
            as<Shorts>(_mm256_maddubs_epi16(load_as<Register>(terms + at), _mm256_set1_epi8(1)));
        largest = pairs > largest ? pairs : largest;
      }
    }
    return _mm256_movemask_epi8(as<Register>(largest > kSafePairSum)) == 0;
  };
  int64_t safe = block.pixels;
  for (int64_t index = safe - 1; index >= 0; --index) {
    const Place place = places[index];
    if (is_safe(place)) continue;
    places[index] = places[--safe];
    places[safe] = place;
  }
  return safe;
}

/// A tile may stray into the first unsafe pixel, so those come last, and overwrite it.
void paired_layer(const PanelBlock& block) {
  PanelBlock part = block;
  part.pixels = block.safe_pixels;
  if (part.pixels > 0) layer<PairedProduct>(part);
  part.places += block.safe_pixels;
  part.pixels = block.pixels - block.safe_pixels;
  if (part.pixels > 0) finish_panel<UnpairedProduct, false>(part);
}

#endif

}  // namespace

const IntGemm kIntGemm{sizeof(ExactProduct::Term) > 1 ? TermType::kInt16 : TermType::kInt8,
                       ExactProduct::kGroup, ExactProduct::kDepthUnit, layer<ExactProduct>,
                       nullptr};

#if defined(LUTRA_ISA_AVX2)
const IntGemm kPairedGemm{TermType::kUint8, PairedProduct::kGroup, PairedProduct::kDepthUnit,
                          paired_layer, put_safe_first};
#endif

}  // namespace lutra::kernels::LUTRA_ISA
