#include <cmath>
#include <optional>

#include "bindings/apple/bridge.h"

using lutra::apple::fail;

struct LutraImageState {
  CVPixelBufferRef buffer;
  /// The description is complete but for its planes.
  lutra_image image;
};

namespace {

bool describe_encoding(CVPixelBufferRef buffer, bool is_full, lutra_image& image, NSError** error) {
  CFTypeRef matrix = CVBufferCopyAttachment(buffer, kCVImageBufferYCbCrMatrixKey, nullptr);
  const bool is_601 =
      matrix == nullptr || CFEqual(matrix, kCVImageBufferYCbCrMatrix_ITU_R_601_4) != 0;
  const bool is_709 = !is_601 && CFEqual(matrix, kCVImageBufferYCbCrMatrix_ITU_R_709_2) != 0;
  if (matrix != nullptr) CFRelease(matrix);
  image.format = LUTRA_YUV420;
  if (is_601) image.encoding = is_full ? LUTRA_BT601_FULL : LUTRA_BT601_LIMITED;
  if (is_709) image.encoding = is_full ? LUTRA_BT709_FULL : LUTRA_BT709_LIMITED;
  return is_601 || is_709 ||
         fail(LutraErrorUnsupported, "the pixel buffer is neither BT.601 nor BT.709", error);
}

/// Apple's frameworks guess the matrix of a frame that names none, often from its size.
void attach_matrix(CVPixelBufferRef buffer, const lutra_image& image) {
  const bool is_709 = image.encoding == LUTRA_BT709_FULL || image.encoding == LUTRA_BT709_LIMITED;
  CVBufferSetAttachment(
      buffer, kCVImageBufferYCbCrMatrixKey,
      is_709 ? kCVImageBufferYCbCrMatrix_ITU_R_709_2 : kCVImageBufferYCbCrMatrix_ITU_R_601_4,
      kCVAttachmentMode_ShouldPropagate);
}

bool describe_format(CVPixelBufferRef buffer, lutra_image& image, NSError** error) {
  switch (const OSType format = CVPixelBufferGetPixelFormatType(buffer)) {
    case kCVPixelFormatType_32BGRA:
      image.format = LUTRA_BGRA;
      return true;
    case kCVPixelFormatType_32RGBA:
      image.format = LUTRA_RGBA;
      return true;
    case kCVPixelFormatType_OneComponent8:
      image.format = LUTRA_GREY;
      return true;
    case kCVPixelFormatType_420YpCbCr8BiPlanarFullRange:
    case kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange:
      return describe_encoding(buffer, format == kCVPixelFormatType_420YpCbCr8BiPlanarFullRange,
                               image, error);
    default:
      return fail(LutraErrorUnsupported,
                  "the pixel buffer has format " + std::to_string(format) +
                      ", and must be 32BGRA, 32RGBA, OneComponent8 or 420YpCbCr8BiPlanar",
                  error);
  }
}

bool describe_crop(CGRect crop, lutra_image& image, NSError** error) {
  const double numbers[] = {crop.origin.x, crop.origin.y, crop.size.width, crop.size.height};
  if (crop.size.width == 0 || crop.size.height == 0) return true;
  for (int at = 0; at < 4; ++at) {
    const double room = (at % 2 == 0 ? image.width : image.height) - (at < 2 ? 0 : numbers[at - 2]);
    if (numbers[at] != std::floor(numbers[at]) || numbers[at] < 0 || numbers[at] > room) {
      return fail(LutraErrorInvalidArgument, "the crop must be whole pixels within the buffer",
                  error);
    }
    image.crop[at] = static_cast<int32_t>(numbers[at]);
  }
  return true;
}

std::optional<lutra_image> describe(CVPixelBufferRef buffer, LutraOrientation orientation,
                                    CGRect crop, NSError** error) {
  if (buffer == nullptr || orientation < LutraOrientationUp || orientation > LutraOrientationLeft) {
    fail(LutraErrorInvalidArgument, "an image needs a pixel buffer, and an orientation from 1 to 8",
         error);
    return std::nullopt;
  }
  lutra_image image{};
  image.width = static_cast<int32_t>(CVPixelBufferGetWidth(buffer));
  image.height = static_cast<int32_t>(CVPixelBufferGetHeight(buffer));
  image.orientation = static_cast<int32_t>(orientation);
  if (!describe_format(buffer, image, error) || !describe_crop(crop, image, error))
    return std::nullopt;
  return image;
}

/// The plane starts `skipped` bytes into each pixel.
lutra_plane plane_of(CVPixelBufferRef buffer, size_t index, int32_t pixel_bytes, size_t skipped) {
  auto* start = static_cast<uint8_t*>(CVPixelBufferGetBaseAddressOfPlane(buffer, index));
  if (start == nullptr) return {};
  const size_t stride = CVPixelBufferGetBytesPerRowOfPlane(buffer, index);
  return {start + skipped, stride * CVPixelBufferGetHeightOfPlane(buffer, index) - skipped,
          static_cast<int32_t>(stride), pixel_bytes};
}

CVPixelBufferLockFlags lock_flags(BOOL writes) { return writes ? 0 : kCVPixelBufferLock_ReadOnly; }

/// Axis 0 gives the width, and axis 1 the height.
NSInteger upright_size(const lutra_image& image, int axis) {
  const int stored =
      image.orientation >= static_cast<int32_t>(LutraOrientationLeftMirrored) ? 1 - axis : axis;
  if (image.crop[2] > 0) return image.crop[2 + stored];
  return stored == 0 ? image.width : image.height;
}

}  // namespace

