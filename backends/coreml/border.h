// Carries one value between Lutra's memory and a Core ML array, in the form that its port asks for.
#pragma once

#include "backends/coreml/framework.h"
#include "runtime/core/buffer.h"

namespace lutra::coreml {

class Border {
 public:
  /// The port must outlive it.
  static Result<Border> make(const Port& port, const Operand& value, Framework& framework);

  /// Points to this run's elements, and gives the array for Core ML. The array lies over those
  /// elements, unless they need converting. The error is kBusy for a picture that Core ML cannot
  /// take.
  Result<Feature> bind(const void* data);

  // These two give false if a number lies beyond the integer type that should hold it.
  Result<bool> send();
  Result<bool> receive(const TensorView& result);

 private:
  bool is_shared() const { return !surface_ && staging_.size() == 0; }

  /// Lutra's elements, under the feature's shape.
  TensorView value_;
  Feature feature_;
  bool is_picture_ = false;
  std::unique_ptr<Surface> surface_;
  Buffer staging_;
};

}  // namespace lutra::coreml
