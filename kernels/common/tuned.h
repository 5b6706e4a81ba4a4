// Registers tuned kernels.
#pragma once

#include <memory>

#include "kernels/families.h"
#include "kernels/simd/dispatch.h"
#include "runtime/kernel/kernel_registry.h"

namespace lutra::kernels {

/// Adds an operator's usual vector kernel, which takes the widest microkernels that the features
/// allow. It is inlined, so that a selective build never refers to a kernel that it leaves out.
[[gnu::always_inline]] inline void add_tuned(KernelRegistry& registry, const OpDef& op,
                                             KernelFactory create, DTypeSet dtypes = kFloat32Only) {
  if (!op.selected) return;
  registry.add({&op, "simd", create, dtypes, KernelCandidate::kTuned, LUTRA_BASELINE_ISA});
}

/// As `add_tuned`, for a kernel that takes only some sizes of its first input.
[[gnu::always_inline]] inline void add_tuned_if(KernelRegistry& registry, const OpDef& op,
                                                KernelFactory create,
                                                decltype(KernelCandidate::suits) suits) {
  if (!op.selected) return;
  registry.add(
      {&op, "simd", create, kFloat32Only, KernelCandidate::kTuned, LUTRA_BASELINE_ISA, suits});
}

inline bool every_node(const KernelRequest& /*request*/) { return true; }

/// As `add_tuned`, for a kernel that also computes the nodes of `takes_halves` in half precision.
[[gnu::always_inline]] inline void add_tuned_with_halves(KernelRegistry& registry, const OpDef& op,
                                                         KernelFactory create,
                                                         NodeFilter takes_halves = every_node,
                                                         DTypeSet dtypes = kFloat32Only) {
  if (!op.selected) return;
  registry.add({&op, "simd", create, dtypes, KernelCandidate::kTuned, LUTRA_BASELINE_ISA, nullptr,
                kHasHalves ? takes_halves : nullptr});
}

/// The factory of a kernel that accepts every node.
template <class KernelType>
KernelResult construct(const KernelRequest& request) {
  return std::make_unique<KernelType>(request);
}

/// Gives `body(Real{})`, for the element type of the request's precision.
template <class Body>
auto with_real(const KernelRequest& request, const Body& body) {
  if constexpr (kHasHalves) {
    if (request.precision == Precision::kFloat16) return body(Float16{});
  }
  return body(0.0F);
}

/// The factory of a kernel that is a template over its element. It uses the kernel's own `create`,
/// if there is one.
template <template <class Real> class KernelType>
KernelResult for_precision(const KernelRequest& request) {
  return with_real(request, [&]<class Real>(Real /*type*/) {
    if constexpr (requires { KernelType<Real>::create(request); }) {
      return KernelType<Real>::create(request);
    } else {
      return construct<KernelType<Real>>(request);
    }
  });
}

inline KernelResult decline() { return std::unique_ptr<Kernel>(); }

}  // namespace lutra::kernels
