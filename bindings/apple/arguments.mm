#include "bindings/apple/arguments.h"

#include "backends/coreml/framework.h"
#include "bindings/apple/attachments.h"
#include "bindings/c/values.h"
#include "runtime/core/pixel_format.h"

namespace lutra::apple {

PixelBuffer::PixelBuffer(LutraImage* image)
    : ImageBuffer(PixelFormat::kBgra, [image unlocked].width, [image unlocked].height),
      image_(image) {}

void* PixelBuffer::native(std::string_view kind) {
  return kind == coreml::kPixelBufferKind ? [image_ pixelBuffer] : nullptr;
}

Result<ImageBuffer::Planes> PixelBuffer::map(bool writes) {
  const BOOL for_writing = writes ? YES : NO;
  lutra_image locked{};
  if (![image_ lockForWriting:for_writing into:&locked error:nullptr]) {
    return invalid("cannot lock the pixel buffer");
  }
  locked_for_writing_ = for_writing;
  return c::to_image(locked).planes;
}

Status PixelBuffer::end_run() {
  if (const std::optional<BOOL> writes = std::exchange(locked_for_writing_, {})) {
    [image_ unlockForWriting:*writes];
  }
  return {};
}

Arguments::~Arguments() {
  for (const Lock& held : locks_) [held.image unlockForWriting:held.writes];
}

bool Arguments::read(NSArray* given_inputs, NSArray* given_frames, NSError** error) {
  for (NSArray* given : {given_inputs, given_frames}) {
    for (id each in given) {
      if ([each isKindOfClass:[LutraImage class]])
        all_.push_back([static_cast<LutraImage*>(each) pixelBuffer]);
    }
  }
  for (id input in given_inputs) {
    if ([input isKindOfClass:[LutraTensor class]]) {
      if (!add_tensor(input, error)) return false;
    } else if ([input isKindOfClass:[LutraImage class]]) {
      if (!lock(input, NO, pictures_.emplace_back(), error)) return false;
      inputs.push_back({LUTRA_IMAGE, 0, {}, &pictures_.back(), 0});
    } else {
      return fail(LutraErrorInvalidArgument, "an input is neither a LutraTensor nor a LutraImage",
                  error);
    }
  }
  for (id frame in given_frames) {
    if (![frame isKindOfClass:[LutraImage class]]) {
      return fail(LutraErrorInvalidArgument, "a frame is not a LutraImage", error);
    }
    LutraImage* image = frame;
    lutra_image& described = frames.emplace_back();
    if (!lock(image, YES, described, error)) return false;
    // A new buffer names no space, and takes the picture's if its samples can hold that.
    if (![image namesColorSpace] && !pictures_.empty()) {
      const int32_t space = pictures_.front().encoding & kColorSpaceTags;
      const bool holds_hdr = is_deep(static_cast<PixelFormat>([image unlocked].format));
      if (holds_hdr || !c::to_color_space(space).is_hdr()) described.encoding |= space;
    }
    lutra_image drawn = [image unlocked];
    drawn.encoding = described.encoding;
    attach_encoding([image pixelBuffer], drawn);
  }
  return true;
}

bool Arguments::add_tensor(LutraTensor* tensor, NSError** error) {
  NSData* data = [tensor data];
  const LutraDataType type = [tensor dataType];
  if (type < LutraDataTypeFloat32 || type > LutraDataTypeImage) {
    return fail(LutraErrorInvalidArgument, "a tensor's data type does not exist", error);
  }
  if (type == LutraDataTypeImage && data != nil) {
    return fail(LutraErrorInvalidArgument, "an image is not an array; see LutraImage", error);
  }
  lutra_tensor described{static_cast<int32_t>(type), 0, {}, [data bytes], [data length]};
  for (id size in [tensor shape]) {
    if (described.rank == LUTRA_MAX_RANK || ![size isKindOfClass:[NSNumber class]]) {
      return fail(LutraErrorInvalidArgument, "a shape must be at most 8 numbers", error);
    }
    described.shape[described.rank++] = [size longLongValue];
  }
  inputs.push_back(described);
  return true;
}

bool Arguments::lock(LutraImage* image, BOOL writes, lutra_image& described, NSError** error) {
  // Only their addresses can tell whether two crops of one buffer overlap.
  if ([image unlocked].format == LUTRA_BGRA && std::ranges::count(all_, [image pixelBuffer]) == 1) {
    const lutra_image whole = c::to_c(buffers_.emplace_back(image));
    described = [image unlocked];
    described.format = whole.format;
    described.planes[0] = whole.planes[0];
    return true;
  }
  if (![image lockForWriting:writes into:&described error:error]) return false;
  locks_.push_back({image, writes});
  return true;
}

}  // namespace lutra::apple
