#include "lutra/executor.h"

#include <chrono>

#include "runtime/executor/cpu.h"
#include "runtime/executor/runner.h"
#include "runtime/executor/stages.h"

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

Result<const StagedMethod*> stages_of(const ProgramData& program, const ExecutorOptions& options) {
  if (options.kernels == nullptr) return invalid("the kernel registry is null");
  LUTRA_ASSIGN(const Method* method, find_method(program, options.method));
  using Shared = std::shared_ptr<StagedMethod>;
  return program.cache.get_or_make<StagedMethod>({method, nullptr, 0}, [&]() -> Result<Shared> {
    LUTRA_ASSIGN(StagedMethod staged, make_stages(*method, *options.kernels));
    return std::make_shared<StagedMethod>(std::move(staged));
  });
}

}  // namespace

struct Executor::State {
  Program program;
  const StagedMethod& method;
  ThreadPool threads;
  size_t memory_budget;
  /// By stage.
  std::vector<Runner> runners{};
  std::vector<NodePlacement> placement{};
  std::vector<Tensor> outputs{};
  // What the current stage is given. They are members so that a warm run allocates nothing.
  std::vector<Tensor> stage_inputs{};
  std::vector<MutableImage> stage_frames{};

  /// Of the first `count` stages.
  MemoryUse memory_use(size_t count) const {
    MemoryUse total;
    for (const Runner& runner : std::span(runners).first(count)) {
      if (runner.plan() == nullptr) continue;
      total.arena_bytes += runner.plan()->memory_use().arena_bytes;
      total.live_bytes += runner.plan()->memory_use().live_bytes;
    }
    return total;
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
    return outputs;
  }

  Status check_ownership(std::span<const Tensor> inputs) const {
    for (const Tensor& input : inputs) {
      if (std::ranges::any_of(runners, [&](const Runner& each) { return each.owns(input.data); })) {
        return invalid(
            "an input is an output of this executor, which the run would overwrite; "
            "copy it first");
      }
    }
    return {};
  }

  Status check_frame_count(size_t frames) const {
    if (frames == method.frame_count) return {};
    return invalid("method '", method.stages[0].method.name, "' draws ", method.frame_count,
                   " image", method.frame_count == 1 ? "" : "s", ", and was given ", frames,
                   " frame", frames == 1 ? "" : "s");
  }

  Status start_stage(size_t index, std::span<const Tensor> inputs,
                     std::span<const MutableImage> frames) {
    const Stage& stage = method.stages[index];
    if (index > 0) {
      stage_inputs.clear();
      for (const Source& source : stage.inputs) {
        stage_inputs.push_back(source.stage ? output_at(source) : inputs[source.position]);
      }
      inputs = stage_inputs;
    }
    Runner& runner = runners[index];
    LUTRA_TRY(runner.prepare(inputs, threads, {memory_budget, memory_use(index).arena_bytes}));
    LUTRA_TRY(runner.bind_inputs(inputs));
    LUTRA_TRY(check_frame_count(frames.size()));
    stage_frames.clear();
    for (const size_t frame : stage.frames) stage_frames.push_back(frames[frame]);
    return runner.bind_frames(stage_frames);
  }

  /// Runs every step, calling `after_step()` as each ends.
  Status run(std::span<const Tensor> inputs, std::span<const MutableImage> frames,
             const auto& after_step) {
    Status status = check_ownership(inputs);
    threads.with_workers([&] {
      for (size_t stage = 0; status && stage < runners.size(); ++stage) {
        status = start_stage(stage, inputs, frames);
        for (size_t step = 0; status && step < runners[stage].plan()->step_count(); ++step) {
          status = runners[stage].plan()->run_step(step);
          after_step();
        }
      }
    });
    return status;
  }
};

Executor::Executor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executor::Executor(Executor&& other) noexcept = default;
Executor& Executor::operator=(Executor&& other) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(const Program& program, const ExecutorOptions& options) {
  const ProgramData& data = ProgramData::of(program);
  LUTRA_ASSIGN(const StagedMethod* method, stages_of(data, options));
  const int usual_threads = std::min(performance_core_count(), ThreadPool::kMaxThreads);
  LUTRA_ASSIGN(ThreadPool threads,
               ThreadPool::create(options.threads == 0 ? usual_threads : options.threads));
  const size_t budget = options.memory_budget == 0 ? SIZE_MAX : options.memory_budget;
  auto state = std::make_unique<State>(State{program, *method, std::move(threads), budget});
  state->outputs.resize(method->outputs.size());
  state->stage_frames.reserve(method->frame_count);
  for (const Stage& stage : method->stages) {
    LUTRA_ASSIGN(Schedule schedule, make_schedule(data, stage.method, options));
    std::ranges::move(schedule.placement, std::back_inserter(state->placement));
    state->runners.emplace_back(std::move(schedule));
  }
  return Executor(std::move(state));
}

Result<std::span<const Tensor>> Executor::prepare(std::span<const Tensor> inputs) {
  LUTRA_TRY(state_->runners[0].prepare(inputs, state_->threads, {state_->memory_budget, 0}));
  return state_->collect_outputs(1);
}

Result<std::span<const Tensor>> Executor::run(std::span<const Tensor> inputs,
                                              std::span<const MutableImage> frames) {
  LUTRA_TRY(state_->run(inputs, frames, [] {}));
  return state_->collect_outputs(state_->runners.size());
}

Result<std::vector<StepTime>> Executor::profile(std::span<const Tensor> inputs,
                                                std::span<const MutableImage> frames) {
  using Clock = std::chrono::steady_clock;
  // Preparing may free the arena, so it must wait until `run` has vetted the inputs.
  if (!state_->runners[0].is_prepared_for(inputs)) LUTRA_TRY(run(inputs, frames).error());
  std::vector<Clock::time_point> moments;
  moments.reserve(state_->placement.size() + 1);
  const auto note_time = [&] { moments.push_back(Clock::now()); };
  note_time();
  LUTRA_TRY(state_->run(inputs, frames, note_time));

  std::vector<StepTime> times;
  for (const Runner& runner : state_->runners) {
    for (size_t step = 0; step < runner.plan()->step_count(); ++step) {
      const std::chrono::duration<double, std::milli> taken =
          moments[times.size() + 1] - moments[times.size()];
      times.emplace_back(runner.plan()->describe_step(step)).milliseconds = taken.count();
    }
  }
  return times;
}

Result<Transform> Executor::to_picture(size_t input) const {
  const Plan* plan = state_->runners[0].plan();
  if (plan == nullptr) return invalid("the transform is known only after a run, or `prepare`");
  return plan->to_picture(input);
}

std::span<const NodePlacement> Executor::placement() const { return state_->placement; }

MemoryUse Executor::memory_use() const { return state_->memory_use(state_->runners.size()); }

int Executor::threads() const { return state_->threads.size(); }

}  // namespace lutra
