// Moves one round's inputs into their slots, and its outputs out of theirs: by the CPU, or by the
// GPU where a picture is resident.
#pragma once

#include "backends/vulkan/bindings.h"
#include "backends/vulkan/frame_copier.h"
#include "lutra/backend.h"
#include "runtime/core/image.h"

namespace lutra::vulkan {

class Transfers {
 public:
  Transfers(std::shared_ptr<const Gpu> gpu, const Workspace& workspace, const Method& method);

  /// Finds where each of the call's tensors and pictures is. The call must last for the run.
  Status start_run(const DelegateCall& call);
  bool has_resident_frame() const { return resident_count_ > 0; }
  /// Whether the host has nothing to read back, and a fence will tell the app of every output.
  bool may_queue() const { return may_queue_; }
  bool needs_host(const Round& round) const;

  /// Gives false if the shaders cannot hold the inputs.
  bool upload(const Round& round) const;
  void download(const Round& round) const;
  // These two begin the copier's commands, and leave them open.
  Status fetch(const Round& round, FrameCopier& copier) const;
  Status deliver(const Round& round, FrameCopier& copier) const;

 private:
  struct Port {
    MutableTensor tensor;
    /// For a picture. It has planes unless it is resident.
    Image image{};
    const DeviceFrame* resident = nullptr;
  };

  /// Gives the buffer's own object, if the GPU can use it in place.
  Result<const Resident*> locate(Port& port, const Image& image, bool writes);
  const SharedSlot& slot_of(const Round& round, const Transfer& transfer) const {
    return workspace_.plan.lists[round.list].slots[transfer.slot];
  }
  /// The picture that a transfer's slot holds.
  Image picture_of(const Transfer& transfer) const {
    return crop_picture(ports_[transfer.value].image, transfer.box.window());
  }
  /// The part of that which is drawn, unless none is.
  std::optional<Image> drawn_part(const Transfer& transfer) const;

  std::shared_ptr<const Gpu> gpu_;
  const Workspace& workspace_;
  const Method& method_;
  /// The entries are by ValueId, and only those of inputs and outputs are used.
  std::vector<Port> ports_;
  size_t resident_count_ = 0;
  bool may_queue_ = false;
};

}  // namespace lutra::vulkan
