#include "lutra/executor.h"

#include "runtime/core/fork_safe.h"
#include "runtime/delegate/delegation.h"
#include "runtime/executor/aliasing.h"
#include "runtime/executor/carried_state.h"
#include "runtime/executor/control_flow.h"
#include "runtime/executor/frame_spaces.h"
#include "runtime/executor/held_buffers.h"
#include "runtime/plan/runner.h"
#include "runtime/plan/stages.h"
#include "runtime/platform/cpu.h"
#include "runtime/platform/float_mode.h"
#include "runtime/tiling/planner.h"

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

Status check_options(const ExecutorOptions& options) {
  if (options.kernels == nullptr) return invalid("the kernel registry is null");
  if (std::ranges::count(options.backends, nullptr) > 0) return invalid("a backend is null");
  if (!kHasBackends && !options.backends.empty())
    return unsupported("this selective build takes no backends");
  if (options.strict && options.checked) {
    return invalid("strict mode forbids the CPU, which checking a backend needs");
  }
  return {};
}

Result<const StagedMethod*> stages_of(const ProgramData& program, const ExecutorOptions& options) {
  LUTRA_ASSIGN(const Method* method, find_method(program, options.method));
  using Shared = std::shared_ptr<StagedMethod>;
  return program.cache.get_or_make<StagedMethod>({method, nullptr, 0}, [&]() -> Result<Shared> {
    LUTRA_ASSIGN(StagedMethod staged, make_stages(*method, options.kernels()));
    return std::make_shared<StagedMethod>(std::move(staged));
  });
}

}  // namespace

