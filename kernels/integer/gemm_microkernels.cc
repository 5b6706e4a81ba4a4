// Runs the register tiles of products.h over a panel.
#include "kernels/integer/products.h"

#if defined(LUTRA_ISA_AVX2)
#include "kernels/integer/small_product.h"
#elif defined(LUTRA_ISA_NEON_DOT)
#include "kernels/integer/dot_depthwise.h"
#endif

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// `finisher(part)` gives what to call with each pixel's place and sums. Only the first `Parts` are
/// finished, so the compiler drops the products of the others.
template <class Product, int Pixels, int Parts, class Finisher>
LUTRA_INLINE void multiply_tile(const PanelBlock& block, const Place* places,
                                const Finisher& finisher) {
  using Term = Product::Term;
  typename Product::template Tile<Pixels> tile(*block.scales);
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
  for (int part = 0; part < Parts; ++part) {
    const auto finish = finisher(part);
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      finish(places[pixel], Sums{tile.sums_of(pixel, 2 * part), tile.sums_of(pixel, 2 * part + 1)});
    }
  }
}

/// Panels follow one another, and the tiles of each fetch the next between them.
template <class Product, int Parts, class Finisher>
LUTRA_INLINE void multiply_panel(const PanelBlock& block, const Finisher& finisher) {
  constexpr int kPixels = Product::kPixels;
  constexpr int64_t kLineBytes = 64;
  constexpr int64_t kMostBytes = 48 * kLineBytes;
  const int64_t panel = block.panel_bytes;
  const int64_t share = smaller(panel / (block.pixels / kPixels + 1), kMostBytes);
  const Place* places = block.places;
  int64_t left = block.pixels;
  int64_t ahead = panel;
  int64_t end = panel;
  const auto run_tiles = [&]<int kWidth>(Index<kWidth> /*width*/, int64_t least)
                             __attribute__((always_inline)) {
                               for (; left >= least; left -= kWidth, places += kWidth) {
                                 for (end += share; ahead < end; ahead += kLineBytes) {
                                   prefetch(static_cast<const char*>(block.weights), ahead);
                                 }
                                 multiply_tile<Product, kWidth, Parts>(block, places, finisher);
                               }
                             };
  // Pairs of pixels are limited by loading the weights, so a large tile leaves its rest to fours.
  if constexpr (kRegisters > 16 && kPixels > 4) {
    run_tiles(Index<kPixels>(), 5);
    run_tiles(Index<4>(), 3);
  } else {
    run_tiles(Index<kPixels>(), kPixels - 1);
  }
  for (; left > 0; left -= 2, places += 2)
    multiply_tile<Product, 2, Parts>(block, places, finisher);
}

LUTRA_INLINE Sums unamended(const PanelBlock& /*block*/, const Place& /*place*/, Sums sums) {
  return sums;
}

template <class Product, bool IsPlain, auto kAmend, int Parts = kPanelParts>
[[gnu::noinline]] void finish_panel(const PanelBlock& given) {
  // A copy, since storing bytes could change anything that a pointer reaches.
  const PanelBlock block = given;
  multiply_panel<Product, Parts>(block, [&](int part) {
    return [&, write = PartWriter<IsPlain>(block, part)](const Place& place, Sums sums) {
      write(place, kAmend(block, place, sums));
    };
  });
}

template <class Product>
void layer(const PanelBlock& block) {
#if defined(LUTRA_ISA_NEON_DOT) || defined(LUTRA_ISA_NEON_I8MM)
  // Mobile networks have multiples of eight channels.
  if (is_plain(block, kShorts)) return finish_panel<Product, true, unamended, 1>(block);
#endif
  is_plain(block) ? finish_panel<Product, true, unamended>(block)
                  : finish_panel<Product, false, unamended>(block);
}

void store_sums(const PanelBlock& given) {
  const PanelBlock block = given;
  multiply_panel<ExactProduct, kPanelParts>(block, [&](int part) {
    return [output = block.output + part * sizeof(Sums)](const Place& place, Sums sums) {
      store_as(output + place.output, sums.low);
      store_as(output + place.output + sizeof(Ints), sums.high);
    };
  });
}

constexpr TermType kExactTerms =
    sizeof(ExactProduct::Term) > 1 ? TermType::kInt16 : TermType::kInt8;

#if defined(LUTRA_ISA_AVX2)

int64_t set_outliers_aside(const PanelBlock& block, void* staged, int64_t terms, Place* places) {
  move_outliers(static_cast<uint8_t*>(staged), terms, block.outliers);
  const auto is_safe = [&](const Place& place) {
    bool found = false;
    for_each_outlier(block, place, [&](int64_t /*position*/, int64_t /*term*/) { found = true; });
    return !found;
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
void small_layer(const PanelBlock& block) {
  PanelBlock part = block;
  part.pixels = block.safe_pixels;
  if (part.pixels > 0) layer<SmallProduct>(part);
  part.places += block.safe_pixels;
  part.pixels = block.pixels - block.safe_pixels;
  if (part.pixels > 0) finish_panel<SmallProduct, false, add_outliers>(part);
}

#elif defined(LUTRA_ISA_NEON_DOT)

void depthwise(const PanelBlock& block) {
  block.tap_rows == 3 ? slide_over_panel<3>(block) : slide_over_panel<5>(block);
}

#endif

}  // namespace

const IntGemm kIntGemm{.terms = kExactTerms,
                       .group = ExactProduct::kGroup,
                       .depth_unit = ExactProduct::kDepthUnit,
                       .layer = layer<ExactProduct>,
                       .pairs_biases = ExactProduct::Tile<2>::kPairsBiases};
const IntGemm kIntSums{kExactTerms, ExactProduct::kGroup, ExactProduct::kDepthUnit, store_sums};

#if defined(LUTRA_ISA_AVX2)
const IntGemm kSmallGemm{TermType::kUint8, SmallProduct::kGroup, SmallProduct::kDepthUnit,
                         small_layer, set_outliers_aside};
#elif defined(LUTRA_ISA_NEON_DOT)
const IntGemm kDepthwise{TermType::kInt8, kDotTaps, 1, depthwise};
#endif

}  // namespace lutra::kernels::LUTRA_ISA
