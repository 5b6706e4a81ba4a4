// The kernels that a build has, and the choice among them.
#pragma once

#include <memory>
#include <vector>

#include "runtime/kernel/kernel.h"
#include "runtime/kernel/packer.h"
#include "runtime/ops/op.h"
#include "runtime/platform/isa.h"

namespace lutra {

/// What a kernel is made for. It must then take any sizes that `inputs` leave open.
struct KernelRequest {
  const Op& op;
  /// The inputs as the file declares them. Constants have data, which outlives the kernel. A
  /// layer's weight may be `kCompressed`.
  Operands inputs;
  Isa isa;
  /// The result's. A kernel that would make an exact result inexact must heed it.
  Sensitivity sensitivity = 0;
  /// As `Node::precision`.
  Precision precision = Precision::kFloat32;
  mutable Packer packer{};
};

/// A null kernel means that the factory declines this node.
using KernelResult = Result<std::unique_ptr<Kernel>>;
using KernelFactory = KernelResult (*)(const KernelRequest& request);
using NodeFilter = bool (*)(const KernelRequest& request);

/// One way to compute an operator.
struct KernelCandidate {
  /// A higher rank is tried first.
  enum Rank : uint8_t { kReference, kTuned, kSpecialized, kMatrixUnit };

  const OpDef* op;
  const char* name;
  KernelFactory create;
  /// The dtypes that the first input may have in float32.
  DTypeSet dtypes;
  Rank rank = kReference;
  Isa needs = Isa::kReference;
  /// Whether the kernel should be the fastest for this actual shape of the first input. Null means
  /// always. It is asked for each plan, so it must be quick. For an open size it says whether it
  /// could be.
  bool (*suits)(const KernelRequest& request, const Shape& input) = nullptr;
  /// The nodes that it can compute in half precision, whatever the inputs' dtypes. Null means none.
  /// Without `suits`, the factory must then not decline them.
  NodeFilter takes_halves = nullptr;

  bool takes(const KernelRequest& request, const Shape& input) const {
    if (op != &request.op.def() || !has(request.isa, needs)) return false;
    const bool has_type = kHasHalves && request.precision == Precision::kFloat16
                              ? takes_halves != nullptr && takes_halves(request)
                              : contains(dtypes, request.inputs[0].dtype);
    return has_type && (suits == nullptr || suits(request, input));
  }
};

struct FusedPixels;
struct FusionRequest;
using PixelGroups = std::vector<std::shared_ptr<const FusedPixels>>;
using PixelFuser = Result<PixelGroups> (*)(const FusionRequest& request);

/// A registry is filled by explicit calls, so that the linker keeps only the kernels that an app
/// asks for.
class KernelRegistry {
 public:
  void add(const KernelCandidate& candidate);
  /// Highest rank first.
  std::span<const KernelCandidate> candidates() const { return candidates_; }

  /// Makes a kernel of the first candidate that takes the request. The kernel is never null.
  KernelResult create(const KernelRequest& request) const;

  /// It is null unless the build has that family.
  PixelFuser pixel_fuser = nullptr;

 private:
  std::vector<KernelCandidate> candidates_;
};

/// The error for a request that no candidate takes.
Status no_kernel_for(const KernelRequest& request);

}  // namespace lutra
