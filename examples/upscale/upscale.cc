// Halves a photo, enlarges it again with the network, and sets the result beside bilinear
// enlargement and the original.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "examples/example.h"
#include "lutra/lutra.h"
#include "tools/io/files.h"
#include "tools/io/pixels.h"

namespace {

using lutra::or_refuse;
using lutra::tools::Array;

/// RGB from 0 to 1, as [1, 3, height, width].
class Planes {
 public:
  explicit Planes(const lutra::Tensor& tensor) : tensor_(tensor) {}

  int64_t height() const { return tensor_.shape[2]; }
  int64_t width() const { return tensor_.shape[3]; }

  /// Beyond the border, the edge repeats.
  float operator()(int64_t channel, int64_t y, int64_t x) const {
    const int64_t row = channel * height() + std::clamp<int64_t>(y, 0, height() - 1);
    return static_cast<const float*>(
        tensor_.data)[row * width() + std::clamp<int64_t>(x, 0, width() - 1)];
  }

 private:
  lutra::Tensor tensor_;
};

template <class Sample>
Array draw(int64_t height, int64_t width, const Sample& sample) {
  Array image(lutra::DType::kFloat32, {1, 3, height, width});
  int64_t index = 0;
  for (float& value : image.elements<float>()) {
    value = sample(index / (height * width), index / width % height, index % width);
    ++index;
  }
  return image;
}

Array halve(const Planes& in) {
  return draw(in.height() / 2, in.width() / 2, [&](int64_t c, int64_t y, int64_t x) {
    const auto pair = [&](int64_t row) { return in(c, row, 2 * x) + in(c, row, 2 * x + 1); };
    return (pair(2 * y) + pair(2 * y + 1)) / 4;
  });
}

Array enlarge_bilinear(const Planes& in) {
  return draw(in.height() * 2, in.width() * 2, [&](int64_t c, int64_t y, int64_t x) {
    const auto blend = [](int64_t at, const auto& sample) {
      return 0.75F * sample(at / 2) + 0.25F * sample(at / 2 + (at % 2 == 0 ? -1 : 1));
    };
    return blend(
        y, [&](int64_t row) { return blend(x, [&](int64_t col) { return in(c, row, col); }); });
  });
}

double psnr(const Planes& image, const Planes& truth) {
  const Array errors = draw(image.height(), image.width(), [&](int64_t c, int64_t y, int64_t x) {
    return std::clamp(image(c, y, x), 0.0F, 1.0F) - truth(c, y, x);
  });
  double squares = 0;
  for (const double error : errors.elements<float>()) squares += error * error;
  return -10 * std::log10(squares / static_cast<double>(errors.shape().element_count()));
}

/// Each whole picture, with its centre magnified underneath.
Array side_by_side(const std::array<Planes, 3>& panels) {
  constexpr int64_t kZoom = 3;
  constexpr int64_t kGap = 6;
  const int64_t height = panels[0].height();
  const int64_t width = panels[0].width();
  return draw(2 * height + kGap, 3 * width + 2 * kGap, [&](int64_t c, int64_t y, int64_t x) {
    const Planes& panel = panels[x / (width + kGap)];
    const int64_t row = y % (height + kGap);
    const int64_t col = x % (width + kGap);
    if (row >= height || col >= width) return 1.0F;
    return y < height ? panel(c, row, col)
                      : panel(c, (row + height * 2 / 3) / kZoom, (col + width * 2 / 3) / kZoom);
  });
}

void demonstrate(const example::Arguments& files) {
  const lutra::Program program = or_refuse(lutra::Program::load(files[0]));
  lutra::Executor executor = or_refuse(lutra::Executor::create(program));

  const Array photo = lutra::tools::read_input(files[1], program.methods()[0].inputs.at(0), 1);
  const Planes original(photo.tensor());
  const Array small = halve(original);

  lutra::Tensor output;
  const double milliseconds =
      example::warm_milliseconds([&] { output = or_refuse(executor.run({small.tensor()}))[0]; });

  const Array enlarged = enlarge_bilinear(Planes(small.tensor()));
  if (output.dtype != lutra::DType::kFloat32 || output.shape != enlarged.shape()) {
    lutra::refuse(files[0], " does not give floats of twice the size");
  }
  const Planes network(output);
  const Planes bilinear(enlarged.tensor());
  const auto picture =
      lutra::tools::tensor_to_picture(side_by_side({bilinear, network, original}).tensor(), 1);
  if (!picture) lutra::refuse(files[1], " is too thin to show");
  lutra::tools::write_picture(files[2], *picture);

  std::cout << std::fixed << std::setprecision(2) << "Enlarged " << network.width() / 2 << "x"
            << network.height() / 2 << " to " << network.width() << "x" << network.height()
            << " in " << milliseconds << " ms on " << executor.threads() << " thread(s)\n"
            << "PSNR: bilinear " << psnr(bilinear, original) << " dB, network "
            << psnr(network, original) << " dB\n"
            << "Wrote " << files[2] << ": bilinear, network, original\n";
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {"PROGRAM.lutra", "PHOTO", "COMPARISON.png"}, demonstrate);
}
