// Fourier transforms by their definition, and Gaussian elimination.
#include <numbers>

#include "kernels/reference/reference.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/solve.h"

namespace lutra::kernels::reference {

namespace {

/// The cosine of each multiple of a turn / length, and then each sine.
size_t roots_scratch(const Op& /*op*/, const KernelCall& call) {
  return 2 * sizeof(double) * lutra::index_at(call.operands[1], 0);
}

void fourier(const ops::Fourier& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  const int64_t length = lutra::index_at(call.operands[1], 0);
  auto* cosines = reinterpret_cast<double*>(call.scratch);
  double* sines = cosines + length;
  const double turn = (op.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  for (int64_t step = 0; step < length; ++step) {
    cosines[step] = std::cos(turn * static_cast<double>(step));
    sines[step] = std::sin(turn * static_cast<double>(step));
  }
  const int64_t terms = std::min(input.shape[op.axis], op.mirrors() ? length / 2 + 1 : length);
  all_outputs(call).for_each([&](const Dims& to) {
    double sum = 0;
    line_through(to, {op.axis, op.part_axis}, input.shape)
        .with(op.axis, {0, terms})
        .for_each([&](const Dims& from) {
          const int64_t step = from[op.axis] * to[op.axis] % length;
          const int64_t crossing = to[op.part_axis] - from[op.part_axis];
          const double factor =
              crossing == 0 ? cosines[step] : static_cast<double>(crossing) * sines[step];
          const bool has_mirror = op.mirrors() && 2 * from[op.axis] % length != 0;
          sum += (has_mirror ? 2 : 1) * factor * real_at(input, from);
        });
    set_real(call.outputs[0], to, sum / op.divisor(length));
  });
}

/// The rows of a, each followed by that of b.
struct Augmented {
  double* elements;
  int64_t order;
  int64_t width;

  double* row(int64_t index) const { return elements + index * width; }

  /// Leaves the solution in place of b. Gives whether a is regular.
  bool eliminate(double& determinant) const {
    bool is_regular = true;
    for (int64_t step = 0; step < order; ++step) {
      double* lead = row(step);
      double* best = lead;
      for (double* next = lead + width; next != row(order); next += width) {
        if (std::fabs(next[step]) > std::fabs(best[step])) best = next;
      }
      if (best != lead) std::swap_ranges(lead, lead + width, best);
      const double pivot = lead[step];
      if (is_regular) determinant *= best != lead ? -pivot : pivot;
      is_regular &= pivot != 0;
      for (int64_t col = step + 1; col < width; ++col) lead[col] /= pivot;
      for (double* other = elements; other != row(order); other += width) {
        if (other == lead) continue;
        for (int64_t col = step + 1; col < width; ++col) other[col] -= other[step] * lead[col];
      }
    }
    return is_regular;
  }
};

Augmented augmented_in(const KernelCall& call) {
  const Shape& b = call.inputs[1].shape;
  const int64_t order = b[b.rank() - 2];
  return {reinterpret_cast<double*>(call.scratch), order, order + b[b.rank() - 1]};
}

size_t augmented_scratch(const Op& /*op*/, const KernelCall& call) {
  const Augmented system = augmented_in(call);
  return saturated_size(sizeof(double) * system.order * system.width);
}

template <class Real>
Status solve_each(const ops::Solve& op, const KernelCall& call) {
  const Augmented system = augmented_in(call);
  const int64_t columns = system.width - system.order;
  const Real* a = call.inputs[0].data<Real>();
  const Real* b = call.inputs[1].data<Real>();
  Real* x = call.outputs[0].data<Real>();
  const int64_t count = call.outputs[1].shape.element_count();
  for (int64_t matrix = 0; matrix < count && !call.threads->is_stopped(); ++matrix) {
    for (int64_t row = 0; row < system.order; ++row, a += system.order, b += columns)
      std::copy_n(b, columns, std::copy_n(a, system.order, system.row(row)));
    double determinant = 1;
    if (!system.eliminate(determinant) && op.checks)
      return invalid("matrix ", matrix, " is singular");
    call.outputs[1].data<Real>()[matrix] = static_cast<Real>(determinant);
    for (int64_t row = 0; row < system.order; ++row) {
      for (int64_t col = system.order; col < system.width; ++col)
        *x++ = static_cast<Real>(system.row(row)[col]);
    }
  }
  return {};
}

Status solve(const ops::Solve& op, const KernelCall& call) {
  return call.inputs[0].dtype == DType::kFloat64 ? solve_each<double>(op, call)
                                                 : solve_each<float>(op, call);
}

}  // namespace

void add_algebra(KernelRegistry& registry) {
  add<fourier, Strides::kAny, roots_scratch>(registry);
  add<solve, Strides::kDense, augmented_scratch>(registry);
}

}  // namespace lutra::kernels::reference
