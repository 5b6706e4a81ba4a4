// Programs from a picture to a picture, and their results on the CPU.
#pragma once

#include "host/error.h"
#include "runtime/core/image.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/image.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/movement.h"
#include "tests/support/models.h"

namespace lutra::test {

/// A small network, and then a lookup table. Its first layer's results are about `scale` in size.
inline Program network_and_table(float scale = 1) {
  Model m;
  const ValueId picture = m.input("x", {kUnknown, kUnknown}, DType::kImage);
  const ValueId x = m.add(
      ops::ReadImage{.normalization = {{0, 0, 0}, {1 / scale, 1 / scale, 1 / scale}}}, {picture});
  const ValueId wide = m.add(ops::Relu{}, {m.conv(x, 16, 3)});
  const ValueId colours = m.add(ops::Sigmoid{}, {m.conv(m.conv(wide, 16, 1), 3, 1)});
  const ValueId table = m.constant(TestTensor::uniform({1, 3, 3, 3, 3}, 0, 1).operand());
  const ValueId graded = m.add(ops::Lut3d{}, {m.transpose(colours, {0, 3, 1, 2}), table});
  m.output("y", m.add(ops::WriteImage{}, {m.transpose(graded, {0, 2, 3, 1})}));
  return m.program();
}

/// SwiftShader's sampler divides YUV by 256 and not 255, so it gives back only bytes under 128.
inline void keep_to_exact_yuv(std::span<uint8_t> bytes) {
  for (uint8_t& byte : bytes) byte /= 2;
}

/// The same crop, turn and encoding, for other pixels.
inline MutableImage framed_like(MutableImage image, const Image& model) {
  image.crop = model.crop;
  return image.oriented(model.orientation).encoded(model.encoding);
}

/// The most levels by which a drawn frame differs from what the CPU draws.
inline int distance_from_cpu(const Program& program, const Image& input, const Image& drawn) {
  Buffer storage;
  const Image expected = or_refuse(copy_picture(drawn, storage));
  or_refuse(or_refuse(Executor::create(program, {})).run({input}, {as_mutable(expected)}));
  const Rect area = stored_area(drawn);
  const Rect own = stored_area(expected);
  int distance = 0;
  for (int64_t at = 0; at < int64_t{area.width} * area.height; ++at) {
    const Position pixel{at % area.width, at / area.width};
    const uint8_t* got = sample_at(drawn, 0, {area.left + pixel.x, area.top + pixel.y});
    const uint8_t* wanted = sample_at(expected, 0, {own.left + pixel.x, own.top + pixel.y});
    for (int64_t byte = 0; byte < pixel_bytes(drawn.format); ++byte) {
      distance = std::max(distance, std::abs(got[byte] - wanted[byte]));
    }
  }
  return distance;
}

}  // namespace lutra::test
