#include <cmath>
#include <optional>

#include "bindings/apple/attachments.h"
#include "bindings/apple/bridge.h"
#include "runtime/core/pixel_format.h"

using lutra::apple::fail;

struct LutraImageState {
  CVPixelBufferRef buffer;
  /// The description is complete but for its planes.
  lutra_image image;
  bool names_space = false;
};

namespace {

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

std::optional<LutraImageState> describe(CVPixelBufferRef buffer, LutraOrientation orientation,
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
  bool names_space = false;
  if (!lutra::apple::describe_pixels(buffer, image, names_space, error) ||
      !describe_crop(crop, image, error)) {
    return std::nullopt;
  }
  return LutraImageState{buffer, image, names_space};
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
  const std::optional<LutraImageState> state = describe(pixelBuffer, orientation, crop, error);
  if (self == nil || !state) {
    LUTRA_RELEASE(self);
    return nil;
  }
  _state = new LutraImageState(*state);
  CVPixelBufferRetain(pixelBuffer);
  return self;
}

- (instancetype)initWithImage:(LutraImage*)image
                   colorSpace:(NSString*)colorSpace
                      dithers:(BOOL)dithers
                        error:(NSError**)error {
  int32_t space = 0;
  if (colorSpace != nil && !lutra::apple::parse_color_space(colorSpace, space, error)) {
    LUTRA_RELEASE(self);
    return nil;
  }
  self = [self initWithPixelBuffer:[image pixelBuffer] orientation:LutraOrientationUp error:error];
  if (self == nil) return nil;
  *_state = *image->_state;
  int32_t& tags = _state->image.encoding;
  if (colorSpace != nil) tags = (tags & ~lutra::apple::kColorSpaceTags) | space;
  tags = (tags & ~LUTRA_DITHER) | (dithers ? LUTRA_DITHER : 0);
  _state->names_space |= colorSpace != nil;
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

- (BOOL)namesColorSpace {
  return _state->names_space;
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
  const auto format = static_cast<lutra::PixelFormat>(image->format);
  const int32_t bytes = pixel_bytes(format);
  if (is_yuv(format)) {
    image->planes[0] = plane_of(buffer, 0, bytes, 0);
    image->planes[1] = plane_of(buffer, 1, 2 * bytes, 0);
    image->planes[2] = plane_of(buffer, 1, 2 * bytes, bytes);
  } else {
    const size_t stride = CVPixelBufferGetBytesPerRow(buffer);
    image->planes[0] = {CVPixelBufferGetBaseAddress(buffer), stride * image->height,
                        static_cast<int32_t>(stride), bytes};
  }
  return YES;
}

- (void)unlockForWriting:(BOOL)writes {
  CVPixelBufferUnlockBaseAddress(_state->buffer, lock_flags(writes));
}

@end
