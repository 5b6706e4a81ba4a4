// The instructions that compute on floats.
#include "kernels/elementwise/microkernels.h"
#include "kernels/pixels/instructions.h"
#include "kernels/pixels/microkernels.h"

namespace lutra::kernels {

namespace {

float* floats_of(const Plane& plane, const Pass& pass) {
  return reinterpret_cast<float*>(line_of(plane, pass));
}

/// A call would take about as long as one such step, so a run of them makes a single call.
class Arithmetic final : public Instruction {
 public:
  Arithmetic(Isa isa, PlaneStep::Kind kind, Planes operands)
      : Instruction(DType::kFloat32, 1, std::move(operands)),
        compute_(pass_microkernels(isa).compute),
        kind_(kind) {
    works_in_place = true;
    is_product =
        kind == PlaneStep::Kind::kMul && !reads[0].maker->is_uniform && !reads[1].maker->is_uniform;
  }

  bool join(std::vector<PlaneStep>*& run) override {
    using enum PlaneStep::Uniform;
    const bool starts = run == nullptr;
    if (starts) run = &steps_;
    PlaneStep step{kind_, kNeither, {}, offset};
    if (reads[0].maker->is_uniform) step.uniform = kFirst;
    if (reads[1].maker->is_uniform) step.uniform = kSecond;
    for (size_t at = 0; at < reads.size(); ++at)
      step.operands[at] = reads[at].maker->offset + reads[at].index * reads[at].maker->plane_bytes;
    run->push_back(step);
    return !starts;
  }

  Status run(const Pass& pass) const override {
    compute_(steps_.data(), steps_.size(), pass.memory, pass.count());
    return {};
  }

 private:
  decltype(PassMicrokernels::compute) compute_;
  PlaneStep::Kind kind_;
  std::vector<PlaneStep> steps_;
};

class Function final : public Instruction {
 public:
  Function(Isa isa, const UnaryFunction& function, Plane x)
      : Instruction(DType::kFloat32, 1, {x}),
        function_(function),
        unary_(unary_loop<float>(isa, function.kind)) {
    works_in_place = true;
  }
  Function(Isa isa, BinaryKind kind, Plane a, Plane b)
      : Instruction(DType::kFloat32, 1, {a, b}),
        kind_(kind),
        binary_(elementwise_microkernels<float>(isa).binary) {
    works_in_place = true;
  }

  Status run(const Pass& pass) const override {
    const auto pixels_of = [&](const Plane& plane) {
      return Pixels<const float>{floats_of(plane, pass), 0, plane.maker->is_uniform ? 0 : 1};
    };
    const ElementwiseBlock<float> block{1,
                                        pass.count(),
                                        pixels_of(reads.front()),
                                        pixels_of(reads.back()),
                                        {floats_of({this, 0}, pass), 0, 1}};
    unary_ != nullptr ? unary_(function_, block) : binary_(kind_, block);
    return {};
  }

 private:
  UnaryFunction function_{};
  UnaryLoop<float> unary_ = nullptr;
  BinaryKind kind_{};
  decltype(ElementwiseMicrokernels<float>::binary) binary_ = nullptr;
};

/// A product that nothing else reads is then dropped, and never stored.
InstructionPointer add_planes(Isa isa, Plane a, Plane b) {
  using enum PlaneStep::Kind;
  if (b.maker->is_product) std::swap(a, b);
  if (!a.maker->is_product || b.maker->is_uniform)
    return std::make_unique<Arithmetic>(isa, kAdd, Planes{a, b});
  Planes operands = a.maker->reads;
  for (const Plane& plane : b.maker->is_product ? b.maker->reads : Planes{b})
    operands.push_back(plane);
  return std::make_unique<Arithmetic>(isa, b.maker->is_product ? kTwoProducts : kOneProduct,
                                      std::move(operands));
}

}  // namespace

InstructionPointer map_plane(Isa isa, const UnaryFunction& function, Plane x) {
  return std::make_unique<Function>(isa, function, x);
}

InstructionPointer zip_planes(Isa isa, BinaryKind kind, Plane a, Plane b) {
  using enum PlaneStep::Kind;
  if (kind == BinaryKind::kAdd) return add_planes(isa, a, b);
  if (kind == BinaryKind::kSub) return std::make_unique<Arithmetic>(isa, kSub, Planes{a, b});
  if (kind == BinaryKind::kMul) return std::make_unique<Arithmetic>(isa, kMul, Planes{a, b});
  return std::make_unique<Function>(isa, kind, a, b);
}

}  // namespace lutra::kernels
