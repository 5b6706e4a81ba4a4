// What the lowering of one operator is given, and the dispatches that several of them use.
#pragma once

#include <initializer_list>

#include "backends/vulkan/dispatch_list.h"
#include "backends/vulkan/traits.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pool.h"

namespace lutra::vulkan {

inline int64_t quads_in(int64_t floats) { return ceil_div(floats, 4); }

/// The buffer for a shader's result, and the residual and activation fused into its store.
struct ShaderTarget {
  Place place;
  Place residual{};
  Place slopes{};
  std::optional<UnaryFunction> activation{};
};

struct Strided {
  Place place;
  Layout layout;
};

/// The value of a specialization constant.
struct Setting {
  Setting(auto number) : value(static_cast<int32_t>(number)) {}
  int32_t value;
};

/// A load of one quad, counted in multiply-adds.
inline constexpr int64_t kLoadWork = 32;

/// The description of a dispatch. Each list leaves out what the target gives.
struct Launch {
  Shader shader;
  int64_t threads;
  ShaderTarget target;
  /// Whether the result comes in whole, aligned quads.
  bool is_aligned = false;
  /// A third takes the residual's binding.
  std::initializer_list<Place> buffers{};
  std::vector<Setting> settings{};
  /// What one thread does beyond a few loads and stores, in multiply-adds.
  int64_t thread_work = 0;
  std::initializer_list<Place> texels{};
  int flag = 0;
  Place cube{};
};

/// The part of a node that is being computed, which is usually all of it.
struct Tile {
  // The inputs and the result's shape are those of the whole node.
  Operands inputs;
  Shape shape;
  /// The part of the first input that is at hand, and the part of the result that is wanted.
  Box source;
  Box result;
  /// The parts of the inputs that are cut. The others have no place here.
  std::vector<Place> places{};
  Place residual{};
  /// A norm's records for its whole input, if other dispatches have found them.
  Place statistics{};

  static Tile whole(Operands inputs, const Shape& shape) {
    return {inputs, shape, Box::whole(inputs[0].shape), Box::whole(shape)};
  }
  /// The filter's geometry within the tile.
  SlidingGeometry cut(const SlidingGeometry& whole) const;
};

struct ShaderContext {
  DispatchList& list;
  const GpuTraits& gpu;
  const Tuning& tuning;
  const Node& node;
  // The inputs and the result's shape are those of the tile.
  Operands inputs;
  const Shape& shape;
  const Tile& tile;
  /// The target of the node's last dispatch.
  ShaderTarget target;
  /// Whether the node may compute in half precision.
  bool is_half;
  /// The verdict of the rule's `judge_constants`.
  bool has_apt_constants;
  bool allows_winograd;
  /// Whether the result has the same shape in every run.
  bool has_fixed_sizes;

  /// The place of an input, which is kNowhere if the node leaves it out.
  Place input(size_t position = 0) const;
  /// An input, with the dense layout that it has.
  Strided whole(size_t position = 0) const {
    return {input(position), Layout::dense(inputs[position].shape)};
  }
  /// Every input, broadcast to the result's shape.
  std::vector<Strided> spread_inputs() const;
  /// Whether the texture unit is the better way to read it, and can reach all of it.
  bool reads_as_texels(Place place) const {
    return tuning.prefers_texels && list.storage_of(place).texels() <= gpu.max_texels;
  }
  ShaderTarget temporary(const Shape& floats) const {
    return {list.temporary({floats.element_count()})};
  }

  template <class Parameters>
  void launch(const Launch& what, const Parameters& parameters) const {
    static_assert(sizeof(Head) + sizeof(Parameters) <= kPushBytes);
    launch_with_bytes(what, std::as_bytes(std::span(&parameters, 1)));
  }
  void launch_with_bytes(const Launch& what, std::span<const std::byte> parameters) const;
};

/// Fails where one thread would loop so long that a driver might cut it short.
Status check_loop(int64_t turns);

struct ShaderRule {
  const OpDef* op;
  Status (*lower)(const ShaderContext& at);
  /// The check is null if the rule takes every node of floats.
  Status (*check)(const Op& op, Operands inputs) = nullptr;
  /// The types of its inputs and outputs.
  DTypeSet types = kFloat32Only;
  /// Whether the rule's last dispatch can take a residual and an activation.
  bool fuses = false;
  /// False where the inputs are positions or long sums, which halves would spoil.
  bool halves = true;
  /// Whether the rule packs its constants itself, so that their integers may have any size.
  bool packs_constants = false;
  /// Whether the constants suit a faster way to compute. It may read them all, and is asked once.
  bool (*judge_constants)(const Op& op, Operands inputs, const GpuTraits& gpu) = nullptr;
  // For an operator that sums up a picture: one function finds a tile's share, and the other merges
  // those of all the tiles, which lie one after another.
  Status (*accumulate)(const ShaderContext& at) = nullptr;
  void (*merge)(const ShaderContext& at, Place shares, int64_t tiles) = nullptr;
};

// The rules, by family.
std::span<const ShaderRule> dynamic_rules();
std::span<const ShaderRule> indexing_rules();
std::span<const ShaderRule> integer_rules();
std::span<const ShaderRule> layer_rules();
std::span<const ShaderRule> logic_rules();
std::span<const ShaderRule> movement_rules();
std::span<const ShaderRule> photo_rules();
std::span<const ShaderRule> product_rules();
std::span<const ShaderRule> resampling_rules();
std::span<const ShaderRule> statistics_rules();
/// The rule for an operator with a scalar function, or for one that keeps its bytes.
std::optional<ShaderRule> elementwise_rule(const OpDef& op);

/// Puts `a`, or `function(a, b)`, at `layout` in the target. All three have one shape.
Status map(const ShaderContext& at, const ShaderTarget& target, const Layout& layout,
           const Strided& a, std::optional<BinaryKind> function = {}, const Strided& b = {});

/// Runs a shader of broadcast.glsl into the node's target. `settings` start with the operation. A
/// `table` is bound after the inputs.
Status broadcast(const ShaderContext& at, Shader shader, std::span<const Strided> inputs,
                 std::initializer_list<Setting> settings, int flag = 0, Place table = {});

Status lower_integer_arithmetic(const ShaderContext& at, BinaryKind function);

/// Pools the node's first input, whose whole geometry is given. With no `average`, it takes the
/// largest.
Status launch_pool(const ShaderContext& at, const ShaderTarget& target,
                   const SlidingGeometry& geometry, const ops::AvgPool2d* average);

/// Reduces one of the node's inputs along some consecutive axes.
Place reduce_along(const ShaderContext& at, ReduceKind kind, Range axes, size_t position = 0);

/// Makes the node's result the sums along one axis of a dense tensor.
void add_along(const ShaderContext& at, Place source, const Shape& shape, int64_t axis);

/// Attends with queries and keys that stand in for the node's own.
Status attend(const ShaderContext& at, const ops::Attention& attention, Place queries, Place keys);

/// Layouts of one shape, with the innermost axis first, and merged wherever all allow it.
struct Loops {
  int count = 0;
  std::array<int64_t, kMaxAxes> sizes{};
  std::array<Strides, 4> strides{};

  static Result<Loops> of(std::span<const Layout> layouts, bool keeps_last_axis = false);

  /// The quads along the innermost loop, times the turns of the others.
  int64_t quads() const;
};

}  // namespace lutra::vulkan
