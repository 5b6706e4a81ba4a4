#include "runtime/plan/runner.h"

#include "runtime/core/buffer_access.h"
#include "runtime/ops/map_pixels.h"
#include "runtime/plan/precision.h"
#include "runtime/platform/huge_pages.h"

namespace lutra {

namespace {

/// This check comes before the shape's checks, which would only show the symptom of a bad
/// description.
Status check_image_input(const InputInfo& info, const Tensor& input) {
  if (input.dtype != DType::kImage || input.data == nullptr) return {};
  const Image& image = *static_cast<const Image*>(input.data);
  Status status = kHasImages ? check_frame(image) : Status();
  if (status && image.shape() != input.shape) {
    status = invalid("the image has shape ", image.shape(), ", and its tensor says ", input.shape);
  }
  return status ? Status() : in_context(join_text("input '", info.name, "'"), status);
}

}  // namespace

void Runner::release_memory() {
  plan_.reset();
  arena_ = {};
  for (const Schedule::Unit& unit : schedule_.units) {
    if (kHasBackends && unit.step) unit.step->release_memory();
  }
}

Status Runner::wait() const {
  Status status;
  for (const Schedule::Unit& unit : schedule_.units) {
    if (!kHasBackends || !unit.step) continue;
    if (Status own = unit.step->wait(); status) status = std::move(own);
  }
  return status;
}

Result<const Schedule*> Runner::schedule_in_precision() {
  if constexpr (kHasHalves) {
    if (!schedule_.kernels->allows_halves()) return &schedule_;
    if (may_halve_.empty()) {
      LUTRA_ASSIGN(may_halve_, find_nodes_with_half_kernels(schedule_));
    }
    if (!mixed_) {
      LUTRA_ASSIGN(mixed_, MixedSchedule::create(schedule_,
                                                 choose_half_nodes(*schedule_.method, may_halve_)));
    }
    return &mixed_->schedule();
  }
  return &schedule_;
}

Status Runner::make_kernels() {
  LUTRA_ASSIGN(const Schedule* schedule, schedule_in_precision());
  return schedule->make_kernels();
}

// Large values seldom stop at one layer. The margin doubles, so a run starts again only a few
// times.
void Runner::keep_in_floats(const Step& overflowed) {
  size_t last = 0;
  for (const Node* node : overflowed.region.nodes) {
    if (kFusesPixels && &node->op.def() == &kOpDef<ops::MapPixels>) continue;
    may_halve_[mixed_->source_of(*node)] = false;
    last = std::max(last, mixed_->source_of(*node));
  }
  for (size_t index = last; index < std::min(last + 1 + margin_, may_halve_.size()); ++index) {
    may_halve_[index] = false;
  }
  margin_ = 2 * margin_ + 1;
  plan_.reset();
  mixed_.reset();
}

Result<bool> Runner::run(ThreadPool& threads, Profile* profile) {
  [[maybe_unused]] const size_t profiled = profile != nullptr ? profile->size() : 0;
  LUTRA_ASSIGN(const Step* overflowed, plan_->run(threads, profile));
  if (!kHasHalves || overflowed == nullptr) {
    margin_ = 0;
    return true;
  }
  keep_in_floats(*overflowed);
  if (profile != nullptr) profile->resize(profiled);
  return false;
}

Status Runner::reserve_arena(size_t bytes, size_t spare) {
  // Fresh pages are slow to touch, so an arena that is not much too large is kept.
  if (arena_.data() != nullptr && bytes <= arena_.size() && bytes >= arena_.size() / 2 &&
      arena_.size() - bytes <= spare)
    return {};
  plan_.reset();
  arena_ = {};
  LUTRA_ASSIGN(arena_, Buffer::allocate(bytes));
  prefer_huge_pages(arena_);
  return {};
}

Status Runner::prepare(std::span<const Tensor> inputs, ThreadPool& threads,
                       MemoryAllowance allowance) {
  const std::vector<MethodInput>& declared = schedule_.method->inputs;
  for (size_t index = 0; index < std::min(inputs.size(), declared.size()); ++index) {
    LUTRA_TRY(check_image_input(declared[index].info, inputs[index]));
  }
  // An earlier stage may have grown, or moved this one's part of the app's arena.
  if (is_prepared_for(inputs) && plan_->check_fit(allowance) &&
      (!allowance.arena || allowance.arena->data() == bound_to_))
    return {};
  LUTRA_ASSIGN(const Schedule* schedule, schedule_in_precision());
  LUTRA_ASSIGN(Plan fresh, planner_(*schedule, inputs, threads, allowance));
  LUTRA_TRY(fresh.check_fit(allowance));
  const size_t taken = allowance.taken + fresh.memory_use().working_bytes;
  if (!allowance.arena)
    LUTRA_TRY(reserve_arena(fresh.memory_use().arena_bytes, allowance.budget - taken));
  bound_to_ = allowance.arena ? allowance.arena->data() : arena_.data();
  fresh.bind_arena(bound_to_);
  // The backends' steps are about to leave the old plan's shapes, even if one fails.
  plan_.reset();
  LUTRA_TRY(fresh.prepare_steps({allowance.budget, taken}));
  plan_ = std::move(fresh);
  return {};
}

Status Runner::bind_inputs(std::span<const Tensor> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    LUTRA_TRY(check_input_data(schedule_.method->inputs[index].info, inputs[index]));
  }
  plan_->bind_inputs(inputs);
  return {};
}

}  // namespace lutra
