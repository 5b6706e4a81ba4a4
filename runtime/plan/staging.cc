#include "runtime/plan/staging.h"

#include <ranges>

#include "runtime/ops/control.h"
#include "runtime/ops/image.h"
#include "runtime/program/limits.h"

namespace lutra {

namespace {

constexpr size_t kMethod = 0;

/// A *level* counts the stages of one scope, without those of its blocks.
class Stager {
 public:
  explicit Stager(const Method& method)
      : method_(method),
        result_{std::vector<Staging::Scope>(1), std::vector<size_t>(method.values.size()), {}},
        levels_(method.values.size()),
        readable_at_(method.values.size()) {}

  Result<Staging> run() && {
    if constexpr (kHasBlocks) LUTRA_TRY(find_scopes());
    extents_.resize(result_.scopes.size());
    // A block's input may come after a reader of the block's result, which then has to move.
    for (has_moved_ = true; std::exchange(has_moved_, false);) {
      for (const Node& node : method_.nodes) place(node);
      size_t count = 0;
      for (const Extent& extent : extents_) count += extent.last_level + 1;
      LUTRA_TRY(check_limit("steps at which sizes depend on data", count - 1, kMaxStages));
    }
    number_stages(kMethod, 0);
    result_.stage_of = std::move(levels_);
    for (ValueId value = 0; value < method_.values.size(); ++value) {
      size_t& stage = result_.stage_of[value];
      stage = extents_[result_.scope_of[value]].stages[stage];
    }
    if (kFusesPixels && extents_.size() == 1 && extents_[kMethod].last_level > 0) delay_pictures();
    return std::move(result_);
  }

 private:
  struct Extent {
    /// The level of the parent after which a block runs.
    size_t after = 0;
    size_t last_level = 0;
    /// By level.
    std::vector<size_t> stages;
  };

  size_t parent_of(size_t scope) const { return result_.scopes[scope].parent; }

  /// A parent comes before its blocks.
  bool encloses(size_t outer, size_t inner) const {
    while (inner > outer) inner = parent_of(inner);
    return inner == outer;
  }

  Status find_scopes() {
    for (const Node& node : method_.nodes) {
      const Result<size_t> scope = scope_for(node);
      if (!scope) return in_context(node.label(), scope.error());
      for (const ValueId output : node.outputs) result_.scope_of[output] = *scope;
    }
    for (const auto& [name, value] : method_.outputs) {
      if (result_.scope_of[value] != kMethod) return invalid("output '", name, "' lies in a block");
    }
    return {};
  }

  Result<size_t> scope_for(const Node& node) {
    const auto scope_of = [&](size_t position) { return result_.scope_of[node.inputs[position]]; };
    const Status stray = invalid("its blocks do not nest");
    if (is_any<ops::Leave>(node.op)) {
      const size_t outer = parent_of(scope_of(1));
      const bool nests = scope_of(1) != kMethod && encloses(scope_of(0), scope_of(1)) &&
                         (encloses(scope_of(2), outer) || parent_of(scope_of(2)) == outer);
      return nests ? Result<size_t>(outer) : stray;
    }
    size_t scope = kMethod;
    for (const ValueId input : node.inputs) scope = std::max(scope, result_.scope_of[input]);
    for (const ValueId input : node.inputs) {
      if (!encloses(result_.scope_of[input], scope)) return stray;
    }
    if (is_any<ops::Carry>(node.op) && scope_of(0) == scope) return stray;
    if (is_any<ops::Repeat>(node.op) &&
        (scope == kMethod || std::exchange(result_.scopes[scope].repeat, &node) != nullptr)) {
      return stray;
    }
    if (!is_any<ops::Block>(node.op)) return scope;
    LUTRA_TRY(check_limit("branches and loops", result_.scopes.size(), kMaxStages));
    result_.scopes.push_back({scope, &node});
    return result_.scopes.size() - 1;
  }

  /// Holds a block back until a level of `outer` has run, which encloses it.
  void delay(size_t block, size_t outer, size_t level) {
    while (parent_of(block) != outer) block = parent_of(block);
    has_moved_ |= level > extents_[block].after;
    extents_[block].after = std::max(extents_[block].after, level);
    extend(outer, extents_[block].after + 1);
  }

  void extend(size_t scope, size_t level) {
    extents_[scope].last_level = std::max(extents_[scope].last_level, level);
  }

  void place(const Node& node) {
    const size_t scope = result_.scope_of[node.outputs[0]];
    size_t level = 0;
    for (const ValueId input : node.inputs) {
      const size_t source = result_.scope_of[input];
      if (!kHasBlocks || source == scope) {
        level = std::max(level, readable_at_[input]);
      } else if (source < scope) {
        delay(scope, source, levels_[input]);
      } else {
        level = std::max(level, extents_[source].after + 1);
      }
    }
    // A carried value is copied in a stage of its own, as the next stage overwrites its source.
    const bool waits =
        is_any<ops::Carry>(node.op) || (node.op.def().counts && !is_any<ops::Block>(node.op));
    for (const ValueId output : node.outputs) {
      levels_[output] = level;
      readable_at_[output] = waits ? level + 1 : level;
    }
    extend(scope, is_any<ops::Carry>(node.op) ? 1 : level);
  }

  /// Gives the stage that follows the scope.
  // NOLINTNEXTLINE(misc-no-recursion): blocks nest at most kMaxStages / 2 deep.
  size_t number_stages(size_t scope, size_t next) {
    result_.scopes[scope].first_stage = next;
    for (size_t level = 0; level <= extents_[scope].last_level; ++level) {
      extents_[scope].stages.push_back(result_.scopes[scope].last_stage = next++);
      for (size_t block = scope + 1; kHasBlocks && block < extents_.size(); ++block) {
        if (parent_of(block) == scope && extents_[block].after == level)
          next = number_stages(block, next);
      }
    }
    return next;
  }

  /// Cheap work on a picture waits for its first reader instead. A stage could hand it on only
  /// whole.
  void delay_pictures() {
    std::vector<size_t>& stage_of = result_.stage_of;
    std::vector<bool> is_picture(method_.values.size());
    for (const Node& node : method_.nodes) {
      const OpDef& def = node.op.def();
      const auto* read = node.op.as<ops::ReadImage>();
      const bool follows =
          (def.in_place || def.broadcasts || def.view != nullptr) &&
          std::ranges::any_of(node.inputs, [&](ValueId id) { return is_picture[id]; });
      is_picture[node.outputs[0]] = follows || (read != nullptr && !read->resizes());
    }
    std::vector<size_t> first_read(method_.values.size(), extents_[kMethod].last_level);
    for (const MethodOutput& output : method_.outputs)
      first_read[output.value] = stage_of[output.value];
    for (const Node& node : method_.nodes | std::views::reverse) {
      size_t& stage = stage_of[node.outputs[0]];
      if (is_picture[node.outputs[0]]) stage = first_read[node.outputs[0]];
      for (const ValueId input : node.inputs)
        first_read[input] = std::min(first_read[input], stage);
    }
  }

  const Method& method_;
  Staging result_;
  /// By scope.
  std::vector<Extent> extents_;
  // Both vectors are by value.
  std::vector<size_t> levels_;
  std::vector<size_t> readable_at_;
  bool has_moved_ = false;
};

}  // namespace

Result<Staging> assign_stages(const Method& method) { return Stager(method).run(); }

}  // namespace lutra
