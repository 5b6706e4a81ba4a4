// The C API's executors. Each owns the C form of the lists that it last returned.
#include "bindings/c/values.h"
#include "runtime/core/fork_safe.h"

using namespace lutra;
using namespace lutra::c;

struct lutra_executor {  // NOLINT(readability-identifier-naming)
  Executor executor;
  ForkSafeMutex busy{};
  Arguments arguments{};
  std::vector<lutra_tensor> outputs{};
  std::vector<StepTime> profile{};
  std::vector<lutra_step_time> steps{};
  std::vector<NodePlacement> placement{};
  std::vector<lutra_node_placement> nodes{};
};

namespace {

/// Calls `body()` with the executor locked, if the other arguments are valid.
template <class Body>
lutra_status with_lock(lutra_executor* executor, const Status& arguments, const Body& body) {
  if (executor == nullptr || !arguments) return report(null_argument());
  if (!executor->busy.try_lock()) return report(busy_error(executor->busy));
  const lutra_status status = attempt(body);
  executor->busy.unlock();
  return status;
}

/// Fills `list` with `convert(item)`, and gives it to the caller.
template <class Item, class Source, class Convert>
void give_list(const Source& source, const Convert& convert, std::vector<Item>& list,
               const Item** first, size_t* count) {
  list.resize(source.size());
  std::ranges::transform(source, list.begin(), convert);
  *first = list.data();
  *count = list.size();
}

Status give_outputs(lutra_executor& executor, const Result<std::span<const Tensor>>& result,
                    const lutra_tensor** outputs, size_t* count) {
  LUTRA_TRY(result.error());
  give_list(
      *result, [](const Tensor& output) { return to_c(output); }, executor.outputs, outputs, count);
  return {};
}

}  // namespace

Status lutra::c::create_executor(const lutra_program& program, const ExecutorOptions& options,
                                 lutra_executor** executor) {
  LUTRA_ASSIGN(Executor created, Executor::create(program.program, options));
  *executor = new lutra_executor{std::move(created)};
  return {};
}

Result<ExecutorOptions> lutra::c::to_executor_options(const lutra_executor_options* given) {
  LUTRA_ASSIGN(const lutra_executor_options options, read_options(given));
  LUTRA_TRY(expect_array(static_cast<const void*>(options.backends), options.backend_count));
  LUTRA_TRY(expect_array(options.arena, options.arena_bytes));
  ExecutorOptions converted{.method = or_empty(options.method),
                            .threads = options.threads,
                            .isa = or_empty(options.isa),
                            .fp16 = options.fp16,
                            .memory_budget = options.memory_budget,
                            .arena = {static_cast<std::byte*>(options.arena), options.arena_bytes},
                            .strict = options.strict,
                            .checked = options.checked,
                            .economy = options.economy};
  if (options.on_progress != nullptr) {
    converted.on_progress = [tell = options.on_progress, context = options.progress_context](
                                float done) { tell(context, done); };
  }
  for (const lutra_backend* each : std::span(options.backends, options.backend_count)) {
    converted.backends.push_back(each != nullptr ? each->backend : nullptr);
  }
  return converted;
}

lutra_status lutra_executor_create(const lutra_program* program,
                                   const lutra_executor_options* options,
                                   lutra_executor** executor) {
  return attempt([&]() -> Status {
    LUTRA_TRY(expect_pointers(executor));
    *executor = nullptr;
    LUTRA_TRY(expect_pointers(program));
    LUTRA_ASSIGN(const ExecutorOptions converted, to_executor_options(options));
    return create_executor(*program, converted, executor);
  });
}

void lutra_executor_free(lutra_executor* executor) {
  if (executor == nullptr || executor->busy.is_orphaned()) return;
  executor->busy.lock_interrupting([&] { executor->executor.cancel(); });
  delete executor;
}

