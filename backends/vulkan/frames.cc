#include "backends/vulkan/frames.h"

#include <cstring>

#include "runtime/core/dims.h"
#include "runtime/core/error.h"
#include "runtime/core/yuv.h"

namespace lutra::vulkan {

namespace {

/// The byte at which a plane starts, after the frame.
int64_t start_of(const Image& picture, int plane) {
  int64_t start = 0;
  for (int before = 0; before < std::min(plane, plane_count(picture.format)); ++before) {
    const Position count = sample_counts(sampled_area(picture), before);
    start += round_up(count.x * count.y * pixel_bytes(picture.format), 4);
  }
  return start;
}

Position first_sample(const Rect& area, int plane) {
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

Int flag(bool is_set) { return is_set ? 1 : 0; }

void copy_matrix(const ColorMatrix& matrix, float* numbers) {
  for (const auto& row : matrix.factors) numbers = std::ranges::copy(row, numbers).out;
  std::ranges::copy(matrix.terms, numbers);
}

void describe_yuv(const Image& picture, FrameHeader& header) {
  FrameLayout& frame = header.frame;
  const Rect crop = stored_area(picture);
  const std::array grid{static_cast<int>(picture.siting), static_cast<int>(picture.orientation),
                        crop.left % 2, crop.top % 2};
  frame.chroma_grid =
      is_yuv(picture.format) ? grid[0] << 8 | grid[1] << 2 | grid[2] << 1 | grid[3] : 0;
  for (int at = 0; at < 4; ++at) {
    header.neighbour[at] = chroma_weights(picture.siting, at / 2).neighbour[at % 2];
    header.drawn[at] = chroma_weights(picture.siting, at / 2).drawn[at % 2];
  }
  const YuvFactors& yuv = is_yuv(picture.format) ? yuv_factors(picture.encoding) : yuv_factors();
  frame.black = yuv.black;
  frame.from_y = yuv.from_y;
  frame.red_from_v = yuv.red_from_v;
  frame.green_from_u = yuv.green_from_u;
  frame.green_from_v = yuv.green_from_v;
  frame.blue_from_u = yuv.blue_from_u;
  Int* next = frame.from_bytes;
  for (const auto* factors : {&yuv.to_y, &yuv.to_u, &yuv.to_v})
    next = std::ranges::copy(*factors, next).out;
  const YuvMatrices matrices = yuv_matrices(picture);
  copy_matrix(matrices.to_rgb, header.to_rgb);
  copy_matrix(matrices.from_rgb, header.from_rgb);
}

/// A header with the numbers that all frames share.
FrameHeader with_gamuts() {
  FrameHeader header{};
  float* next = header.gamuts;
  for (int pair = 0; pair < 9; ++pair) {
    const ColorConversion conversion =
        color_conversion({static_cast<Primaries>(pair / 3)}, {static_cast<Primaries>(pair % 3)});
    for (const auto& row : conversion.primaries.factors) next = std::ranges::copy(row, next).out;
    std::ranges::copy(conversion.luminance_after, header.luminances + ptrdiff_t{3} * (pair % 3));
  }
  return header;
}

}  // namespace

int64_t frame_words(const Shape& picture) {
  // A pixel takes two words at most. A thin YUV picture needs more for the samples around it.
  return int64_t{sizeof(FrameHeader) / 4} + 2 * (picture[0] + 1) * (picture[1] + 1) + 12;
}

Status check_frame_size(const Shape& picture, PixelFormat format) {
  const int64_t most = (1 << 30) / std::max(pixel_bytes(format), 4);
  if (std::max(picture[0], picture[1]) <= most && picture.element_count() <= most) return {};
  return unsupported("a picture of ", picture, " is too large");
}

FrameHeader header_of(const Image& picture) {
  static_assert(sizeof(FrameHeader) % 8 == 0);
  const Rect crop = stored_area(picture);
  const Rect staged = sampled_area(picture);
  const Turn turn = Turn::of(picture.orientation);
  const SampleLayout layout = layout_of(picture.format);
  const bool is_wide =
      layout.pitch == 16 || (layout.samples == 1 && (is_sited(picture) || picture.dithers));
  static const FrameHeader blank = with_gamuts();
  FrameHeader header = blank;
  FrameLayout& frame = header.frame;
  frame.samples = layout.samples;
  frame.bits = layout.bits;
  frame.shift = layout.shift;
  frame.is_blue_first = flag(layout.is_blue_first);
  frame.holds_halves = flag(layout.holds_halves);
  frame.is_yuv = flag(is_yuv(picture.format));
  frame.is_mask = flag(picture.format == PixelFormat::kAlpha);
  frame.has_alpha = flag(has_alpha(picture));
  frame.is_premultiplied = flag(is_premultiplied(picture));
  frame.is_sited = flag(is_sited(picture));
  frame.dithers = flag(is_dithered(picture));
  frame.is_wide = flag(is_wide);
  frame.primaries = static_cast<int>(picture.color_space.primaries);
  frame.transfer = static_cast<int>(picture.color_space.transfer);

  frame.width = crop.width;
  frame.height = crop.height;
  frame.left = crop.left - staged.left;
  frame.top = crop.top - staged.top;
  frame.dither_left = crop.left;
  frame.dither_top = crop.top;
  frame.pitch = staged.width;
  frame.transposes = flag(turn.transposes);
  frame.reverses_cols = flag(turn.reverses_cols);
  frame.reverses_rows = flag(turn.reverses_rows);
  frame.odd_left = staged.left % 2;
  frame.odd_top = staged.top % 2;
  frame.chroma_width = sample_counts(staged, 1).x;
  frame.chroma_height = sample_counts(staged, 1).y;
  for (int plane = 0; plane < 4; ++plane) frame.starts[plane] = start_of(picture, plane);
  describe_yuv(picture, header);
  return header;
}

StagedPlane::StagedPlane(const Image& picture, const Image& part, int plane)
    : first(first_sample(stored_area(part), plane)),
      count(sample_counts(stored_area(part), plane)),
      sample_bytes(pixel_bytes(picture.format)),
      offset(int64_t{sizeof(FrameHeader)} + start_of(picture, plane)),
      row_stride(sample_counts(sampled_area(picture), plane).x * sample_bytes) {
  const Position skipped = first - first_sample(sampled_area(picture), plane);
  offset += skipped.y * row_stride + skipped.x * sample_bytes;
}

void upload_frame(const Image& picture, std::byte* slot) {
  for_each_line(picture, sampled_part(picture),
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
