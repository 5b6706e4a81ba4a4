// Describes images, soundly or not, to each program that reads or draws one. Every plane is an
// allocation of exactly the size that its description gives.

#include <fuzzer/FuzzedDataProvider.h>

#include <deque>

#include "runtime/platform/cpu.h"
#include "runtime/program/program_data.h"
#include "tests/frozen/frozen.h"
#include "tests/fuzz/fuzzer.h"

namespace lutra::test {

namespace {

class Describer {
 public:
  explicit Describer(FuzzedDataProvider& source) : source_(source) {}

  MutableImage describe(int32_t height, int32_t width) {
    MutableImage image{.format = static_cast<PixelFormat>(mostly(below(14))),
                       .encoding = static_cast<YuvEncoding>(mostly(below(6))),
                       .orientation = static_cast<Orientation>(mostly(1 + below(8))),
                       .color_space = {static_cast<Primaries>(mostly(below(3))),
                                       static_cast<TransferFunction>(mostly(below(5)))},
                       .alpha = static_cast<AlphaKind>(mostly(below(3))),
                       .siting = static_cast<ChromaSiting>(mostly(below(4))),
                       .dithers = below(4) == 1};
    if (image.orientation >= Orientation::kTranspose) std::swap(height, width);
    if (below(2) == 1) {
      const auto [left, top] = std::pair(below(4), below(4));
      image.crop = {mostly(left), mostly(top), mostly(width), mostly(height)};
      width += left + below(3);
      height += top + below(3);
    }
    image.width = mostly(width);
    image.height = mostly(height);
    const int pixel = pixel_bytes(image.format);
    image.planes = {plane(height, width, pixel), plane((height + 1) / 2, (width + 1) / 2, pixel),
                    plane((height + 1) / 2, (width + 1) / 2, pixel)};
    if (below(4) == 1) image.planes[2] = image.planes[1];
    return below(8) == 1 ? image.rotated(mostly(90)).mirrored() : image;
  }

  int32_t below(int32_t count) { return source_.ConsumeIntegralInRange(0, count - 1); }

 private:
  int32_t mostly(int32_t sound) {
    return below(64) == 63 ? source_.ConsumeIntegral<int32_t>() : sound;
  }

  MutableImage::Plane plane(int32_t rows, int32_t cols, int32_t pixel) {
    const int32_t step = pixel * (1 + below(5) / 3) + below(9) / 8;
    const int32_t row = (cols - 1) * step + pixel;
    const int32_t stride = row + below(9);
    const int32_t needed = std::max((rows - 1) * stride + row, 1);
    return {buffers_.emplace_back(needed - below(32) / 31, below(256)), mostly(stride),
            mostly(step)};
  }

  FuzzedDataProvider& source_;
  std::deque<std::vector<uint8_t>> buffers_;
};

/// The frozen methods with an image, each taking one of any size.
std::vector<Program> image_programs() {
  std::vector<Program> programs;
  const auto is_image = [](const Operand& value) { return value.dtype == DType::kImage; };
  for (const Frozen& frozen : all_frozen()) {
    for (const Method& source : ProgramData::of(frozen.program).methods) {
      if (source.inputs.size() != 1 || !is_image(source.values[0])) continue;
      auto data = std::make_shared<ProgramData>();
      Method& method = data->methods.emplace_back();
      static_cast<void>(method.add_input({"x", DType::kImage, {{{1, 1}, {INT32_MAX, INT32_MAX}}}}));
      method.values.insert(method.values.end(), source.values.begin() + 1,
                           source.values.begin() + source.nodes[0].outputs[0]);
      for (const Node& node : source.nodes)
        static_cast<void>(method.add_node(node.op, node.name, node.inputs));
      method.outputs = source.outputs;
      programs.push_back(ProgramData::publish(std::move(data)));
    }
  }
  return programs;
}

void run_once(FuzzedDataProvider source) {
  static const std::vector<Program> programs = image_programs();
  static const std::vector<Isa> isas = supported_isas();
  Describer describer(source);
  const Program& program = programs[describer.below(static_cast<int32_t>(programs.size()))];
  const Isa isa = isas[describer.below(static_cast<int32_t>(isas.size()))];
  const size_t budget = describer.below(4) == 3 ? size_t{1024} << describer.below(8) : 0;
  Executor executor =
      *Executor::create(program, {.threads = 1, .isa = isa_name(isa), .memory_budget = budget});
  const auto [height, width] = std::pair(describer.below(40), describer.below(80));
  const Image image = describer.describe(height, width);
  static_cast<void>(ColorTable::from_hald(image));
  for (const TableLayout layout : {TableLayout::kAuto, TableLayout::kFlippedStrip}) {
    static_cast<void>(ColorTable::from_picture(image, layout));
  }
  static_cast<void>(image.to_stored());

  const std::array<Tensor, 1> inputs{image};
  const auto outputs = executor.prepare(inputs);
  if (!outputs) return;
  std::vector<MutableImage> frames;
  for (const auto& [dtype, shape, data] : *outputs) {
    if (dtype != DType::kImage) continue;
    frames.push_back(
        describer.describe(static_cast<int32_t>(shape[0]), static_cast<int32_t>(shape[1])));
  }
  if (executor.run(inputs, frames)) static_cast<void>(executor.to_picture());
}

}  // namespace

}  // namespace lutra::test

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lutra::test::run_once({data, size});
  return 0;
}
