// Reading and drawing an image of any format and orientation, a short line of RGBA at a time.
#pragma once

#include "kernels/common/pieces.h"
#include "kernels/image/pixel_microkernels.h"
#include "runtime/core/image.h"
#include "runtime/kernel/kernel.h"

namespace lutra::kernels {

/// `count` pixels along a row or a column, in either direction.
struct PixelLine {
  Position first;
  Position step;
  int64_t count;

  /// The line in other coordinates, given `map(position)`.
  PixelLine mapped(const auto& map) const {
    const Position start = map(first);
    return {start, map(Position{first.x + step.x, first.y + step.y}) - start, count};
  }
};

Samples samples_of(const Image& image, int plane, Position first, Position step = {1, 0});

/// A neighbour beyond the image, or one that has no share, is left out.
ChromaLine chroma_line(const Image& image, const PixelLine& stored);

/// Whether `draw` gives all that the image asks for. It averages the four pixels of a block.
constexpr bool draws_in_bytes(const Image& image) {
  return !is_deep(image.format) && !image.dithers &&
         (!is_sited(image) || image.siting == ChromaSiting::kCenter);
}

/// Gives the bytes as they are stored. A sited image's line is at most kMaxLine long.
void read_line(const PixelMicrokernels& microkernels, const Image& image, const PixelLine& stored,
               Rgba* rgba);

/// Starts to load a small window of the picture. Hardware prefetchers do not foresee a strip's next
/// row, which lies in another page.
void prefetch_area(const Image& image, const Window& upright);

/// Part of a stored row, as a line of the picture.
inline PixelLine upright_line(const Image& image, int64_t row, Range cols) {
  const PixelLine stored{{cols.begin, row}, {1, 0}, cols.size()};
  return stored.mapped([&](Position at) { return upright_position(image, at); });
}

inline PixelLine stored_line(const Image& image, const PixelLine& upright) {
  return upright.mapped([&](Position at) { return stored_position(image, at); });
}

/// Covers the image's crop with `body(rows, cols, room)`, for one or two stored rows that share
/// their chroma, and at most `length` columns. Each worker has a `Room` of its own.
/// `source_transposes` says that it reads memory in which the picture's columns are the rows.
template <class Room, class Body>
void for_each_row_pair(const Image& image, bool source_transposes, int64_t length,
                       ThreadPool& threads, const Body& body) {
  constexpr int64_t kBandRows = 32;
  constexpr int64_t kCrossingLength = 128;
  const Rect area = stored_area(image);
  const Range rows{area.top, area.top + area.height};
  const Range cols{area.left, area.left + area.width};
  // Pieces start at even places, so that none splits a block of four.
  const auto cut = [](Range whole, int64_t most) {
    return Pieces({whole.begin - whole.begin % 2, whole.end}, most);
  };
  // Reading across the grain uses each cache line for several rows, so those go together.
  const bool crosses = source_transposes != Turn::of(image.orientation).transposes;
  const Pieces bands = cut(rows, kBandRows);
  const Pieces strips = cut(cols, crosses ? kCrossingLength : length);

  threads.parallel_for(bands.count(), [&](int64_t band, int /*worker*/) {
    const Pieces pairs = cut(bands[band], 2);
    Room room{};
    for (int64_t index = 0; index < pairs.count() * strips.count(); ++index) {
      int64_t rest = index;
      const Range inner = (crosses ? pairs : strips).take(rest);
      const Range outer = (crosses ? strips : pairs).take(rest);
      body((crosses ? inner : outer).clipped_to(rows), (crosses ? outer : inner).clipped_to(cols),
           room);
    }
  });
}

/// One or two rows of a stored image, which share their samples of U and V.
struct RowPair {
  /// The offset of a line, which leaves room before it to complete a block of four.
  static constexpr int64_t kStart = 8;
  alignas(kAlignment) Rgba pixels[2][kStart + kMaxLine + kRgbaSlack];

  Rgba* line(int64_t index) { return pixels[index] + kStart; }
  void write(const PixelMicrokernels& microkernels, const Image& image, Range rows, Range cols);
};

/// Fills the crop of an image of bytes. `paint(line, rgba, target)` gives the straight colours of a
/// line of the picture, which will go to `target`.
template <class Paint>
void draw(const PixelMicrokernels& microkernels, const Image& image, bool source_transposes,
          ThreadPool& threads, const Paint& paint) {
  for_each_row_pair<RowPair>(image, source_transposes, kMaxLine, threads,
                             [&](Range rows, Range cols, RowPair& pair) {
                               for (int64_t row = rows.begin; row < rows.end; ++row) {
                                 paint(upright_line(image, row, cols), pair.line(row - rows.begin),
                                       samples_of(image, 0, {cols.begin, row}));
                               }
                               pair.write(microkernels, image, rows, cols);
                             });
}

}  // namespace lutra::kernels
