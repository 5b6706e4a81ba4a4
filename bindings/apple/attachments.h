// What a pixel buffer's format and attachments say of its pixels, as the C API has it.
#pragma once

#import <Lutra/Lutra.h>

namespace lutra::apple {

/// The part of an image's `encoding` that is its colour space.
inline constexpr int32_t kColorSpaceTags = 255 * LUTRA_PRIMARIES_DISPLAY_P3;

/// Sets the format and the encoding, and says whether the buffer names a colour space.
bool describe_pixels(CVPixelBufferRef buffer, lutra_image& image, bool& names_space,
                     NSError** error);

/// Attaches what others need to read a drawn frame. Apple's frameworks would guess, often from its
/// size.
void attach_encoding(CVPixelBufferRef buffer, const lutra_image& image);

/// Takes the names of lutra::ColorSpace::named.
bool parse_color_space(NSString* name, int32_t& tags, NSError** error);

}  // namespace lutra::apple
