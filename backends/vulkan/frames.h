// Moves a picture's bytes to and from a slot, in their own format. Shaders convert them.
#pragma once

#include <cstddef>

#include "backends/vulkan/shaders/interface.h"
#include "runtime/core/image.h"

namespace lutra::vulkan {

/// Enough for a picture of this height and width in any format, and its FrameHeader.
int64_t frame_words(const Shape& picture);

/// Fails for a picture so large that the header could not count its bytes.
Status check_frame_size(const Shape& picture, PixelFormat format);

/// The header is all that a slot needs before a shader draws into it.
FrameHeader header_of(const Image& picture);

/// All that a slot holds of a picture's image, and so all that must be fetched.
inline Image sampled_part(const Image& picture) { return picture.cropped(sampled_area(picture)); }

/// The samples of one plane that a part of a picture touches, and where the picture's slot has
/// them.
struct StagedPlane {
  /// The part is a crop of the picture's own image.
  StagedPlane(const Image& picture, const Image& part, int plane);

  /// The first sample, counted in the image's plane, and the columns and rows from there.
  Position first;
  Position count;
  int64_t sample_bytes;
  /// The first sample's place in the slot, and the distance between its rows.
  int64_t offset;
  int64_t row_stride;
};

// The images have planes.
void upload_frame(const Image& picture, std::byte* slot);
void download_frame(const std::byte* slot, const Image& picture, const Image& part);

}  // namespace lutra::vulkan
