// Lookup tables from image to image. Fixed point serves nearly every table, between bytes in the
// table's own space. All else goes through floats, a line at a time.
#include <cmath>
#include <mutex>

#include "kernels/common/tuned.h"
#include "kernels/image/color_lines.h"
#include "kernels/lut/float_grade.h"
#include "kernels/lut/packing.h"

namespace lutra::kernels {

namespace {

constexpr int64_t kLevels = ops::GradeImage::kLevels;

/// Returns false if an entry does not fit.
bool pack_fixed(const TableShape& shape, const float* table, int16_t* entries) {
  constexpr float kLimit = 2;
  if (!std::all_of(table, table + 3 * shape.points,
                   [](float x) { return std::fabs(x) <= kLimit; })) {
    return false;
  }
  std::fill_n(entries, shape.points * ByteLattice::kEntry, 0);
  for (int64_t c = 0; c < 3; ++c) {
    int16_t* values = entries + c * ByteLattice::kChannelStep;
    for (int64_t point = 0; point < shape.points; ++point) {
      const float scaled = (*table++ * 255 + 0.5F) * (1 << ByteLattice::kValueBits);
      const auto value = static_cast<int16_t>(scaled + std::copysign(0.5F, scaled));
      values[point * ByteLattice::kEntry] = value;
      if (point >= shape.size)
        values[(point - shape.size) * ByteLattice::kEntry + ByteLattice::kGreenStep] = value;
    }
  }
  return true;
}

/// Returns false if a level lies outside the table by more than rounding.
bool place_levels(const ops::GradeImage& op, std::span<const float> levels, const float* vertices,
                  ByteLattice& lattice) {
  const size_t count = levels.size() / 3;
  constexpr double kScale = 1 << ByteLattice::kFractionBits;
  constexpr double kOverhang = 4;
  lattice.is_even = vertices == nullptr;
  for (int axis = 0; axis < 3; ++axis) {
    for (int64_t byte = 0; byte < kLevels; ++byte) {
      const float level =
          op.level(levels.subspan(axis * count, count), static_cast<double>(byte) / 255);
      if (level != static_cast<float>(byte) / 255) lattice.is_even = false;
      const ops::LutCell cell = ops::LutCell::find(
          level, lattice.size, vertices != nullptr ? vertices + axis * lattice.size : nullptr,
          op.clamp);
      const double fraction = cell.fraction * kScale;
      if (fraction < -kOverhang || fraction > kScale + kOverhang || std::isnan(fraction))
        return false;
      lattice.places[axis][byte] =
          static_cast<uint32_t>(cell.index << ByteLattice::kCellShift) +
          static_cast<uint32_t>(std::clamp(fraction + 0.5, 0.0, kScale - 1));
    }
  }
  return true;
}

/// What is packed ahead where the table, the levels and any vertices are all constant.
struct Constants {
  Buffer fixed_entries;
  ByteLattice fixed{};
  /// The first run that needs floats packs them. Until then their pages are untouched.
  Buffer float_entries;
};

/// `inputs` is the levels, the table and any vertices. Returns whether fixed point serves.
bool prepare_fixed(const ops::GradeImage& op, std::span<const float* const> inputs,
                   const Shape& levels, const TableShape& shape, int16_t* entries,
                   ByteLattice& lattice) {
  lattice.entries = entries;
  lattice.size = static_cast<int32_t>(shape.size);
  lattice.tetrahedral = op.interpolation == ops::LutInterpolation::kTetrahedral;
  return place_levels(op, {inputs[0], static_cast<size_t>(levels.element_count())}, inputs[2],
                      lattice) &&
         pack_fixed(shape, inputs[1], entries);
}

class GradeKernel final : public Kernel {
 public:
  GradeKernel(const KernelRequest& request, Constants constants)
      : Kernel({.name = "grade"}),
        isa_(request.isa),
        pixels_(pixel_microkernels(request.isa)),
        bytes_(lut_byte_microkernels(request.isa)),
        op_(request.op.get<ops::GradeImage>()),
        constants_(std::move(constants)) {}

