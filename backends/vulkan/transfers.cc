#include "backends/vulkan/transfers.h"

#include <cstring>

#include "backends/vulkan/frames.h"
#include "runtime/core/buffer_access.h"

namespace lutra::vulkan {

Transfers::Transfers(std::shared_ptr<const Gpu> gpu, const Workspace& workspace,
                     const Method& method)
    : gpu_(std::move(gpu)), workspace_(workspace), method_(method), ports_(method.values.size()) {}

Result<const Resident*> Transfers::locate(Port& port, const Image& image, bool writes) {
  port.image = image;
  if (auto* owner = static_cast<Resident*>(BufferAccess::native(image, Resident::kKind))) {
    LUTRA_ASSIGN(port.resident, owner->use_on(gpu_, writes));
    resident_count_ += port.resident != nullptr ? 1 : 0;
    if (port.resident != nullptr) return owner;
  }
  LUTRA_ASSIGN(port.image, BufferAccess::map(image));
  return nullptr;
}

Status Transfers::start_run(const DelegateCall& call) {
  resident_count_ = 0;
  may_queue_ = !call.outputs.empty();
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    const auto& [dtype, shape, data] = call.inputs[index];
    Port& port = ports_[method_.inputs[index].value] = {{dtype, shape, const_cast<void*>(data)}};
    if (dtype != DType::kImage) continue;
    LUTRA_TRY(locate(port, *static_cast<const Image*>(data), false).error());
  }
  for (size_t index = 0; index < call.outputs.size(); ++index) {
    const MutableTensor& output = call.outputs[index];
    Port& port = ports_[method_.outputs[index].value] = {output};
    const Resident* owner = nullptr;
    if (output.dtype == DType::kImage) {
      LUTRA_ASSIGN(owner, locate(port, *static_cast<const MutableImage*>(output.data), true));
    }
    may_queue_ = may_queue_ && owner != nullptr && owner->has_fence();
  }
  return {};
}

bool Transfers::needs_host(const Round& round) const {
  return std::ranges::any_of(
      round.uploads, [&](const Transfer& each) { return ports_[each.value].resident == nullptr; });
}

std::optional<Image> Transfers::drawn_part(const Transfer& transfer) const {
  const Image& frame = ports_[transfer.value].image;
  const Window window = whole_samples(frame, transfer.drawn);
  if (window.rows.empty() || window.cols.empty()) return std::nullopt;
  return crop_picture(frame, window);
}

bool Transfers::upload(const Round& round) const {
  const auto describe = [&](const Transfer& transfer) {
    const FrameHeader header = header_of(picture_of(transfer));
    std::memcpy(workspace_.data_of(slot_of(round, transfer)), &header, sizeof header);
  };
  bool fits = true;
  for (const Transfer& each : round.uploads) {
    const Port& port = ports_[each.value];
    const auto& [dtype, shape, data] = port.tensor;
    std::byte* slot = workspace_.data_of(slot_of(round, each));
    if (dtype != DType::kImage) {
      fits = vulkan::upload({dtype, shape, data}, each.box, slot) && fits;
    } else if (port.resident == nullptr) {
      describe(each);
      upload_frame(picture_of(each), slot);
    }
  }
  for (const Transfer& each : round.downloads) {
    const Port& port = ports_[each.value];
    if (port.tensor.dtype == DType::kImage && port.resident == nullptr) describe(each);
  }
  return fits;
}

void Transfers::download(const Round& round) const {
  for (const Transfer& each : round.downloads) {
    const Port& port = ports_[each.value];
    const SharedSlot& slot = slot_of(round, each);
    if (port.tensor.dtype != DType::kImage) {
      vulkan::download(workspace_.data_of(slot), slot.storage.format, port.tensor, each.box);
    } else if (const std::optional part = drawn_part(each); part && port.resident == nullptr) {
      download_frame(workspace_.data_of(slot), picture_of(each), *part);
    }
  }
}

Status Transfers::fetch(const Round& round, FrameCopier& copier) const {
  LUTRA_TRY(copier.begin(*gpu_, round.uploads.size()));
  for (const std::vector<Transfer>* transfers : {&round.uploads, &round.downloads}) {
    for (const Transfer& each : *transfers) {
      if (ports_[each.value].resident == nullptr) continue;
      copier.describe(picture_of(each), workspace_.range_of(slot_of(round, each)));
    }
  }
  for (const Transfer& each : round.uploads) {
    const DeviceFrame* frame = ports_[each.value].resident;
    if (frame == nullptr) continue;
    LUTRA_TRY(copier.fetch(*frame, picture_of(each), workspace_.range_of(slot_of(round, each))));
  }
  return {};
}

Status Transfers::deliver(const Round& round, FrameCopier& copier) const {
  LUTRA_TRY(copier.begin(*gpu_, round.downloads.size()));
  for (const Transfer& each : round.downloads) {
    const DeviceFrame* frame = ports_[each.value].resident;
    const std::optional part = frame != nullptr ? drawn_part(each) : std::nullopt;
    if (!part) continue;
    LUTRA_TRY(
        copier.deliver(*frame, picture_of(each), *part, workspace_.range_of(slot_of(round, each))));
  }
  return {};
}

}  // namespace lutra::vulkan
