// What lowering knows of a method.
#pragma once

#include <map>

#include "backends/coreml/offline/mil.h"
#include "backends/coreml/payload.h"
#include "runtime/program/graph.h"

namespace lutra::mil {

/// A method whose compressed weights are expanded, as an executor sees it.
struct Source {
  Operands values;
  /// The same values, with data only for the constants that the file stores.
  Operands stored;
  /// The node that expanded each compressed weight.
  std::map<ValueId, const Node*> expanders;
  /// By value: whether it is an image [N, H, W, C].
  std::vector<bool> is_image;
  /// By value: whether the node that makes it computes in half precision.
  std::vector<bool> in_halves;
  coreml::DeploymentTarget target;
  bool takes_pixel_buffers = false;
  /// The type that float32 values are computed in, by the node that is being lowered.
  Type real = Type::kFloat32;

  void set_half(bool is_half) { real = is_half ? Type::kFloat16 : Type::kFloat32; }
  bool is_half() const { return real == Type::kFloat16; }
  /// The type that a value is computed in. Bytes and booleans are whole floats, which are exact
  /// even in halves, and which every operation and every processor takes.
  Type type_for(DType dtype) const;
};

/// Images are what convolutions and their like read and write, and all that meets those
/// elementwise.
std::vector<bool> find_images(const Method& method);

/// By value, as `Source::in_halves`. A precision plan decides for the float nodes. It does not
/// judge quantized ones or those without floats, so these follow `allows_low_precision`.
std::vector<bool> choose_halves(const Method& method, bool allows_low_precision);

}  // namespace lutra::mil
