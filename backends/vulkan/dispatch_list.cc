#include "backends/vulkan/dispatch_list.h"

#include "backends/vulkan/frames.h"

namespace lutra::vulkan {

Storage ValueTable::storage_of(ValueId value, const Shape& part) const {
  const DType dtype = values[value].dtype;
  if (dtype == DType::kImage) return {frame_words(part)};
  Storage storage = Storage::of({dtype, part});
  if (in_halves[value] && dtype == DType::kFloat32 && !crosses[value]) storage.format = kHalves;
  return storage;
}

DispatchList::DispatchList(const ValueTable& table) : flags(3), table_(&table) {
  flags[kHalvesOverflowed] = unsupported("half precision overflowed");
  flags[kWinogradMetNan] = unsupported("Winograd's method met NaN or infinity");
  flags[kIntegerTooLarge] = unsupported("an integer is too large for its shaders");
}

Place DispatchList::place_of(ValueId value) {
  Place& place = places_[value];
  if (place.exists()) return place;
  if (const auto found = table_->stored.find(value); found != table_->stored.end()) {
    stored.insert(*found);
    return place = {Place::Home::kStored, value};
  }
  const Operand& operand = table_->values[value];
  if (table_->crosses[value]) return place = upload(value, Box::whole(operand.shape));
  const Storage storage = table_->storage_of(value, operand.shape);
  if (!table_->is_constant[value]) return place = temporary(storage);
  return place = keep({{operand.data, -1 - static_cast<int>(value)},
                       storage,
                       [operand](std::byte* target) { vulkan::upload(operand, target); }});
}

Place DispatchList::result_of(ValueId value) {
  if (table_->stored.contains(value) || !table_->crosses[value] || places_.contains(value)) {
    return place_of(value);
  }
  const Box box = Box::whole(table_->values[value].shape);
  const bool is_frame = table_->values[value].dtype == DType::kImage;
  return places_[value] = download(value, box, is_frame ? box.window() : Window{});
}

bool DispatchList::try_alias(ValueId value, ValueId same) {
  if (table_->crosses[value] || table_->stored.contains(value)) return false;
  places_[value] = place_of(same);
  return true;
}

Place DispatchList::upload(ValueId value, const Box& box) {
  uploads.push_back({value, slots.size(), box});
  return share({table_->storage_of(value, box.shape)});
}

Place DispatchList::download(ValueId value, const Box& box, const Window& drawn) {
  downloads.push_back({value, slots.size(), box, drawn});
  return share({table_->storage_of(value, box.shape)});
}

Place DispatchList::temporary(Storage storage) {
  temporaries.push_back({storage, dispatches.size(), dispatches.size()});
  return {Place::Home::kArena, temporaries.size() - 1};
}

Place DispatchList::share(SharedSlot slot) {
  slots.push_back(std::move(slot));
  return {Place::Home::kShared, slots.size() - 1};
}

Place DispatchList::keep(Constant constant) {
  constants.push_back(std::move(constant));
  return {Place::Home::kWeights, constants.size() - 1};
}

int DispatchList::add_flag(Status meaning) {
  flags.push_back(std::move(meaning));
  return static_cast<int>(flags.size()) - 1;
}

void DispatchList::add(const Dispatch& dispatch, bool is_aligned) {
  if (dispatch.threads() == 0) return;
  if (const Place result = dispatch.bindings[0]; !is_aligned) {
    if (result.home == Place::Home::kArena) temporaries[result.index].storage.format = kFloats;
    if (result.home == Place::Home::kShared) slots[result.index].storage.format = kFloats;
  }
  for (const Place& place : dispatch.bindings) {
    if (place.home == Place::Home::kArena) temporaries[place.index].last = dispatches.size();
  }
  dispatches.push_back(dispatch);
}

Status DispatchList::finish(const GpuTraits& gpu) {
  LUTRA_TRY(check_limits(gpu));
  std::vector<Block> blocks;
  blocks.reserve(temporaries.size());
  for (const Temporary& each : temporaries) {
    blocks.push_back({each.storage.bytes(), each.first, each.last});
  }
  arena_bytes = place_blocks(blocks).arena_bytes;
  for (size_t at = 0; at < blocks.size(); ++at) temporaries[at].offset = blocks[at].offset;
  for (SharedSlot& slot : slots) {
    slot.offset = slot_bytes;
    slot_bytes = saturated_size(uint64_t{slot_bytes} + slot.storage.bytes());
  }
  return {};
}

Status DispatchList::check_limits(const GpuTraits& gpu) const {
  if (flags.size() > gpu.max_texels) return unsupported("it has too many checks");
  for (const Dispatch& dispatch : dispatches) {
    for (uint32_t binding = 0; binding < dispatch.bindings.size(); ++binding) {
      const Storage storage = storage_of(dispatch.bindings[binding]);
      if (storage.bytes() > gpu.max_buffer_bytes) {
        return unsupported("a tensor takes ", storage.bytes(),
                           " bytes, and this GPU's buffers end at ", gpu.max_buffer_bytes);
      }
      if (binding >= kStorageBindings && storage.texels() > gpu.max_texels) {
        return unsupported("a bias or a mask has ", storage.elements,
                           " elements, and this GPU takes ", 4 * gpu.max_texels);
      }
    }
  }
  return {};
}

Storage DispatchList::storage_of(Place place) const {
  Storage storage;
  switch (place.home) {
    case Place::Home::kArena:
      storage = temporaries[place.index].storage;
      break;
    case Place::Home::kShared:
      storage = slots[place.index].storage;
      break;
    case Place::Home::kWeights:
      storage = constants[place.index].storage;
      break;
    case Place::Home::kStored:
      storage = stored.find(static_cast<ValueId>(place.index))->second;
      break;
    case Place::Home::kNowhere:
      break;
  }
  if (place.count > 0) storage.elements = place.count;
  return storage;
}

Variant DispatchList::variant_of(const Dispatch& dispatch) const {
  Variant variant = dispatch.variant;
  for (uint32_t binding = 0; binding < kStorageBindings; ++binding) {
    variant.constants[kFirstFormat + binding] = storage_of(dispatch.bindings[binding]).format;
  }
  return variant;
}

Digest DispatchList::digest() const {
  Digester all;
  all.add(dispatches.size(), temporaries.size(), slots.size(), constants.size(), steps.size());
  for (const Dispatch& each : dispatches) {
    all.add(each.variant.shader, each.variant.constants, each.head, each.parameters);
    for (const Place& at : each.bindings) all.add(at.home, at.index, at.first, at.count);
  }
  for (const Temporary& each : temporaries) all.add(each.storage.elements, each.storage.format);
  for (const SharedSlot& each : slots) {
    all.add(each.storage.elements, each.storage.format, each.contents.size());
    for (const int32_t word : each.contents) all.add(word);
  }
  for (const Constant& each : constants) all.add(each.key.first, each.key.second);
  for (const auto& [step, end] : steps) all.add(step, end);
  return all.digest();
}

}  // namespace lutra::vulkan