struct Executor::State : Context {
  State(const Program& loaded, ExecutorOptions chosen, Isa isa, ThreadPool pool,
        const StagedMethod& staged)
      : Context(loaded, std::move(chosen), isa, std::move(pool)), method(staged) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    busy.lock_interrupting([&] { is_cancelled = true; });
  }

  const StagedMethod& method;
  ForkSafeMutex busy;
  uintptr_t callers_float_mode = 0;
  /// A runner for each stage.
  std::vector<Runner> runners{};
  /// The caller's outputs, and then the next state.
  std::vector<Tensor> outputs{};
  std::optional<CarriedState> carried{};
  // What the current stage is given. They are members so that a warm run allocates nothing.
  std::vector<Tensor> stage_inputs{};
  std::vector<MutableImage> stage_frames{};
  std::vector<int64_t> iterations{};

  Status add_runner(const Method& stage) {
    Schedule schedule(stage, kernels, find_shape_arithmetic(stage));
    if (kHasBackends && !options.backends.empty()) LUTRA_TRY(delegate_regions(*this, schedule));
    return runners.emplace_back(std::move(schedule), tiling::make_plan).make_kernels();
  }

  /// Gives `work(*this)`, unless another call has the executor.
  template <class Work>
  auto alone(const Work& work) -> decltype(work(*this)) {
    if (!busy.try_lock()) return busy_error(busy);
    const FloatMode mode;
    callers_float_mode = mode.outer();
    auto result = no_throw([&] { return work(*this); });
    threads.progress = {};
    busy.unlock();
    return result;
  }

  /// A `cancel` from before a run does not count. A waiting destructor's does, so it is repeated.
  void forget_cancellation() {
    is_cancelled = false;
    ForkSafeMutex::wake_waiters();
  }

  /// Whether destroying it could wait for threads that a fork has left behind.
  bool is_stranded() const {
    return busy.is_orphaned() || (!options.backends.empty() && is_inherited());
  }

  /// If the app forks here, the child lacks what the workers were computing, so its run ends.
  void tell_progress(float done) {
    options.on_progress(done);
    if (!busy.is_orphaned()) return;
    is_cancelled = true;
    threads.forget_workers();
  }

  /// The memory of the first `count` stages.
  MemoryUse memory_use(size_t count) const {
    MemoryUse total;
    for (const Runner& runner : std::span(runners).first(count)) {
      total.arena_bytes += runner.memory_use().arena_bytes;
      total.live_bytes += runner.memory_use().live_bytes;
      total.working_bytes += runner.memory_use().working_bytes;
      total.work = std::max(total.work, runner.memory_use().work);
    }
    return total;
  }

  Status prepare_stage(size_t index, std::span<const Tensor> inputs) {
    const size_t taken = memory_use(index).arena_bytes;
    MemoryAllowance allowance{options.memory_budget == 0 ? SIZE_MAX : options.memory_budget, taken,
                              index + 1 == runners.size()};
    if (const std::span<std::byte> lent = options.arena; lent.data() != nullptr) {
      const size_t unaligned = -reinterpret_cast<uintptr_t>(lent.data()) % kAlignment;
      allowance.arena = lent.subspan(std::min(unaligned + taken, lent.size()));
    }
    return runners[index].prepare(inputs, threads, allowance);
  }

  const Tensor& output_at(const Source& source) const {
    return runners[*source.stage].plan()->outputs()[source.position];
  }

  /// Only the first `planned` stages know their outputs. The rest give what the file says.
  std::span<const Tensor> collect_outputs(size_t planned) {
    std::ranges::transform(method.outputs, outputs.begin(), [&](const Source& source) {
      const Method& stage = method.stages[*source.stage].method;
      return *source.stage < planned ? output_at(source)
                                     : stage.values[stage.outputs[source.position].value];
    });
    return std::span(outputs).first(outputs.size() - method.state.size());
  }

  /// The first stage's inputs.
  Result<std::span<const Tensor>> with_state(std::span<const Tensor> inputs) {
    return kHasState && carried ? carried->after(inputs) : inputs;
  }

  /// Gives the outputs of a run that has succeeded, and keeps its state.
  Result<std::span<const Tensor>> finish_run() {
    const std::span<const Tensor> own = collect_outputs(runners.size());
    if (kHasState && carried) LUTRA_TRY(carried->advance(std::span(outputs).subspan(own.size())));
    return own;
  }

  /// Gives whether a frame is its input's own pixels.
  Result<bool> check_memory(std::span<const Tensor> inputs,
                            std::span<const MutableImage> frames) const {
    return check_aliasing(method, runners, options.arena, inputs, frames);
  }

  Status check_frame_count(size_t frames) const {
    if (frames == method.frame_count) return {};
    return invalid("method '", method.stages[0].method.name, "' draws ", method.frame_count,
                   " image", method.frame_count == 1 ? "" : "s", ", and was given ", frames,
                   " frame", frames == 1 ? "" : "s");
  }

  Status start_stage(size_t index, const ControlFlow& flow, std::span<const Tensor> inputs,
                     std::span<const MutableImage> frames) {
    const Stage& stage = method.stages[index];
    const std::span<const Tensor> given = inputs;
    Runner& runner = runners[index];
    if (kHasCounts && index > 0) {
      LUTRA_TRY(flow.gather(stage, stage_inputs));
      inputs = stage_inputs;
    }
    if (kHasBlocks && flow.repeats(stage)) {
      if (is_cancelled) return make_error(ErrorCode::kCancelled, "the run was cancelled");
      // The stage could grow into the later ones, which hold its inputs.
      if (options.arena.data() != nullptr && !runner.is_prepared_for(inputs))
        return unsupported("a loop whose tensors change size cannot run in a lent arena");
    }
    LUTRA_TRY(prepare_stage(index, inputs));
    LUTRA_TRY(runner.bind_inputs(inputs));
    LUTRA_TRY(check_frame_count(frames.size()));
    if constexpr (!kHasFrames) return {};
    stage_frames.clear();
    for (const size_t frame : stage.frames) stage_frames.push_back(frames[frame]);
    LUTRA_TRY(runner.bind_frames(stage_frames));
    return check_frame_spaces(stage.method, given, stage_frames);
  }

  Status run(std::span<const Tensor> inputs, std::span<const MutableImage> frames,
             Profile* profile) {
    const std::function<void(float)> tell = [this](float done) { tell_progress(done); };
    RunProgress::Listener listener{tell, callers_float_mode};
    const double share = 1 / static_cast<double>(runners.size());
    ControlFlow flow(method, runners, inputs, iterations);
    for (size_t stage = 0; stage < runners.size();) {
      LUTRA_TRY(start_stage(stage, flow, inputs, frames));
      threads.progress = {options.on_progress ? &listener : nullptr,
                          static_cast<double>(stage) * share, share};
      LUTRA_ASSIGN(const bool is_done, runners[stage].run(threads, profile));
      if (!is_done) continue;
      LUTRA_ASSIGN(stage, flow.after(stage));
    }
    if (options.on_progress) listener.tell(1);
    return {};
  }
};

Executor::Executor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executor::Executor(Executor&& other) noexcept = default;

Executor& Executor::operator=(Executor&& other) noexcept {
  Executor old(std::move(other));
  state_.swap(old.state_);
  return *this;
}

Executor::~Executor() {
  if (state_ && state_->is_stranded()) std::ignore = state_.release();
}