@implementation LutraImage

- (instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                        orientation:(LutraOrientation)orientation
                              error:(NSError**)error {
  return [self initWithPixelBuffer:pixelBuffer orientation:orientation crop:CGRect {} error:error];
}

- (instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                        orientation:(LutraOrientation)orientation
                               crop:(CGRect)crop
                              error:(NSError**)error {
  self = [super init];
  const std::optional<lutra_image> image = describe(pixelBuffer, orientation, crop, error);
  if (self == nil || !image) {
    LUTRA_RELEASE(self);
    return nil;
  }
  _state = new LutraImageState{CVPixelBufferRetain(pixelBuffer), *image};
  return self;
}

- (void)dealloc {
  if (_state != nullptr) CVPixelBufferRelease(_state->buffer);
  delete _state;
  LUTRA_SUPER_DEALLOC;
}

- (NSInteger)width {
  return upright_size(_state->image, 0);
}

- (NSInteger)height {
  return upright_size(_state->image, 1);
}

- (CGAffineTransform)toStored {
  return lutra::apple::to_affine(lutra_image_to_stored(_state->image));
}

- (CVPixelBufferRef)pixelBuffer {
  return _state->buffer;
}

- (lutra_image)unlocked {
  return _state->image;
}

- (BOOL)lockForWriting:(BOOL)writes into:(lutra_image*)image error:(NSError**)error {
  CVPixelBufferRef buffer = _state->buffer;
  if (const CVReturn code = CVPixelBufferLockBaseAddress(buffer, lock_flags(writes));
      code != kCVReturnSuccess) {
    fail(LutraErrorInvalidArgument, "cannot lock the pixel buffer: error " + std::to_string(code),
         error);
    return NO;
  }
  *image = _state->image;
  if (image->format == LUTRA_YUV420) {
    if (writes) attach_matrix(buffer, *image);
    image->planes[0] = plane_of(buffer, 0, 1, 0);
    image->planes[1] = plane_of(buffer, 1, 2, 0);
    image->planes[2] = plane_of(buffer, 1, 2, 1);
  } else {
    const size_t stride = CVPixelBufferGetBytesPerRow(buffer);
    image->planes[0] = {CVPixelBufferGetBaseAddress(buffer), stride * image->height,
                        static_cast<int32_t>(stride), image->format == LUTRA_GREY ? 1 : 4};
  }
  return YES;
}

- (void)unlockForWriting:(BOOL)writes {
  CVPixelBufferUnlockBaseAddress(_state->buffer, lock_flags(writes));
}

@end
