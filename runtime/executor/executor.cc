#include "lutra/executor.h"

#include <chrono>
#include <optional>

#include "runtime/core/image.h"
#include "runtime/executor/cpu.h"
#include "runtime/executor/plan.h"

namespace lutra {

namespace {

Result<const Method*> find_method(const ProgramData& program, std::string_view name) {
  std::string names;
  for (const Method& method : program.methods) {
    if (name.empty() || method.name == name) return &method;
    names += join_text(names.empty() ? "" : ", ", method.name);
  }
  return invalid("the program has no method '", name, "'; it has ", names);
}

/// It comes before the shape's checks, which would only show the symptom of a bad description.
Status check_image_input(const InputInfo& info, const Tensor& input) {
  if (input.dtype != DType::kImage || input.data == nullptr) return {};
  const Image& image = *static_cast<const Image*>(input.data);
  Status status = check_image(image);
  if (status && image.shape() != input.shape) {
    status = invalid("the image has shape ", image.shape(), ", and its tensor says ", input.shape);
  }
  return status ? Status() : in_context(join_text("input '", info.name, "'"), status);
}

}  // namespace

struct Executor::State {
  Program program;
  Schedule schedule;
  ThreadPool threads;
  size_t memory_budget;
  Buffer arena{};
  std::optional<Plan> plan{};

  Status reserve_arena(size_t bytes) {
    if (bytes > memory_budget) {
      return make_error(ErrorCode::kOutOfMemory, "these inputs need ", bytes,
                        " bytes of working memory, and the budget is ", memory_budget);
    }
    // Fresh pages are slow to touch, so an arena that is not much too large is kept.
    if (arena.data() != nullptr && bytes <= arena.size() && bytes >= arena.size() / 2) return {};
    plan.reset();
    arena = {};
    LUTRA_ASSIGN(arena, Buffer::allocate(bytes));
    return {};
  }

  Status prepare(std::span<const Tensor> inputs) {
    const std::vector<MethodInput>& declared = schedule.method->inputs;
    for (size_t index = 0; index < std::min(inputs.size(), declared.size()); ++index) {
      LUTRA_TRY(check_image_input(declared[index].info, inputs[index]));
    }
    if (plan && plan->holds_for(inputs)) return {};
    LUTRA_ASSIGN(Plan fresh, Plan::create(schedule, inputs, threads));
    LUTRA_TRY(reserve_arena(fresh.memory_use().arena_bytes));
    fresh.bind_arena(arena.data());
    plan = std::move(fresh);
    return {};
  }

  /// Runs every step, calling `after_step(index)` as each ends.
  Status run(std::span<const Tensor> inputs, std::span<const MutableImage> frames,
             const auto& after_step) {
    const auto arena_start = reinterpret_cast<uintptr_t>(arena.data());
    for (const Tensor& input : inputs) {
      if (reinterpret_cast<uintptr_t>(input.data) - arena_start < arena.size()) {
        return invalid(
            "an input is an output of this executor, which the run would overwrite; "
            "copy it first");
      }
    }
    LUTRA_TRY(prepare(inputs));
    for (size_t index = 0; index < inputs.size(); ++index) {
      LUTRA_TRY(check_input_data(schedule.method->inputs[index].info, inputs[index]));
    }
    LUTRA_TRY(plan->bind_frames(frames));
    plan->bind_inputs(inputs);
    Status status;
    for (size_t index = 0; status && index < plan->step_count(); ++index) {
      status = plan->run_step(index);
      after_step(index);
    }
    threads.rest();
    return status;
  }
};

Executor::Executor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executor::Executor(Executor&& other) noexcept = default;
Executor& Executor::operator=(Executor&& other) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(const Program& program, const ExecutorOptions& options) {
  const ProgramData& data = ProgramData::of(program);
  LUTRA_ASSIGN(const Method* method, find_method(data, options.method));
  LUTRA_ASSIGN(Schedule schedule, make_schedule(data, *method, options));
  const int usual_threads = std::min(performance_core_count(), ThreadPool::kMaxThreads);
  LUTRA_ASSIGN(ThreadPool threads,
               ThreadPool::create(options.threads == 0 ? usual_threads : options.threads));
  const size_t budget = options.memory_budget == 0 ? SIZE_MAX : options.memory_budget;
  return Executor(
      std::make_unique<State>(State{program, std::move(schedule), std::move(threads), budget}));
}

Result<std::span<const Tensor>> Executor::prepare(std::span<const Tensor> inputs) {
  LUTRA_TRY(state_->prepare(inputs));
  return state_->plan->outputs();
}

Result<std::span<const Tensor>> Executor::run(std::span<const Tensor> inputs,
                                              std::span<const MutableImage> frames) {
  LUTRA_TRY(state_->run(inputs, frames, [](size_t /*step*/) {}));
  return state_->plan->outputs();
}

Result<std::vector<StepTime>> Executor::profile(std::span<const Tensor> inputs,
                                                std::span<const MutableImage> frames) {
  using Clock = std::chrono::steady_clock;
  std::vector<StepTime> times;
  // Preparing may free the arena, so it must wait until `run` has vetted the inputs.
  if (!state_->plan || !state_->plan->holds_for(inputs)) LUTRA_TRY(run(inputs, frames).error());
  times.reserve(state_->plan->step_count());
  for (size_t step = 0; step < state_->plan->step_count(); ++step) {
    times.push_back(state_->plan->describe_step(step));
  }
  Clock::time_point start = Clock::now();
  LUTRA_TRY(state_->run(inputs, frames, [&](size_t step) {
    const Clock::time_point now = Clock::now();
    times[step].milliseconds = std::chrono::duration<double, std::milli>(now - start).count();
    start = now;
  }));
  return times;
}

Result<Transform> Executor::to_picture(size_t input) const {
  if (!state_->plan) return invalid("the transform is known only after a run, or `prepare`");
  return state_->plan->to_picture(input);
}

std::span<const NodePlacement> Executor::placement() const { return state_->schedule.placement; }

MemoryUse Executor::memory_use() const {
  return state_->plan ? state_->plan->memory_use() : MemoryUse{};
}

int Executor::threads() const { return state_->threads.size(); }

}  // namespace lutra
