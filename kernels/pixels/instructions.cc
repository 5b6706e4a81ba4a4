// The instructions that bring planes in.
#include "kernels/pixels/instructions.h"

#include <cstring>

#include "kernels/common/real.h"
#include "kernels/elementwise/line_microkernels.h"
#include "kernels/image/decoder.h"
#include "runtime/kernel/strided_copy.h"

namespace lutra::kernels {

Shape PixelAxes::of_planes(Shape shape) const {
  for (const int axis : {rows, cols}) {
    if (axis != kNoAxis) shape[axis] = 1;
  }
  return shape;
}

Layout PixelAxes::in_lines(const Shape& shape, const Window& window, int64_t plane_step) const {
  Layout layout = Layout::dense(of_planes(shape));
  for (int64_t& stride : layout.strides) stride *= plane_step;
  layout.shape[rows] = window.rows.size();
  layout.shape[cols] = layout.strides[rows] = window.cols.size();
  layout.strides[cols] = 1;
  return layout;
}

Layout PixelAxes::cropped(const Layout& whole, const Window& window) const {
  return whole.sliced(rows, window.rows).sliced(cols, window.cols);
}

namespace {

class Load final : public Instruction {
 public:
  Load(Isa isa, size_t input, const Shape& shape, PixelAxes axes, DType type)
      : Instruction(type, axes.of_planes(shape).element_count()),
        copier_(copy_microkernels(isa).copy),
        input_(input),
        axes_(axes) {
    is_uniform = axes.has_none();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axes.of_planes(shape)[axis] > 1) plane_axes_.push_back(axis);
    }
  }

  Status run(const Pass& pass) const override {
    const TensorView& input = pass.call.inputs[input_];
    const BlockCopier copier = input.dtype == dtype ? copier_ : convert_precision;
    const int64_t size = element_size(input.dtype);
    if (planes == 1 && is_uniform) {
      copier(size, {1, 1, input.address(input.offset), 0, 1, line(pass), 0, 1});
      return {};
    }
    Layout source = input.permuted(plane_axes_);
    const auto add_axis = [&](int axis, Range part) {
      source.shape.push_back(is_uniform ? 1 : part.size());
      source.strides.push_back(axis != kNoAxis ? input.strides[axis] : 0);
      if (axis != kNoAxis) source.offset += part.begin * input.strides[axis];
    };
    add_axis(axes_.rows, pass.window.rows);
    add_axis(axes_.cols, pass.window.cols);
    const int rank = source.shape.rank();
    const Window extent{{0, source.shape[rank - 2]}, {0, source.shape[rank - 1]}};
    const Layout target =
        PixelAxes{rank - 2, rank - 1}.in_lines(source.shape, extent, plane_step());
    strided_copy(input.with_layout(source), {target, dtype, line(pass)}, pass.this_thread, copier);
    return {};
  }

 private:
  BlockCopier copier_;
  size_t input_;
  PixelAxes axes_;
  Dims plane_axes_;
};

class Read final : public Instruction {
 public:
  Read(Isa isa, size_t input, const ops::Decoding& decoding, Sensitivity sensitivity)
      : Instruction(DType::kFloat32, channel_count(decoding.order)),
        isa_(isa),
        input_(input),
        decoding_(decoding),
        sensitivity_(sensitivity) {
    state_bytes = sizeof(Decoder);
  }

  Status run(const Pass& pass) const override {
    static_assert(kPassPixels <= ColorLine::kLength && std::is_trivially_destructible_v<Decoder>);
    const Image& image = pass.call.inputs[input_].image();
    std::byte* state = pass.memory + state_offset;
    if (pass.starts_strip) new (state) Decoder(isa_, image, decoding_, sensitivity_);
    const Decoder& decoder = *std::launder(reinterpret_cast<Decoder*>(state));
    const auto [rows, cols] = pass.window;
    if (rows.end + rows.size() <= pass.call.inputs[input_].shape[0])
      prefetch_area(image, {{rows.end, rows.end + rows.size()}, cols});
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      decoder.read(
          stored_line(image, {{cols.begin, row}, {1, 0}, cols.size()}),
          {reinterpret_cast<float*>(line(pass)) + (row - rows.begin) * cols.size(), plane_step()});
    }
    return {};
  }

 private:
  Isa isa_;
  size_t input_;
  ops::Decoding decoding_;
  Sensitivity sensitivity_;
};

class Pack final : public Instruction {
 public:
  Pack(Isa isa, const Planes& sources)
      : Instruction(sources[0].maker->dtype, std::ssize(sources), sources),
        fill_(line_microkernels(isa).fill) {}

  Status run(const Pass& pass) const override {
    const int64_t size = element_size(dtype);
    for (int64_t plane = 0; plane < planes; ++plane) {
      const std::byte* source = line_of(reads[plane], pass);
      if (reads[plane].maker->is_uniform) {
        fill_(size, source, pass.count(), line(pass, plane));
      } else {
        std::memcpy(line(pass, plane), source, pass.count() * size);
      }
    }
    return {};
  }

 private:
  decltype(LineMicrokernels::fill) fill_;
};

class Constant final : public Instruction {
 public:
  explicit Constant(float number) : Instruction(DType::kFloat32, 1), number_(number) {
    is_uniform = true;
  }

  Status run(const Pass& pass) const override {
    *reinterpret_cast<float*>(line(pass)) = number_;
    return {};
  }

 private:
  float number_;
};

}  // namespace

InstructionPointer load_planes(Isa isa, size_t input, const Shape& shape, PixelAxes axes,
                               DType dtype) {
  return std::make_unique<Load>(isa, input, shape, axes, dtype);
}

InstructionPointer read_planes(Isa isa, size_t input, const ops::Decoding& decoding,
                               Sensitivity sensitivity) {
  return std::make_unique<Read>(isa, input, decoding, sensitivity);
}

InstructionPointer pack_planes(Isa isa, const Planes& planes) {
  return std::make_unique<Pack>(isa, planes);
}

InstructionPointer constant_plane(float number) { return std::make_unique<Constant>(number); }

}  // namespace lutra::kernels
