#include "kernels/lut/float_grade.h"

#include <cmath>

#include "kernels/image/color_lines.h"

namespace lutra::kernels {

namespace {

/// Sets two lines to the samples that follow a line of the picture, if that runs along a row.
void look_ahead(const Image& image, const PixelLine& upright, Samples* lines) {
  const auto [first, step, count] = stored_line(image, upright);
  const Position next{first.x + step.x * count, first.y};
  const bool has_next = step.x != 0 && next.x >= 0 && next.x < image.width;
  lines[0] = lines[1] = samples_of(image, 0, has_next ? next : first, has_next ? step : Position{});
  if (!has_next || !is_yuv(image.format)) return;
  lines[1] = samples_of(image, 1, next, step);
  lines[1].step /= 2;
}

class LineGrader {
 public:
  LineGrader(Isa isa, const ops::GradeImage& op, const ops::GradeFrames& frames,
             const TensorView& levels, const Lattice& lattice)
      : colors_(color_microkernels(isa)),
        floats_(lut_float_microkernels(isa)),
        ranges_(lut_range_microkernels(isa)),
        op_(op),
        frames_(frames),
        levels_(levels.data<float>()),
        level_count_(levels.shape[1]),
        has_even_levels_(are_levels_even()),
        may_overhang_(op.extends &&
                      (frames.source.color_space != frames.space ||
                       frames.source.format == PixelFormat::kRgbaHalf ||
                       (is_yuv(frames.source.format) && is_deep(frames.source.format)))),
        lattice_(lattice),
        reader_(isa, frames.source),
        to_table_(isa, frames.source.color_space, frames.space),
        from_table_(isa, frames.space, frames.target_space) {}

  /// A worker's own lines.
  struct Room {
    ColorLine original;
    ColorLine before;
    ColorLine inside;
    ColorLine within;
    int32_t pixels[ColorLine::kStep];
  };

  void grade(const PixelLine& upright, ColorLine& line, Room& room) const {
    const int64_t count = upright.count;
    reader_.read(stored_line(frames_.source, upright), line);
    reader_.straighten(count, line);
    if (!op_.keep_alpha) colors_.fill(1, count, line.channels[3]);
    if (frames_.source.format == PixelFormat::kRgbaHalf) colors_.clamp(line.channels[3], count);
    if (frames_.restores) room.original = line;
    to_table_.convert(count, line);
    if (frames_.clamps_source) to_table_.clamp(count, line);
    if (frames_.restores) room.before = line;

    LinesAhead ahead{};
    look_ahead(frames_.source, upright, &ahead.lines[0]);
    look_ahead(frames_.target, upright, &ahead.lines[2]);
    may_overhang_ ? look_up_extended(count, line, room, ahead) : look_up(count, line, line, ahead);

    if (frames_.restores) {
      ranges_.find_unmoved(room.before, line, kUnmoved, count, room.pixels);
    }
    if (frames_.clamps_result) from_table_.clamp(count, line);
    from_table_.convert(count, line);
    if (frames_.restores) ranges_.copy_marked(room.original, room.pixels, count, line);
    // Storing clamps each sample anyway, but Y, U and V mix them first.
    if (frames_.clamps_target && layout_of(frames_.target.format).samples == 1)
      from_table_.clamp(count, line);
  }

 private:
  bool are_levels_even() const {
    if (level_count_ != ops::GradeImage::kLevels || op_.least != 0 || op_.most != 1) return false;
    for (int64_t at = 0; at < 3 * level_count_; ++at) {
      if (levels_[at] != static_cast<float>(at % level_count_) / 255) return false;
    }
    return true;
  }

  /// It spoils `colors`, which may be `results`.
  void look_up(int64_t count, ColorLine& colors, ColorLine& results,
               const LinesAhead& ahead) const {
    for (int c = 0; !has_even_levels_ && c < 3; ++c) {
      ranges_.to_levels(levels_ + c * level_count_, level_count_ - 1, op_.least, op_.most, count,
                        colors.channels[c]);
    }
    floats_.look_up(lattice_, {colors.channels[0], ColorLine::kStep}, count,
                    {results.channels[0], ColorLine::kStep}, &ahead);
  }

  /// The colours that lie outside the table are gathered for their second lookup.
  void look_up_extended(int64_t count, ColorLine& line, Room& room, const LinesAhead& ahead) const {
    const int64_t outside =
        ranges_.clamp(line, op_.least, op_.most, count, room.inside, room.pixels);
    float* reaches = room.within.channels[3];
    const float per_half = 2 / (op_.most - op_.least);
    for (int64_t at = 0; at < outside; ++at) {
      const auto edge = [&](int c) { return room.inside.channels[c][room.pixels[at]]; };
      const auto overhang = [&](int c) { return line.channels[c][room.pixels[at]] - edge(c); };
      reaches[at] = 1;
      for (int c = 0; c < 3; ++c)
        reaches[at] = std::max(reaches[at], std::fabs(overhang(c)) * per_half);
      for (int c = 0; c < 3; ++c) room.within.channels[c][at] = edge(c) - overhang(c) / reaches[at];
    }
    look_up(count, room.inside, line, ahead);
    if (outside > 0) look_up(outside, room.within, room.within, ahead);
    for (int64_t at = 0; at < outside; ++at) {
      for (int c = 0; c < 3; ++c) {
        float& result = line.channels[c][room.pixels[at]];
        result += reaches[at] * (result - room.within.channels[c][at]);
      }
    }
  }

  const ColorMicrokernels& colors_;
  const LutFloatMicrokernels& floats_;
  const LutRangeMicrokernels& ranges_;
  const ops::GradeImage& op_;
  const ops::GradeFrames& frames_;
  const float* levels_;
  int64_t level_count_;
  bool has_even_levels_;
  bool may_overhang_;
  Lattice lattice_;
  ColorReader reader_;
  LineConverter to_table_;
  LineConverter from_table_;
};

}  // namespace

void grade_in_floats(Isa isa, const ops::GradeImage& op, const ops::GradeFrames& frames,
                     const TensorView& levels, const Lattice& lattice, ThreadPool& threads) {
  const LineGrader grader(isa, op, frames, levels, lattice);
  ColorWriter(isa, frames.target)
      .draw<LineGrader::Room>(Turn::of(frames.source.orientation).transposes, threads,
                              [&](const PixelLine& upright, ColorLine& line,
                                  LineGrader::Room& room) { grader.grade(upright, line, room); });
}

}  // namespace lutra::kernels
