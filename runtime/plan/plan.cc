#include "runtime/plan/plan.h"

#include <cstring>

#include "runtime/core/buffer_access.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/ops/image.h"
#include "runtime/platform/stopwatch.h"

namespace lutra {

constexpr bool kHasRegions = kOpDef<ops::SampleImage>.selected;

StepTime describe_step(const Region& region, std::string_view kernel, const Shape& output) {
  StepTime description{{}, region.nodes[0]->name, std::string(kernel), output};
  for (const Node* node : region.nodes) {
    description.ops.append(description.ops.empty() ? "" : "+").append(node->op.name());
  }
  return description;
}

Plan::Plan(const Method& method, Shapes shapes, const MemoryAllowance& allowance)
    : method_(&method), shapes_(std::move(shapes)) {
  if constexpr (kHasRegions) regions_.resize(method.inputs.size());
  for (const MethodOutput& each : method.outputs) {
    const Tensor& output = outputs_.emplace_back(shapes_.values[each.value]);
    if (output.dtype == DType::kImage) {
      frames_.emplace_back();
    } else if (allowance.excuses_outputs) {
      excused_bytes_ =
          saturated_size(uint64_t{excused_bytes_} + byte_size(output.dtype, output.shape));
    }
  }
}

void Plan::lay_out(Steps steps, ThreadPool& threads, bool has_prologue) {
  steps_ = std::move(steps);
  storage_ = assign_storage(*method_, shapes_.values, steps_, has_prologue);
  prologue_steps_ =
      kHasPrologues && has_prologue
          ? std::ranges::count_if(steps_, [](const auto& step) { return step->is_invariant; })
          : 0;
  input_views_.clear();
  frame_views_.clear();
  bindings_ = std::vector<Binding>(steps_.size());
  work_ = 0;
  for (size_t index = 0; index < steps_.size(); ++index) {
    add_binding(index, threads);
    work_ += steps_[index]->work;
  }
  memory_use_ = place_blocks(storage_.blocks);
  memory_use_.working_bytes =
      memory_use_.arena_bytes - std::min(memory_use_.arena_bytes, excused_bytes_);
}

size_t Plan::arena_limit(const MemoryAllowance& allowance) const {
  const uint64_t share =
      std::min(allowance.budget - std::min(allowance.budget, allowance.taken), kTooManyBytes);
  return std::min(saturated_size(share + excused_bytes_),
                  allowance.arena ? allowance.arena->size() : SIZE_MAX);
}

Status Plan::check_fit(const MemoryAllowance& allowance) const {
  const uint64_t working = uint64_t{allowance.taken} + memory_use_.working_bytes;
  if (working > allowance.budget) {
    return make_error(ErrorCode::kOutOfMemory, "these inputs need ", working,
                      " bytes of working memory, and the budget is ", allowance.budget,
                      bottleneck_);
  }
  if (!allowance.arena || memory_use_.arena_bytes <= allowance.arena->size()) return {};
  return make_error(ErrorCode::kOutOfMemory, "these inputs need ", memory_use_.arena_bytes,
                    " bytes of the arena, and it has ", allowance.arena->size(), bottleneck_);
}

std::vector<TensorView> Plan::views_of(std::span<const ValueId> values) const {
  std::vector<TensorView> views;
  views.reserve(values.size());
  for (const ValueId value : values) {
    views.push_back({storage_.slots[value].layout, shapes_.values[value].dtype});
  }
  return views;
}

void Plan::add_binding(size_t index, ThreadPool& threads) {
  const Step& step = *steps_[index];
  const std::vector<ValueId>& reads = step.region.inputs;
  Binding& binding = bindings_[index];
  binding.reads = views_of(reads);
  binding.writes = views_of(step.region.outputs);
  binding.operands = select_values(shapes_.values, reads);
  binding.call = {.inputs = binding.reads,
                  .outputs = binding.writes,
                  .operands = binding.operands,
                  .window = whole_window(binding.writes[0].shape),
                  .threads = &threads};
  for (size_t position = 0; position < reads.size(); ++position) {
    const Slot& slot = storage_.slots[reads[position]];
    if (slot.home == Slot::Home::kInput) {
      input_views_.emplace_back(&binding.reads[position], slot.index);
    }
  }
  if constexpr (kHasImages) {
    add_pictures(binding, reads, binding.reads);
    add_pictures(binding, step.region.outputs, binding.writes);
  }
  binding.has_halves = kHasHalves && std::ranges::count(step.region.nodes, Precision::kFloat16,
                                                        &Node::precision) > 0;
  binding.scratch_block = storage_.blocks.size();
  storage_.blocks.push_back({step.scratch_bytes(binding.call), index, index});
}

void Plan::add_pictures(Binding& binding, std::span<const ValueId> values,
                        std::span<TensorView> views) {
  for (size_t position = 0; position < values.size(); ++position) {
    if (views[position].dtype != DType::kImage) continue;
    binding.pictures.emplace_back(&views[position], Image());
    const Slot& slot = storage_.slots[values[position]];
    if (slot.home == Slot::Home::kFrame) frame_views_.emplace_back(&views[position], slot.index);
  }
}

std::byte* Plan::buffer_of(ValueId value, std::byte* arena) {
  const Slot& slot = storage_.slots[value];
  if (slot.home == Slot::Home::kFrame) return reinterpret_cast<std::byte*>(&frames_[slot.index]);
  if (slot.home == Slot::Home::kBlock) return arena + storage_.blocks[slot.index].offset;
  if (slot.home != Slot::Home::kFixed) return arena;
  return static_cast<std::byte*>(const_cast<void*>(shapes_.values[slot.index].data));
}

void Plan::bind_arena(std::byte* arena) {
  const auto bind = [&](std::span<const ValueId> values, std::span<TensorView> views) {
    for (size_t i = 0; i < values.size(); ++i) views[i].buffer = buffer_of(values[i], arena);
  };
  for (size_t index = 0; index < steps_.size(); ++index) {
    Binding& binding = bindings_[index];
    bind(steps_[index]->region.inputs, binding.reads);
    bind(steps_[index]->region.outputs, binding.writes);
    binding.call.scratch = arena + storage_.blocks[binding.scratch_block].offset;
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const ValueId value = method_->outputs[index].value;
    const int64_t offset = storage_.slots[value].layout.offset;
    outputs_[index].data = buffer_of(value, arena) + offset * element_size(outputs_[index].dtype);
  }
}

void Plan::bind_inputs(std::span<const Tensor> inputs) {
  for (const auto& [view, input] : input_views_) {
    view->buffer = static_cast<std::byte*>(const_cast<void*>(inputs[input].data));
  }
  for (size_t index = 0; kHasRegions && index < inputs.size(); ++index) {
    const auto& [dtype, shape, data] = inputs[index];
    if (dtype == DType::kFloat32 && shape == Shape{std::ssize(regions_[index])})
      std::memcpy(regions_[index].data(), data, sizeof regions_[index]);
  }
}

Status Plan::bind_frames(std::span<const MutableImage> frames) {
  std::ranges::copy(frames, frames_.begin());
  for (const auto& [view, frame] : frame_views_) {
    view->buffer = reinterpret_cast<std::byte*>(&frames_[frame]);
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Tensor& output = outputs_[index];
    if (output.dtype != DType::kImage) continue;
    const Image& frame = *static_cast<const Image*>(output.data);
    Status status = check_frame(frame);
    if (status && frame.shape() != output.shape) {
      status = invalid("its height and width are ", frame.shape(), ", expected ", output.shape);
    }
    if (!status) {
      return in_context(join_text("the frame for '", method_->outputs[index].name, "'"), status);
    }
  }
  return {};
}

Result<Transform> Plan::to_picture(size_t input) const {
  const std::vector<MethodInput>& inputs = method_->inputs;
  if (input >= inputs.size() || inputs[input].info.dtype != DType::kImage) {
    return invalid("input ", input, " is not an image");
  }
  for (const Node& node : method_->nodes) {
    if (is_any<ops::SampleImage>(node.op) && node.inputs[0] == inputs[input].value &&
        node.inputs.size() > 2) {
      const auto given = std::ranges::find(inputs, node.inputs[2], &MethodInput::value);
      const Shape& result = shapes_.values[node.outputs[0]].shape;
      if (given == inputs.end()) continue;
      return ops::SampleImage::to_picture(regions_[given - inputs.begin()],
                                          {result[kHeight], result[kWidth]});
    }
    const auto* read = node.op.as<ops::ReadImage>();
    if (read == nullptr || read->inside_model || node.inputs[0] != inputs[input].value) continue;
    return read->framing({&shapes_.values[node.inputs[0]], 1}).to_source();
  }
  return Transform{};
}

Status Plan::prepare_steps(const MemoryAllowance& allowance) const {
  for (size_t index = 0; index < steps_.size(); ++index) {
    Step& step = *steps_[index];
    const Status status = step.prepare(bindings_[index].operands, allowance);
    if (!status) return in_context(step.region.nodes[0]->label(), status);
  }
  return {};
}

Result<const Step*> Plan::run(ThreadPool& threads, Profile* profile) {
  Status status;
  const Step* overflowed = nullptr;
  size_t next = first_step_;
  const RunProgress whole = threads.progress;
  double done = 0;
  const auto has_next = [&](bool uses_workers) {
    if (status && !threads.is_stopped()) whole.show(done);
    // The step before may have skipped tasks, so none may read what it wrote.
    if (threads.is_stopped()) status = make_error(ErrorCode::kCancelled, "the run was cancelled");
    return status && next < steps_.size() && steps_[next]->traits.uses_workers == uses_workers;
  };
  const auto run_next = [&] {
    const double share = steps_[next]->work / work_;
    threads.progress = whole.part(std::exchange(done, done + share), share);
    const bool has_halves = kHasHalves && bindings_[next].has_halves;
    if (has_halves) threads.take_overflow();
    status = run_step(next++, profile);
    if (!has_halves || !threads.take_overflow()) return;
    overflowed = steps_[next - 1].get();
    next = steps_.size();
  };
  while (status && next < steps_.size()) {
    // Workers would spin while a GPU works, and XNNPACK needs their cores for its own threads.
    while (kHasBackends && has_next(false)) run_next();
    if (!has_next(true)) continue;
    threads.with_workers([&] {
      while (has_next(true)) run_next();
    });
  }
  LUTRA_TRY(status);
  if (overflowed == nullptr) first_step_ = prologue_steps_;
  return overflowed;
}

Status Plan::map_pictures(Binding& binding) {
  for (auto& [view, mapped] : binding.pictures) {
    if (view->image().buffer == nullptr) continue;
    LUTRA_ASSIGN(mapped, BufferAccess::map(view->image()));
    view->buffer = reinterpret_cast<std::byte*>(&mapped);
  }
  return {};
}

Status Plan::run_step(size_t index, Profile* profile) {
  Step& step = *steps_[index];
  if (kHasImages && !step.traits.takes_buffers) LUTRA_TRY(map_pictures(bindings_[index]));
  const KernelCall& call = bindings_[index].call;
  if (profile == nullptr) return step.run(call, nullptr);
  const size_t first = profile->size();
  const Stopwatch running;
  LUTRA_TRY(step.run(call, profile));
  double rest = running.milliseconds();
  StepTime whole = describe_step(step.region, step.traits.name, call.outputs[0].shape);
  if (kHasHalves && bindings_[index].has_halves) whole.kernel += "_fp16";
  // What a region's own parts leave unexplained is the cost of handing it over.
  if (kHasBackends && profile->size() > first) {
    for (const StepTime& part : std::span(*profile).subspan(first)) rest -= part.milliseconds;
    whole.ops = "transfer";
  }
  whole.milliseconds = std::max(rest, 0.0);
  profile->push_back(std::move(whole));
  return {};
}

}  // namespace lutra
