// The GPU's work between two copies to and from the host, as plain data: dispatches, and the memory
// that they use.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "backends/vulkan/box.h"
#include "backends/vulkan/shaders.h"
#include "backends/vulkan/shaders/interface.h"
#include "backends/vulkan/storage.h"
#include "backends/vulkan/traits.h"
#include "runtime/plan/arena.h"
#include "runtime/program/graph.h"
#include "runtime/program/sha256.h"

namespace lutra::vulkan {

/// Something that a shader can bind.
struct Place {
  enum class Home : uint8_t { kNowhere, kArena, kShared, kWeights, kStored };

  Home home = Home::kNowhere;
  /// An index into the DispatchList's `temporaries`, `slots` or `constants`, or a key of its
  /// `stored`, according to the home.
  size_t index = 0;
  /// Unless `count` is zero, only so many elements are bound, from `first` on.
  int64_t first = 0;
  int64_t count = 0;

  bool exists() const { return home != Home::kNowhere; }
  friend auto operator<=>(const Place&, const Place&) = default;
};

struct Dispatch {
  /// The buffers' formats are left out, since a later dispatch may still widen the result.
  Variant variant;
  /// The storage buffers, of which the first is the result, and then the texel buffers.
  std::array<Place, kStorageBindings + kTexelBindings> bindings{};
  /// A constant that is a texture.
  Place cube{};
  Head head{};
  std::array<std::byte, kPushBytes - sizeof(Head)> parameters{};
  /// An estimate for one thread, in multiply-adds.
  int64_t thread_work = 0;

  int64_t threads() const { return head.end_thread.value; }
};

/// Memory in the arena, and the first and last dispatches that use it.
struct Temporary {
  Storage storage;
  size_t first = 0;
  size_t last = 0;
  size_t offset = 0;
};

/// Memory that the host reads or writes: an input, an output or a table.
struct SharedSlot {
  Storage storage;
  /// The words of a table. Other slots have none.
  std::vector<int32_t> contents{};
  size_t offset = 0;
};

/// A constant is uploaded once, and then serves every shape.
struct Constant {
  /// The data that a constant is made from, and which of that data's forms it is.
  using Key = std::pair<const void*, int>;

  Key key;
  Storage storage;
  /// Writes into bytes that are all zero.
  std::function<void(std::byte*)> fill;
  /// Unless zero, the constant is a 3D texture of halves, with this many texels a side.
  int64_t cube_side = 0;
};

/// A part of one of the region's inputs or outputs, which a slot holds densely.
struct Transfer {
  ValueId value;
  size_t slot;
  Box box;
  /// The part of the box that is drawn, if the value is a frame.
  Window drawn{};
};

/// What all the lists of a run know of its values. Each vector is by ValueId.
struct ValueTable {
  Operands values;
  std::vector<bool> in_halves;
  /// The region's inputs and outputs cross to the host.
  std::vector<bool> crosses;
  std::vector<bool> is_constant;
  /// The values that stay on the GPU from one list to another.
  std::map<ValueId, Storage> stored{};

  /// How the GPU holds a part of a value.
  Storage storage_of(ValueId value, const Shape& part) const;
};

struct DispatchList {
  /// The table must last as long as places are asked for.
  explicit DispatchList(const ValueTable& table);

  // These two give the place of a whole value, to read or to write.
  Place place_of(ValueId value);
  Place result_of(ValueId value);
  /// Gives `value` the memory of `same`, unless it must have its own.
  bool try_alias(ValueId value, ValueId same);
  // These two give a slot for a part of a value that crosses.
  Place upload(ValueId value, const Box& box);
  Place download(ValueId value, const Box& box, const Window& drawn);
  Place temporary(Storage storage);
  Place share(SharedSlot slot);
  Place keep(Constant constant);
  /// Gives a new flag. kInvalidArgument blames the inputs, and any other code sends the run to the
  /// CPU.
  int add_flag(Status meaning);
  /// A result that does not come in whole, aligned quads is widened to floats.
  void add(const Dispatch& dispatch, bool is_aligned);
  /// Lays out the memory, and checks it against the GPU's limits.
  Status finish(const GpuTraits& gpu);

  Storage storage_of(Place place) const;
  Variant variant_of(const Dispatch& dispatch) const;
  /// Lists with the same digest can share their commands.
  Digest digest() const;

  std::vector<Dispatch> dispatches;
  std::vector<Temporary> temporaries;
  std::vector<SharedSlot> slots;
  std::vector<Constant> constants;
  std::map<ValueId, Storage> stored;
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
  /// What each flag means, once a shader raises it.
  std::vector<Status> flags;
  /// The number of each step of a profile, and the number of dispatches up to its end.
  std::vector<std::pair<size_t, size_t>> steps;
  // `finish` sets these sizes.
  size_t arena_bytes = 0;
  size_t slot_bytes = 0;

 private:
  Status check_limits(const GpuTraits& gpu) const;

  const ValueTable* table_;
  std::map<ValueId, Place> places_;
};

/// Collects numbers, and gives their digest.
class Digester {
 public:
  template <class... Numbers>
  void add(const Numbers&... numbers) {
    (std::ranges::copy(std::as_bytes(std::span(&numbers, 1)), std::back_inserter(bytes_)), ...);
  }
  Digest digest() const { return sha256(bytes_); }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace lutra::vulkan
