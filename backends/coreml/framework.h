// The backend's interface to Apple's frameworks. apple.mm has the real one, and tests a fake.
#pragma once

#include <functional>
#include <memory>

#include "backends/coreml/payload.h"
#include "lutra/accelerators.h"
#include "runtime/core/tensor_view.h"

namespace lutra::coreml {

/// An array of halves, in memory that the Neural Engine and the GPU use without a copy.
class Surface {
 public:
  virtual ~Surface() = default;

  /// The CPU may use the elements until `unlock`, and Core ML may not. Rows may have gaps.
  virtual Result<TensorView> lock() = 0;
  virtual void unlock() = 0;
};

/// The `ImageBuffer::native` of this kind is a CVPixelBuffer.
inline constexpr std::string_view kPixelBufferKind = "CVPixelBuffer";

/// An array under the model's name for it. The view's offset is zero.
struct Feature {
  std::string_view name;
  TensorView view;
  /// Unless null, the elements lie here, and the view has no buffer.
  Surface* surface = nullptr;
  /// Unless null, the feature is a picture in this CVPixelBuffer, and the view is empty.
  void* pixel_buffer = nullptr;
};

class CompiledModel {
 public:
  /// Is given each result and its position, while its memory can be read.
  using Receiver = std::function<Status(size_t output, const TensorView& result)>;

  virtual ~CompiledModel() = default;

  /// Core ML may write a result to that output's memory, or elsewhere with any strides. A picture
  /// always ends in its pixel buffer, and is not received. The error
  /// is kBusy if Core ML refuses the work, as it does the GPU's for an app in the background.
  virtual Status predict(std::span<const Feature> inputs, std::span<const Feature> outputs,
                         const Receiver& receive) = 0;
};

class Framework {
 public:
  virtual ~Framework() = default;

  /// A text that changes with every update of the system.
  virtual std::string system_version() const = 0;
  virtual DeploymentTarget newest_target() const = 0;
  /// The app's own folder for caches.
  virtual std::string cache_folder() const = 0;
  /// How many times the app has come to the foreground.
  virtual uint64_t activations() const { return 0; }
  /// Gives null if the system has no such memory for this shape.
  virtual std::unique_ptr<Surface> make_surface(const Shape& /*shape*/) { return nullptr; }

  /// Compiles an .mlpackage into an .mlmodelc, which must not exist yet.
  virtual Status compile(const std::string& package, const std::string& compiled) = 0;
  /// The error is kBusy if Core ML refuses the model, which it may do only in the background.
  virtual Result<std::unique_ptr<CompiledModel>> load(const std::string& compiled,
                                                      const Settings& settings) = 0;
};

std::shared_ptr<Backend> make_backend(std::shared_ptr<Framework> framework,
                                      const CoreMlOptions& options);

}  // namespace lutra::coreml
