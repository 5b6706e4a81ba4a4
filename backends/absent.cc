// Stands in for each backend that this build lacks.
#include "lutra/accelerators.h"
#include "lutra/backend.h"
#include "lutra/hardware_buffer.h"
#include "runtime/core/error.h"

namespace lutra {

namespace {

class AbsentBackend final : public Backend {
 public:
  explicit AbsentBackend(const char* name) : name_(name) {}

  std::string_view name() const override { return name_; }
  Status supports(const GraphNode& /*node*/, std::span<const Tensor> /*values*/) const override {
    return absence();
  }
  Status start() override { return absence(); }
  Result<std::unique_ptr<Delegate>> compile(const Subgraph& /*subgraph*/) override {
    return absence();
  }

 private:
  Status absence() const { return unsupported("this build has no ", name_, " backend"); }

  std::string_view name_;
};

[[maybe_unused]] std::shared_ptr<Backend> absent_backend(const char* name) {
  return or_null([&] { return std::make_shared<AbsentBackend>(name); });
}

}  // namespace

#ifndef LUTRA_HAS_XNNPACK
std::shared_ptr<Backend> xnnpack_backend() { return absent_backend("xnnpack"); }
#endif

#ifndef LUTRA_HAS_VULKAN
std::shared_ptr<Backend> vulkan_backend(const VulkanOptions& /*options*/) {
  return absent_backend("vulkan");
}

Result<std::unique_ptr<HardwareBuffer>> HardwareBuffer::wrap(AHardwareBuffer* /*buffer*/) {
  return no_throw([] { return unsupported("this build has no vulkan backend"); });
}
#endif

#ifndef LUTRA_HAS_COREML
std::shared_ptr<Backend> coreml_backend(const CoreMlOptions& /*options*/) {
  return absent_backend("coreml");
}
#endif

#ifndef LUTRA_HAS_ARM
std::shared_ptr<Backend> arm_backend(const ArmOptions& /*options*/) {
  return absent_backend("arm");
}
#endif

}  // namespace lutra
