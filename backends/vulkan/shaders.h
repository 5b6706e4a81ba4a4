// The compiled shaders. Each one's source in shaders/ lists its bindings and constants.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string_view>

namespace lutra::vulkan {

/// CMakeLists.txt names them in the same order.
enum class Shader : uint8_t {
  kAttention,
  kAttentionHalf,
  kBeginPicture,
  kCheckVertices,
  kConv,
  kConvHalf,
  kCopyPlane,
  kDepthwise,
  kDraw,
  kDynamic,
  kDynamicDot,
  kEncode,
  kFetchYuv,
  kGather,
  kGrade,
  kGradeFiltered,
  kIntConv,
  kIntConvDot,
  kIntMap,
  kLogic,
  kLookup,
  kMap,
  kNormalize,
  kPaint,
  kPool,
  kProduct,
  kReduce,
  kResample,
  kRoundRows,
  kSample,
  kScan,
  kWarp,
  kWinograd,
};

struct ShaderCode {
  std::string_view name;
  std::span<const uint32_t> words;
};

ShaderCode code_of(Shader shader);

// shaders/common.glsl describes the bindings, and the constants that all shaders have.
inline constexpr uint32_t kStorageBindings = 4;
inline constexpr uint32_t kTexelBindings = 4;
inline constexpr uint32_t kFlagsBinding = kStorageBindings + kTexelBindings;
inline constexpr uint32_t kCubeBinding = kFlagsBinding + 1;
inline constexpr uint32_t kBindings = kCubeBinding + 1;
inline constexpr uint32_t kFirstFormat = 3;
inline constexpr uint32_t kFirstSetting = kFirstFormat + kStorageBindings;

/// A shader with its specialization constants, by number.
struct Variant {
  Shader shader;
  std::array<int32_t, 22> constants{};

  friend auto operator<=>(const Variant&, const Variant&) = default;
};

/// Every device takes this many bytes of push constants.
inline constexpr uint32_t kPushBytes = 128;

}  // namespace lutra::vulkan
