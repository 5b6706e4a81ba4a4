#include "backends/vulkan/frames.h"

#include <cstring>

#include "runtime/core/dims.h"
#include "runtime/core/error.h"
#include "runtime/core/yuv.h"

namespace lutra::vulkan {

namespace {

/// The byte at which a plane starts, after the header.
int64_t start_of(const Image& picture, int plane) {
  int64_t start = 0;
  for (int before = 0; before < std::min(plane, plane_count(picture.format)); ++before) {
    const Position count = sample_counts(stored_area(picture), before);
    start += round_up(count.x * count.y * pixel_bytes(picture.format), 4);
  }
  return start;
}

Position first_sample(const Image& image, int plane) {
  const Rect area = stored_area(image);
  const int halve = plane == 0 ? 0 : 1;
  return {area.left >> halve, area.top >> halve};
}

/// Copies `count` bytes that lie a step apart.
void copy_bytes(const uint8_t* from, int64_t from_step, uint8_t* to, int64_t to_step,
                int64_t count) {
  if (from_step == 1 && to_step == 1) {
    std::memcpy(to, from, count);
    return;
  }
  for (int64_t at = 0; at < count; ++at) to[at * to_step] = from[at * from_step];
}

/// Calls `copy(the frame's bytes, their step, their offset in the slot, their step there, their
/// count)` for all of the part.
void for_each_line(const Image& picture, const Image& part, const auto& copy) {
  const Rect area = stored_area(part);
  for (int plane = 0; plane < plane_count(part.format); ++plane) {
    const StagedPlane staged(picture, part, plane);
    const int64_t step = part.planes[plane].pixel_stride;
    uint8_t* first = sample_at(part, plane, {area.left, area.top});
    for (int64_t row = 0; row < staged.count.y; ++row) {
      uint8_t* line = first + row * part.planes[plane].row_stride;
      const int64_t offset = staged.offset + row * staged.row_stride;
      if (step == staged.sample_bytes) {
        copy(line, 1, offset, 1, staged.count.x * step);
        continue;
      }
      for (int64_t byte = 0; byte < staged.sample_bytes; ++byte) {
        copy(line + byte, step, offset + byte, staged.sample_bytes, staged.count.x);
      }
    }
  }
}

}  // namespace

int64_t frame_words(const Shape& picture) {
  // The three planes of a thin YUV picture can exceed four bytes a pixel by a few words.
  return int64_t{sizeof(FrameHeader) / 4} + picture.element_count() + 4;
}

Status check_frame_size(const Shape& picture) {
  constexpr int64_t kMostPixels = 1 << 28;
  if (std::max(picture[0], picture[1]) <= kMostPixels && picture.element_count() <= kMostPixels)
    return {};
  return unsupported("a picture of ", picture, " is too large");
}

FrameHeader header_of(const Image& picture) {
  const Rect crop = stored_area(picture);
  const Turn turn = Turn::of(picture.orientation);
  const YuvFactors& yuv =
      picture.format == PixelFormat::kGrey ? yuv_factors() : yuv_factors(picture.encoding);
  FrameHeader header{
      .format = static_cast<int>(picture.format),
      .width = crop.width,
      .height = crop.height,
      .transposes = turn.transposes ? 1 : 0,
      .reverses_cols = turn.reverses_cols ? 1 : 0,
      .reverses_rows = turn.reverses_rows ? 1 : 0,
      .odd_left = crop.left % 2,
      .odd_top = crop.top % 2,
      .chroma_width = sample_counts(crop, 1).x,
      .starts = {0, start_of(picture, 1), start_of(picture, 2), start_of(picture, 3)},
      .black = yuv.black,
      .from_y = yuv.from_y,
      .red_from_v = yuv.red_from_v,
      .green_from_u = yuv.green_from_u,
      .green_from_v = yuv.green_from_v,
      .blue_from_u = yuv.blue_from_u,
      .from_rgb = {}};
  Int* next = header.from_rgb;
  for (const auto* factors : {&yuv.to_y, &yuv.to_u, &yuv.to_v}) {
    next = std::ranges::copy(*factors, next).out;
  }
  return header;
}

StagedPlane::StagedPlane(const Image& picture, const Image& part, int plane)
    : first(first_sample(part, plane)),
      count(sample_counts(stored_area(part), plane)),
      sample_bytes(pixel_bytes(picture.format)),
      offset(int64_t{sizeof(FrameHeader)} + start_of(picture, plane)),
      row_stride(sample_counts(stored_area(picture), plane).x * sample_bytes) {
  const Position skipped = first - first_sample(picture, plane);
  offset += skipped.y * row_stride + skipped.x * sample_bytes;
}

void upload_frame(const Image& picture, std::byte* slot) {
  for_each_line(picture, picture,
                [&](const uint8_t* bytes, int64_t frame_stride, int64_t offset, int64_t slot_stride,
                    int64_t count) {
                  copy_bytes(bytes, frame_stride, reinterpret_cast<uint8_t*>(slot + offset),
                             slot_stride, count);
                });
}

void download_frame(const std::byte* slot, const Image& picture, const Image& part) {
  for_each_line(picture, part,
                [&](uint8_t* bytes, int64_t frame_stride, int64_t offset, int64_t slot_stride,
                    int64_t count) {
                  copy_bytes(reinterpret_cast<const uint8_t*>(slot + offset), slot_stride, bytes,
                             frame_stride, count);
                });
}

}  // namespace lutra::vulkan