lutra_status lutra_executor_prepare(lutra_executor* executor, const lutra_tensor* inputs,
                                    size_t input_count, const lutra_tensor** outputs,
                                    size_t* output_count) {
  return with_lock(executor, expect_pointers(outputs, output_count), [&] {
    Arguments& arguments = executor->arguments;
    LUTRA_TRY(arguments.read(inputs, input_count, nullptr, 0));
    return give_outputs(*executor, executor->executor.prepare(arguments.inputs()), outputs,
                        output_count);
  });
}

lutra_status lutra_executor_run(lutra_executor* executor, const lutra_tensor* inputs,
                                size_t input_count, const lutra_image* frames, size_t frame_count,
                                const lutra_tensor** outputs, size_t* output_count) {
  return with_lock(executor, expect_pointers(outputs, output_count), [&] {
    Arguments& arguments = executor->arguments;
    LUTRA_TRY(arguments.read(inputs, input_count, frames, frame_count));
    return give_outputs(*executor, executor->executor.run(arguments.inputs(), arguments.frames()),
                        outputs, output_count);
  });
}

lutra_status lutra_executor_profile(lutra_executor* executor, const lutra_tensor* inputs,
                                    size_t input_count, const lutra_image* frames,
                                    size_t frame_count, const lutra_step_time** steps,
                                    size_t* step_count) {
  return with_lock(executor, expect_pointers(steps, step_count), [&]() -> Status {
    Arguments& arguments = executor->arguments;
    LUTRA_TRY(arguments.read(inputs, input_count, frames, frame_count));
    LUTRA_ASSIGN(executor->profile,
                 executor->executor.profile(arguments.inputs(), arguments.frames()));
    const auto convert = [](const StepTime& step) {
      return lutra_step_time{step.ops.c_str(), step.node.c_str(), step.kernel.c_str(),
                             step.milliseconds};
    };
    give_list(executor->profile, convert, executor->steps, steps, step_count);
    return {};
  });
}

lutra_status lutra_executor_placement(lutra_executor* executor, const lutra_node_placement** nodes,
                                      size_t* node_count) {
  return with_lock(executor, expect_pointers(nodes, node_count), [&]() -> Status {
    LUTRA_ASSIGN(executor->placement, executor->executor.placement());
    const auto convert = [](const NodePlacement& node) {
      return lutra_node_placement{node.op.c_str(), node.node.c_str(), node.backend.c_str(),
                                  node.reason.c_str(), node.settled};
    };
    give_list(executor->placement, convert, executor->nodes, nodes, node_count);
    return {};
  });
}

lutra_status lutra_executor_memory_use(lutra_executor* executor, lutra_memory_use* use) {
  return with_lock(executor, expect_pointers(use), [&]() -> Status {
    LUTRA_ASSIGN(const MemoryUse found, executor->executor.memory_use());
    *use = {found.arena_bytes, found.working_bytes, found.work};
    return {};
  });
}

lutra_status lutra_executor_wait(lutra_executor* executor) {
  return with_lock(executor, {}, [&] { return executor->executor.wait(); });
}

lutra_status lutra_executor_release_memory(lutra_executor* executor) {
  return with_lock(executor, {}, [&] { return executor->executor.release_memory(); });
}

lutra_status lutra_executor_reset_state(lutra_executor* executor) {
  return with_lock(executor, {}, [&] { return executor->executor.reset_state(); });
}

lutra_status lutra_executor_to_picture(lutra_executor* executor, size_t input,
                                       lutra_transform* transform) {
  return with_lock(executor, expect_pointers(transform), [&]() -> Status {
    LUTRA_ASSIGN(const Transform found, executor->executor.to_picture(input));
    *transform = to_c(found);
    return {};
  });
}

void lutra_executor_cancel(lutra_executor* executor) {
  if (executor != nullptr) executor->executor.cancel();
}

int32_t lutra_executor_threads(const lutra_executor* executor) {
  return executor != nullptr ? executor->executor.threads() : 0;
}
