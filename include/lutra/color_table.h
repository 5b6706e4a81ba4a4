// Colour grades: reading, writing, learning and applying three-dimensional lookup tables.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lutra/image.h"
#include "lutra/program.h"
#include "lutra/status.h"

namespace lutra {

struct GradeOptions {
  /// Keeps greys on the table's diagonal. Otherwise interpolation is trilinear.
  bool tetrahedral = false;
  /// The space that the table was made for. Without one, it works on each picture's own numbers.
  std::optional<ColorSpace> space{};
};

struct FitOptions {
  /// Points along each axis, from 2 to 65.
  int size = 33;
  /// How much a straight table is preferred to one that matches the pictures, from 0.001 to 1e6.
  float smoothness = 1;
  /// Also learns where the points lie on each axis. The table then has a shaper.
  bool adaptive = false;
  /// Zero means one thread for each performance core. The count never changes the table.
  int threads = 0;
};

/// Dense RGBA with 16-bit samples, which the caller owns.
struct DeepImage {
  std::span<const uint16_t> rgba{};
  int width = 0;
  int height = 0;
};

/// How a picture holds a table of size N. In each layout, red runs from left to right.
enum class TableLayout : uint8_t {
  /// Decided by the picture's size and the table's smoothness. If they cannot, it is an error.
  kAuto = 0,
  /// A square whose pixels, row by row, are the entries in order.
  kHald = 1,
  /// A grid of N tiles of N by N pixels. Green runs down a tile, and blue from tile to tile.
  kTiles = 2,
  /// One row or one column of such tiles.
  kStrip = 3,
  /// One row of tiles in which green runs upwards.
  kFlippedStrip = 4,
};

/// An immutable table, with the input range and 1D shaper that may come before it.
/// Copies share their entries.
class ColorTable {
 public:
  /// Reads a .cube file, in Adobe's or Resolve's form. An error names the line.
  static Result<ColorTable> load_cube(const std::string& path);
  static Result<ColorTable> parse_cube(std::string_view bytes);
  /// Reads a table that is stored as a picture.
  static Result<ColorTable> from_picture(const Image& image,
                                         TableLayout layout = TableLayout::kAuto);
  static Result<ColorTable> from_picture(const DeepImage& image,
                                         TableLayout layout = TableLayout::kAuto);
  /// Reads a Hald CLUT: a square picture of side L * L * L that holds a table of size L * L.
  /// A picture that plainly holds tiles is an error.
  static Result<ColorTable> from_hald(const Image& image);
  /// Reads a Hald picture from dense 16-bit RGBA.
  static Result<ColorTable> from_hald(std::span<const uint16_t> rgba, int width, int height);
  /// Copies `entries`, which is [3, size, size, size]: the output channel, then blue, green, red.
  static Result<ColorTable> from_entries(std::span<const float> entries, int size);

  /// Learns the smooth table that best turns one picture into another of the same shape.
  static Result<ColorTable> fit(const Image& before, const Image& after,
                                const FitOptions& options = {});
  static Result<ColorTable> fit(const DeepImage& before, const DeepImage& after,
                                const FitOptions& options = {});

  /// Zero where there is only a 1D table.
  int size() const;
  /// As `from_entries` takes them.
  std::span<const float> entries() const;
  /// As the file spells it, except that UTF-16 becomes UTF-8.
  const std::string& title() const;

  /// The text of a .cube file. It has Resolve's form if it needs a shaper, and otherwise Adobe's.
  Result<std::string> to_cube() const;

  /// A program from one image to another: `executor.run({photo}, {result})`. Here both may be the
  /// same pixels, if they are described alike. Alpha is kept, and so are colours that
  /// the table's space cannot hold.
  Result<Program> to_program(const GradeOptions& options = {}) const;

 private:
  friend struct ColorTableData;
  explicit ColorTable(std::shared_ptr<const struct ColorTableData> data) : data_(std::move(data)) {}

  std::shared_ptr<const ColorTableData> data_;
};

}  // namespace lutra
