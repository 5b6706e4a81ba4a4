// Reading and drawing an image of any depth, a short line of floats at a time.
#pragma once

#include "kernels/image/color_microkernels.h"
#include "kernels/image/lines.h"
#include "kernels/image/sample_microkernels.h"

namespace lutra::kernels {

/// Whether the bytes of `read_line` would lose nothing of the image.
constexpr bool suits_bytes(const Image& image) {
  return !is_deep(image.format) && !is_sited(image);
}

/// One conversion of lines, which may be none.
class LineConverter {
 public:
  LineConverter(Isa isa, ColorSpace from, ColorSpace to)
      : colors_(color_microkernels(isa)),
        conversion_(color_conversion(from, to)),
        converts_(from != to) {}

  bool converts() const { return converts_; }
  void convert(int64_t count, ColorLine& line) const {
    if (converts_) colors_.convert(conversion_, count, line);
  }
  /// Holds red, green and blue between 0 and 1.
  void clamp(int64_t count, ColorLine& line) const {
    for (int c = 0; c < 3; ++c) colors_.clamp(line.channels[c], count);
  }

 private:
  const ColorMicrokernels& colors_;
  ColorConversion conversion_;
  bool converts_;
};

class ColorReader {
 public:
  ColorReader(Isa isa, const Image& image);

  /// Gives the colours as they are stored. Alpha is 1 if the image has none.
  void read(const PixelLine& stored, ColorLine& line) const;
  /// Undoes the image's premultiplication, if it has any.
  void straighten(int64_t count, ColorLine& line, float white = 1) const;

 private:
  void read_chroma(const ChromaLine& chroma, int index, float* pixels) const;

  const PixelMicrokernels& pixels_;
  const SampleMicrokernels& samples_;
  const ColorMicrokernels& colors_;
  Image image_;
  SampleLayout layout_;
  ColorMatrix to_rgb_;
};

class ColorWriter {
 public:
  ColorWriter(Isa isa, const Image& image);

  /// Fills the image's crop. `paint(line, colors, room)` gives the straight colours of a line of
  /// the picture, with alpha from 0 to 1. The other arguments are as for `for_each_row_pair`.
  template <class Room, class Paint>
  void draw(bool source_transposes, ThreadPool& threads, const Paint& paint) const {
    using Both = std::pair<Lines, Room>;
    for_each_row_pair<Both>(image_, source_transposes, ColorLine::kLength, threads,
                            [&](Range rows, Range cols, Both& both) {
                              auto& [lines, room] = both;
                              for (int64_t row = rows.begin; row < rows.end; ++row) {
                                paint(upright_line(image_, row, cols), lines[row - rows.begin],
                                      room);
                              }
                              write(rows, cols, lines);
                            });
  }

 private:
  using Lines = std::array<ColorLine, 2>;

  void write(Range rows, Range cols, Lines& lines) const;
  void write_row(int64_t row, Range cols, ColorLine& line) const;
  void write_chroma(int plane, Range rows, Range cols, Lines& lines) const;

  const SampleMicrokernels& samples_;
  const ColorMicrokernels& colors_;
  Image image_;
  SampleLayout layout_;
  ColorMatrix from_rgb_;
};

}  // namespace lutra::kernels