Result<Executor> Executor::create(const Program& program, const ExecutorOptions& options) {
  const FloatMode mode;
  return no_throw([&]() -> Result<Executor> {
    LUTRA_TRY(check_options(options));
    LUTRA_ASSIGN(const StagedMethod* method, stages_of(ProgramData::of(program), options));
    LUTRA_ASSIGN(const Isa isa, choose_isa(options.isa));
    const ThreadChoice usual = usual_threads(options.economy);
    const int count =
        options.threads == 0 ? std::min(usual.threads, ThreadPool::kMaxThreads) : options.threads;
    LUTRA_ASSIGN(ThreadPool threads, ThreadPool::create(count, usual.policy));
    ExecutorOptions chosen = options;
    chosen.fp16 |= method->has_precision_plan;
    auto state =
        std::make_unique<State>(program, std::move(chosen), isa, std::move(threads), *method);
    state->outputs.resize(method->outputs.size());
    if (kHasState && !method->state.empty()) state->carried.emplace(*method);
    if (kHasBlocks) state->iterations.resize(method->blocks.size());
    state->stage_frames.reserve(method->frame_count);
    for (const Stage& stage : method->stages) LUTRA_TRY(state->add_runner(stage.method));
    return Executor(std::move(state));
  });
}

Result<std::span<const Tensor>> Executor::prepare(std::span<const Tensor> inputs) {
  return state_->alone([&](State& state) -> Result<std::span<const Tensor>> {
    LUTRA_ASSIGN(inputs, state.with_state(inputs));
    LUTRA_TRY(state.prepare_stage(0, inputs));
    return state.collect_outputs(1);
  });
}

Result<std::span<const Tensor>> Executor::run(std::span<const Tensor> inputs,
                                              std::span<const MutableImage> frames) {
  return state_->alone([&](State& state) -> Result<std::span<const Tensor>> {
    state.forget_cancellation();
    LUTRA_ASSIGN(inputs, state.with_state(inputs));
    const auto run = [&] {
      LUTRA_TRY(state.check_memory(inputs, frames).error());
      return state.run(inputs, frames, nullptr);
    };
    LUTRA_TRY(holding_buffers(&state, inputs, frames, run));
    return state.finish_run();
  });
}

Result<std::vector<StepTime>> Executor::profile(std::span<const Tensor> inputs,
                                                std::span<const MutableImage> frames) {
  return state_->alone([&](State& state) -> Result<std::vector<StepTime>> {
    state.forget_cancellation();
    LUTRA_ASSIGN(inputs, state.with_state(inputs));
    std::vector<StepTime> times;
    const auto run = [&]() -> Status {
      LUTRA_ASSIGN(const bool is_in_place, state.check_memory(inputs, frames));
      // A first run would count the cost of touching fresh memory. In place, two would grade twice.
      if (!is_in_place && !state.runners[0].is_prepared_for(inputs)) {
        LUTRA_TRY(state.run(inputs, frames, nullptr));
      }
      return state.run(inputs, frames, &times);
    };
    LUTRA_TRY(holding_buffers(&state, inputs, frames, run));
    LUTRA_TRY(state.finish_run().error());
    return times;
  });
}

Status Executor::wait() {
  return state_->alone([](const State& state) {
    for (const Runner& runner : state.runners) LUTRA_TRY(runner.wait());
    return Status();
  });
}

void Executor::cancel() { state_->is_cancelled = true; }

Result<Transform> Executor::to_picture(size_t input) const {
  return state_->alone([&](const State& state) -> Result<Transform> {
    const Plan* plan = state.runners[0].plan();
    if (plan == nullptr) return invalid("the transform is known only after a run, or `prepare`");
    return plan->to_picture(input);
  });
}

Result<std::vector<NodePlacement>> Executor::placement() const {
  return state_->alone([](const State& state) -> Result<std::vector<NodePlacement>> {
    std::vector<NodePlacement> placement;
    for (const Runner& runner : state.runners) runner.schedule().list_placement(placement);
    return placement;
  });
}

Result<MemoryUse> Executor::memory_use() const {
  return state_->alone([](const State& state) -> Result<MemoryUse> {
    MemoryUse use = state.memory_use(state.runners.size());
    use.arena_bytes += state.region_bytes;
    use.working_bytes += state.region_bytes;
    return use;
  });
}

Status Executor::release_memory() {
  return state_->alone([](State& state) {
    for (Runner& runner : state.runners) runner.release_memory();
    return Status();
  });
}

Status Executor::reset_state() {
  return state_->alone([](State& state) {
    if (kHasState && state.carried) state.carried->reset();
    return Status();
  });
}

int Executor::threads() const { return state_->threads.size(); }

}  // namespace lutra