  static KernelResult create(const KernelRequest& request) {
    const Operands inputs = request.inputs.subspan(1);
    Constants constants;
    if (std::ranges::count(inputs, nullptr, &Operand::data) == 0) {
      const TableShape shape(inputs[1].shape);
      LUTRA_ASSIGN(constants.fixed_entries,
                   Buffer::allocate(shape.points * ByteLattice::kEntry * sizeof(int16_t)));
      std::array<const float*, 3> data{};
      for (size_t i = 0; i < inputs.size(); ++i)
        data[i] = static_cast<const float*>(inputs[i].data);
      if (!prepare_fixed(request.op.get<ops::GradeImage>(), data, inputs[0].shape, shape,
                         constants.fixed_entries.data<int16_t>(), constants.fixed)) {
        constants.fixed_entries = {};
      }
      LUTRA_ASSIGN(constants.float_entries, Buffer::allocate(shape.packed * sizeof(float)));
    }
    return std::make_unique<GradeKernel>(request, std::move(constants));
  }

  /// The fixed-point table takes the same room as the float one, and a run needs only one.
  size_t scratch_bytes(const KernelCall& call) const override {
    ScratchLayout layout(call);
    lattices_for(call, layout);
    return layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    const ops::GradeFrames frames(op_, call.inputs[0].image(), call.outputs[0].image());
    const bool is_in_bytes = !is_deep(frames.source.format) && draws_in_bytes(frames.target) &&
                             frames.source.color_space == frames.space &&
                             frames.target_space == frames.space;
    if (is_in_bytes && is_fixed()) return run_fixed(call, frames, constants_.fixed);
    if (!is_in_bytes || is_constant()) return run_in_floats(call, frames);

    std::array<const float*, 3> data{};
    for (size_t i = 1; i < call.inputs.size(); ++i) data[i - 1] = call.inputs[i].data<float>();
    if (data[2] != nullptr) LUTRA_TRY(ops::check_vertices(call.inputs[3].shape, data[2]));
    ByteLattice lattice;
    const bool fits =
        prepare_fixed(op_, data, call.inputs[1].shape, TableShape(call.inputs[2].shape),
                      reinterpret_cast<int16_t*>(call.scratch), lattice);
    return fits ? run_fixed(call, frames, lattice) : run_in_floats(call, frames);
  }

 private:
  bool is_fixed() const { return constants_.fixed_entries.data() != nullptr; }
  bool is_constant() const { return constants_.float_entries.data() != nullptr; }

  Lattices lattices_for(const KernelCall& call, ScratchLayout& layout) const {
    return {call.inputs.subspan(2), constants_.float_entries, op_, layout};
  }

  Status run_fixed(const KernelCall& call, const ops::GradeFrames& frames,
                   const ByteLattice& lattice) const {
    const Image& source = frames.source;
    const Rgba alpha = op_.keep_alpha && has_alpha(source) ? 0 : kOpaque;
    const bool straightens = is_premultiplied(source);
    draw(pixels_, frames.target, Turn::of(source.orientation).transposes, *call.threads,
         [&](const PixelLine& line, Rgba* rgba, Samples target) {
           const PixelLine stored = stored_line(source, line);
           read_line(pixels_, source, stored, rgba);
           if (straightens) pixels_.straighten(rgba, line.count);
           // Only every sixteenth pixel is fetched ahead. Down a column, each is in another cache
           // line, so neighbouring columns take turns.
           const int64_t turn = stored.step.y * std::min(stored.first.x % 16, line.count - 1);
           const Position ahead{stored.first.x, stored.first.y + turn};
           const Samples lines[] = {samples_of(source, 0, ahead, stored.step), target};
           bytes_.look_up(lattice, alpha, line.count, rgba, lines);
         });
    return {};
  }

  Status run_in_floats(const KernelCall& call, const ops::GradeFrames& frames) const {
    ScratchLayout layout(call);
    const Lattices lattices = lattices_for(call, layout);
    if (is_constant()) {
      std::call_once(has_packed_floats_, pack_tables, lattices.shape(),
                     call.inputs[2].data<float>(), constants_.float_entries.data<float>());
    }
    LUTRA_TRY(lattices.pack());
    grade_in_floats(isa_, op_, frames, call.inputs[1], lattices[0], *call.threads);
    return {};
  }

  Isa isa_;
  const PixelMicrokernels& pixels_;
  const LutByteMicrokernels& bytes_;
  ops::GradeImage op_;
  Constants constants_;
  mutable std::once_flag has_packed_floats_;
};

}  // namespace

void add_grade_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::GradeImage>, GradeKernel::create, kImageOnly);
}

}  // namespace lutra::kernels
