#include "bindings/apple/attachments.h"

#include <vector>

#include "bindings/apple/bridge.h"
#include "bindings/c/values.h"
#include "runtime/core/pixel_format.h"

namespace lutra::apple {

namespace {

/// One attachment. The first value with some tags is the one that is written for them.
struct Attachment {
  const char* role;
  CFStringRef key;
  int32_t mask;
  std::vector<std::pair<CFStringRef, int32_t>> values;

  /// Adds its tags. It fails for a value that Lutra does not know, unless `role` is null.
  bool read(CVPixelBufferRef buffer, int32_t& tags, bool& is_present, NSError** error) const {
    CFTypeRef given = CVBufferCopyAttachment(buffer, key, nullptr);
    if (given == nullptr) return true;
    is_present = true;
    const auto found = std::ranges::find_if(
        values, [&](const auto& each) { return CFEqual(given, each.first) != 0; });
    CFRelease(given);
    if (found != values.end()) tags |= found->second;
    return found != values.end() || role == nullptr ||
           fail(LutraErrorUnsupported,
                std::string("Lutra does not know the pixel buffer's ") + role, error);
  }

  void write(CVPixelBufferRef buffer, int32_t tags) const {
    for (const auto& [value, meaning] : values) {
      if (meaning == (tags & mask))
        return CVBufferSetAttachment(buffer, key, value, kCVAttachmentMode_ShouldPropagate);
    }
  }
};

Attachment matrix() {
  return {"YCbCr matrix",
          kCVImageBufferYCbCrMatrixKey,
          255 - LUTRA_BT601_LIMITED,
          {{kCVImageBufferYCbCrMatrix_ITU_R_601_4, LUTRA_BT601_FULL},
           {kCVImageBufferYCbCrMatrix_ITU_R_709_2, LUTRA_BT709_FULL},
           {kCVImageBufferYCbCrMatrix_ITU_R_2020, LUTRA_BT2020_FULL}}};
}

/// Standard-definition primaries are close to sRGB's.
Attachment primaries() {
  return {"colour primaries",
          kCVImageBufferColorPrimariesKey,
          15 * LUTRA_PRIMARIES_DISPLAY_P3,
          {{kCVImageBufferColorPrimaries_ITU_R_709_2, 0},
           {kCVImageBufferColorPrimaries_SMPTE_C, 0},
           {kCVImageBufferColorPrimaries_EBU_3213, 0},
           {kCVImageBufferColorPrimaries_P3_D65, LUTRA_PRIMARIES_DISPLAY_P3},
           {kCVImageBufferColorPrimaries_ITU_R_2020, LUTRA_PRIMARIES_BT2020}}};
}

Attachment transfer() {
  return {"transfer function",
          kCVImageBufferTransferFunctionKey,
          15 * LUTRA_TRANSFER_LINEAR,
          {{kCVImageBufferTransferFunction_sRGB, 0},
           {kCVImageBufferTransferFunction_UseGamma, 0},
           {kCVImageBufferTransferFunction_Linear, LUTRA_TRANSFER_LINEAR},
           {kCVImageBufferTransferFunction_ITU_R_709_2, LUTRA_TRANSFER_BT709},
           {kCVImageBufferTransferFunction_ITU_R_2020, LUTRA_TRANSFER_BT709},
           {kCVImageBufferTransferFunction_ITU_R_2100_HLG, LUTRA_TRANSFER_HLG},
           {kCVImageBufferTransferFunction_SMPTE_ST_2084_PQ, LUTRA_TRANSFER_PQ}}};
}

Attachment siting() {
  return {nullptr,
          kCVImageBufferChromaLocationTopFieldKey,
          15 * LUTRA_CHROMA_CENTER,
          {{kCVImageBufferChromaLocation_Center, LUTRA_CHROMA_CENTER},
           {kCVImageBufferChromaLocation_Left, LUTRA_CHROMA_LEFT},
           {kCVImageBufferChromaLocation_TopLeft, LUTRA_CHROMA_TOP_LEFT}}};
}

Attachment alpha() {
  return {nullptr,
          kCVImageBufferAlphaChannelModeKey,
          15 * LUTRA_ALPHA_PREMULTIPLIED,
          {{kCVImageBufferAlphaChannelMode_PremultipliedAlpha, LUTRA_ALPHA_PREMULTIPLIED}}};
}

bool holds_yuv(const lutra_image& image) { return is_yuv(static_cast<PixelFormat>(image.format)); }

}  // namespace

bool describe_pixels(CVPixelBufferRef buffer, lutra_image& image, bool& names_space,
                     NSError** error) {
  struct Known {
    OSType type;
    int32_t format;
    int32_t range = 0;
  };
  constexpr Known kFormats[] = {
      {kCVPixelFormatType_32BGRA, LUTRA_BGRA},
      {kCVPixelFormatType_32RGBA, LUTRA_RGBA},
      {kCVPixelFormatType_OneComponent8, LUTRA_GREY},
      {kCVPixelFormatType_OneComponent16, LUTRA_GREY16},
      {kCVPixelFormatType_64RGBALE, LUTRA_RGBA16},
      {kCVPixelFormatType_64RGBAHalf, LUTRA_RGBA_HALF},
      {kCVPixelFormatType_ARGB2101010LEPacked, LUTRA_BGRA_1010102},
      {kCVPixelFormatType_420YpCbCr8BiPlanarFullRange, LUTRA_YUV420},
      {kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange, LUTRA_YUV420, LUTRA_BT601_LIMITED},
      {kCVPixelFormatType_420YpCbCr10BiPlanarFullRange, LUTRA_YUV420_HIGH10},
      {kCVPixelFormatType_420YpCbCr10BiPlanarVideoRange, LUTRA_YUV420_HIGH10, LUTRA_BT601_LIMITED}};
  const OSType type = CVPixelBufferGetPixelFormatType(buffer);
  const Known* known = std::ranges::find(kFormats, type, &Known::type);
  if (known == std::end(kFormats)) {
    return fail(LutraErrorUnsupported,
                "the pixel buffer has format " + std::to_string(type) +
                    ", and must be 32BGRA, 32RGBA, 64RGBALE, 64RGBAHalf, ARGB2101010LEPacked, "
                    "OneComponent8 or 16, or 420YpCbCr8 or 10BiPlanar",
                error);
  }
  image.format = known->format;
  int32_t& tags = image.encoding = known->range;
  if (!primaries().read(buffer, tags, names_space, error) ||
      !transfer().read(buffer, tags, names_space, error))
    return false;
  bool has_matrix = false;
  bool has_detail = false;
  if (!holds_yuv(image)) return alpha().read(buffer, tags, has_detail, error);
  if (!matrix().read(buffer, tags, has_matrix, error) ||
      !siting().read(buffer, tags, has_detail, error))
    return false;
  if (image.format == LUTRA_YUV420_HIGH10) {
    tags |= (has_matrix ? 0 : LUTRA_BT2020_FULL) | (has_detail ? 0 : LUTRA_CHROMA_LEFT);
  }
  return true;
}

void attach_encoding(CVPixelBufferRef buffer, const lutra_image& image) {
  if ((image.encoding & kColorSpaceTags) != 0 || image.format == LUTRA_YUV420_HIGH10) {
    primaries().write(buffer, image.encoding);
    transfer().write(buffer, image.encoding);
  }
  if (!holds_yuv(image)) return;
  matrix().write(buffer, image.encoding);
  siting().write(buffer, image.encoding);
}

bool parse_color_space(NSString* name, int32_t& tags, NSError** error) {
  const char* text = [name UTF8String];
  const Result<ColorSpace> space = ColorSpace::named(text != nullptr ? text : "");
  if (!space) return fail(LutraErrorInvalidArgument, std::string(space.error().message()), error);
  tags = static_cast<int32_t>(space->primaries) * LUTRA_PRIMARIES_DISPLAY_P3 +
         static_cast<int32_t>(space->transfer) * LUTRA_TRANSFER_LINEAR;
  return true;
}

}  // namespace lutra::apple
