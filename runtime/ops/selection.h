// What this build has. cmake/Selection.cmake defines the macros for a selective one.
#pragma once

#include <algorithm>
#include <string_view>

namespace lutra {

#ifdef LUTRA_OPERATORS
inline constexpr bool kIsSelective = true;
/// Each name is followed by a comma.
inline constexpr std::string_view kSelectedOperators = LUTRA_OPERATORS;
#else
inline constexpr bool kIsSelective = false;
inline constexpr std::string_view kSelectedOperators;
#endif

#ifdef LUTRA_WITHOUT_BACKENDS
inline constexpr bool kHasBackends = false;
#else
inline constexpr bool kHasBackends = true;
#endif

#ifdef LUTRA_WITHOUT_TILING
inline constexpr bool kHasTiling = false;
#else
inline constexpr bool kHasTiling = true;
#endif

constexpr bool is_selected(std::string_view name) {
  for (std::string_view rest = kSelectedOperators; !rest.empty();
       rest.remove_prefix(rest.find(',') + 1)) {
    if (rest.substr(0, rest.find(',')) == name) return true;
  }
  return !kIsSelective;
}

/// The operators after which a shape depends on data. With none, a build needs no code to cut
/// stages.
inline constexpr std::string_view kCountingOperators[] = {"block", "non_max_suppression",
                                                          "non_zero", "read_number"};
inline constexpr bool kHasCounts = std::ranges::any_of(kCountingOperators, is_selected);
inline constexpr bool kHasBlocks = is_selected("block");

/// Only around convolutions do steps gain enough from sharing the cache to be worth a chain's code.
inline constexpr bool kHasChains =
    is_selected("conv2d") || is_selected("conv_transpose2d") || is_selected("int_conv2d");

inline constexpr std::string_view kTranscendentalOperators[] = {
    "erf", "exp", "gelu", "log", "sigmoid", "silu", "softplus", "tanh"};
inline constexpr bool kHasTranscendentals =
    std::ranges::any_of(kTranscendentalOperators, is_selected);

/// Only these operators draw, so without them no run has a frame to check.
inline constexpr bool kHasFrames = is_selected("write_image") || is_selected("grade_image");

/// With none of these operators, no step touches a picture's pixels.
inline constexpr bool kHasImages = kHasFrames || is_selected("read_image") ||
                                   is_selected("clip_tiles") || is_selected("sample_image") ||
                                   is_selected("roi_align_image");

/// Work on single pixels is fused only on its way from an image or to one.
inline constexpr bool kFusesPixels = is_selected("write_image") || is_selected("read_image");

inline constexpr bool kHasState = is_selected("read_state");

/// The compiler folds constants, unless they grow or depend on sizes. Those start at one of these.
inline constexpr bool kHasPrologues = is_selected("expand") || is_selected("shape");

/// Half precision repays its conversions only around these operators.
inline constexpr std::string_view kProductOperators[] = {
    "attention", "conv2d", "conv_transpose2d", "dynamic_attention", "dynamic_linear",
    "linear",    "matmul"};
#ifdef LUTRA_HALVES
inline constexpr bool kHasHalves = std::ranges::any_of(kProductOperators, is_selected);
#else
inline constexpr bool kHasHalves = false;
#endif

/// A file stores a compressed weight as one of these operators on constants.
inline constexpr std::string_view kExpandingOperators[] = {"cast", "dequantize", "dequantize_int4"};
inline constexpr bool kHasCompressedWeights = std::ranges::any_of(kExpandingOperators, is_selected);

/// Only these operators pack their weights.
inline constexpr std::string_view kPackingOperators[] = {
    "conv2d", "conv_transpose2d", "dynamic_linear", "int_conv2d", "int_linear", "linear"};
inline constexpr bool kHasWeightCache = std::ranges::any_of(kPackingOperators, is_selected);

/// Only these operators and parts ask whether a result is sensitive.
inline constexpr bool kHeedsSensitivity = is_selected("conv2d") || is_selected("resize") ||
                                          is_selected("read_image") || kHasBackends || kHasHalves;

}  // namespace lutra
