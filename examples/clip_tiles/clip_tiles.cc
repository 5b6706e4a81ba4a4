// Cuts a photo into the tiles that a vision encoder takes, and draws them with gaps between.
#include <algorithm>

#include "examples/example.h"
#include "lutra/lutra.h"
#include "tools/io/files.h"
#include "tools/io/pixels.h"

namespace {

using lutra::or_refuse;
using lutra::tools::Array;

/// Roughly undoes the normalization, which is near enough to look at.
uint8_t to_byte(float value) {
  return static_cast<uint8_t>(std::clamp(115 + 68 * value, 0.0F, 255.0F));
}

Array draw_tiles(const lutra::Tensor& tiles, int64_t down, int64_t across) {
  constexpr int64_t kGap = 6;
  const int64_t size = tiles.shape[2];
  const int64_t pitch = size + kGap;
  Array sheet(lutra::DType::kUint8, {down * pitch - kGap, across * pitch - kGap, 3});
  std::ranges::fill(sheet.elements<uint8_t>(), 255);
  const auto* value = static_cast<const float*>(tiles.data);
  for (int64_t plane = 0; plane < 3 * down * across; ++plane) {
    const int64_t top = plane / 3 / across * pitch;
    const int64_t left = plane / 3 % across * pitch;
    for (int64_t pixel = 0; pixel < size * size; ++pixel) {
      sheet.view().at<uint8_t>({top + pixel / size, left + pixel % size, plane % 3}) =
          to_byte(*value++);
    }
  }
  return sheet;
}

void show_tiles(const example::Arguments& files) {
  const lutra::Program program = or_refuse(lutra::Program::load(files[0]));
  lutra::Executor executor = or_refuse(lutra::Executor::create(program));

  const Array photo = lutra::tools::read_picture(files[1]);
  const lutra::Image image = image_of(photo);
  const std::span outputs = or_refuse(executor.run({image}));
  if (outputs.size() != 2 || outputs[0].shape.rank() != 4 ||
      outputs[1].dtype != lutra::DType::kInt64) {
    lutra::refuse(files[0], " does not give tiles and an aspect ratio");
  }

  const auto* grid = static_cast<const int64_t*>(outputs[1].data);
  write_picture(files[2], draw_tiles(outputs[0], grid[0], grid[1]));
  std::cout << grid[0] << " by " << grid[1] << " tiles\n";
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {"PROGRAM.lutra", "PHOTO", "SHEET"}, show_tiles);
}
