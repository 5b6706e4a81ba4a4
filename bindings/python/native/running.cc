// Running programs.
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "bindings/common/backends.h"
#include "bindings/common/options.h"
#include "bindings/python/native/module.h"
#include "host/error.h"
#include "lutra/executor.h"
#include "runtime/core/image.h"
#include "runtime/program/drawing.h"
#include "runtime/program/program_data.h"

namespace lutra::python {

using namespace nb::literals;

namespace {

using Arena = nb::ndarray<nb::c_contig, nb::device::cpu>;

/// An executor that any thread may call, and a forked process too.
class SharedExecutor {
 public:
  /// `arena` may be None.
  SharedExecutor(Program program, size_t method, ExecutorOptions options, Arena arena,
                 bool reports_progress)
      : program_(std::move(program)),
        method_(ProgramData::of(program_).methods.at(method)),
        options_(std::move(options)),
        arena_(std::move(arena)),
        reports_progress_(reports_progress) {
    options_.method = method_.name;
    if (arena_.is_valid())
      options_.arena = {static_cast<std::byte*>(arena_.data()), arena_.nbytes()};
    const WithoutGil unlocked;
    worker_ = start();
  }

  /// Each output that is an image gives nothing, and goes to the next of `frames`.
  std::vector<std::optional<NumpyArray>> run(const std::vector<GivenInput>& given,
                                             const std::vector<Frame>& frames,
                                             nb::handle on_progress) {
    Listener listener{on_progress};
    const auto drawn = map_list(frames, [](const Frame& frame) { return as_mutable(frame.image); });
    std::vector<std::optional<OwnedTensor>> outputs = compute(to_inputs(given), drawn, listener);
    if (listener.has_raised) throw nb::python_error();
    return map_list(outputs, [](std::optional<OwnedTensor>& output) {
      return output ? std::optional(std::move(*output).to_numpy()) : std::nullopt;
    });
  }

  /// For each output that is an image: its height and width, and the fields of its Drawing.
  auto drawings(const std::vector<GivenInput>& given) {
    const std::vector<Tensor> inputs = to_inputs(given);
    const WithoutGil unlocked;
    const auto lock = take_turn();
    std::vector<std::tuple<int64_t, int64_t, bool, bool, bool>> found;
    const std::span outputs = or_refuse(worker_->executor->prepare(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const auto& [dtype, size, data] = outputs[index];
      if (dtype != DType::kImage) continue;
      if (!is_known(size)) refuse("the size of an output image depends on data");
      const auto [makes_alpha, passes_alpha, needs_input_space] = Drawing::of(method_, index);
      found.emplace_back(size[0], size[1], makes_alpha, passes_alpha, needs_input_space);
    }
    return found;
  }

  auto to_picture(size_t input) {
    restart_if_forked();
    const WithoutGil unlocked;
    const auto lock = take_turn();
    const auto [x_axis, y_axis, origin] = or_refuse(worker_->executor->to_picture(input));
    return map_list(std::array{x_axis, y_axis, origin},
                    [](Point each) { return std::pair(each.x, each.y); });
  }

  std::tuple<size_t, size_t, float> plan(const std::vector<GivenInput>& given) {
    const std::vector<Tensor> inputs = to_inputs(given);
    const WithoutGil unlocked;
    const auto lock = take_turn();
    or_refuse(worker_->executor->prepare(inputs));
    const MemoryUse use = or_refuse(worker_->executor->memory_use());
    return {use.arena_bytes, use.working_bytes, use.work};
  }

  void cancel() { worker_->executor->cancel(); }

  void release_memory() {
    restart_if_forked();
    const WithoutGil unlocked;
    const auto lock = take_turn();
    or_refuse(worker_->executor->release_memory());
  }

  void reset_state() {
    restart_if_forked();
    const WithoutGil unlocked;
    const auto lock = take_turn();
    or_refuse(worker_->executor->reset_state());
  }

  auto placement() {
    restart_if_forked();
    const WithoutGil unlocked;
    const auto lock = take_turn();
    return map_list(or_refuse(worker_->executor->placement()), [](const NodePlacement& each) {
      return std::tuple(each.op, each.node, each.backend, each.reason, each.settled);
    });
  }

 private:
  /// The progress function of one run.
  struct Listener {
    nb::handle on_progress;
    const WithoutGil* unlocked = nullptr;
    bool has_raised = false;
  };
  struct Worker {
    std::optional<Executor> executor{};
    pid_t process = getpid();
    std::mutex mutex{};
    /// Of the run that holds the mutex.
    Listener* listener = nullptr;
    /// The thread that is in the progress function.
    std::atomic<std::thread::id> listening_thread{};
  };
  /// A forked process lacks the executor's threads, and would wait for them for ever.
  struct DeleteUnlessForked {
    void operator()(Worker* worker) const {
      if (worker->process == getpid()) delete worker;
    }
  };
  using WorkerPointer = std::unique_ptr<Worker, DeleteUnlessForked>;

  WorkerPointer start() const {
    WorkerPointer worker(new Worker);
    ExecutorOptions options = options_;
    if (reports_progress_) options.on_progress = [&own = *worker](float done) { tell(own, done); };
    worker->executor = or_refuse(Executor::create(program_, options));
    return worker;
  }

  std::unique_lock<std::mutex> take_turn() {
    if (worker_->listening_thread == std::this_thread::get_id())
      refuse("on_progress may only cancel its executor");
    std::unique_lock lock(worker_->mutex, std::try_to_lock);
    if (lock) return lock;
    // A daemon thread that the exit has stopped in its progress function never gives its turn up.
    if (Py_IsInitialized() == 0) refuse("the executor is busy, and Python is exiting");
    lock.lock();
    return lock;
  }

  /// Nothing may be thrown through the runtime, so an error waits for the end of the run.
  static void tell(Worker& worker, float done) {
    Listener& listener = *worker.listener;
    if (listener.has_raised) return;
    worker.listening_thread = std::this_thread::get_id();
    listener.has_raised = !listener.unlocked->call(listener.on_progress, done);
    worker.listening_thread = std::thread::id();
    if (listener.has_raised) worker.executor->cancel();
  }

  std::vector<Tensor> to_inputs(const std::vector<GivenInput>& given) {
    std::vector<Tensor> inputs;
    for (const GivenInput& input : given) {
      const InputInfo& info = method_.inputs.at(inputs.size()).info;
      inputs.push_back(
          refusing_at(join_text("input '", info.name, "'"), [&] { return input_of(input); }));
    }
    restart_if_forked();
    return inputs;
  }

  /// The GIL is held, so only one thread does this.
  void restart_if_forked() {
    if (worker_->process == getpid()) return;
    // A GPU's driver does not survive a fork.
    if (options_.strict && !options_.backends.empty()) refuse("a forked process has only the CPU");
    options_.backends.clear();
    worker_ = start();
  }

  /// The results are copied out of the arena, which the next run overwrites.
  std::vector<std::optional<OwnedTensor>> compute(std::span<const Tensor> inputs,
                                                  std::span<const MutableImage> frames,
                                                  Listener& listener) {
    const WithoutGil unlocked;
    const auto lock = take_turn();
    listener.unlocked = &unlocked;
    worker_->listener = &listener;
    const Result<std::span<const Tensor>> outputs = worker_->executor->run(inputs, frames);
    worker_->listener = nullptr;
    if (listener.has_raised) return {};
    return map_list(or_refuse(outputs), [](const Tensor& output) {
      return output.dtype == DType::kImage ? std::nullopt
                                           : std::optional(OwnedTensor::copy_of(output));
    });
  }

  Program program_;
  const Method& method_;
  ExecutorOptions options_;
  Arena arena_;
  bool reports_progress_;
  WorkerPointer worker_;
};

void add_backend(ExecutorOptions& options, const std::string& name,
                 const std::string& cache_folder) {
  options.backends.push_back(or_refuse(backend_named(name, cache_folder)));
}

}  // namespace

void bind_running(nb::module_& module) {
  nb::class_<ExecutorOptions> options(module, "ExecutorOptions");
  options.def(nb::init<>()).def("add_backend", add_backend, "name"_a, "cache_folder"_a);
  for (const NamedOption& option : kExecutorOptions) {
    std::visit([&](auto member) { options.def_rw(option.name, member); }, option.member);
  }

  nb::class_<SharedExecutor>(module, "Executor")
      .def(nb::init<Program, size_t, ExecutorOptions, Arena, bool>(), "program"_a, "method"_a,
           "options"_a, "arena"_a.noconvert().none(), "reports_progress"_a)
      .def("cancel", &SharedExecutor::cancel)
      .def("plan", &SharedExecutor::plan, "inputs"_a)
      .def("release_memory", &SharedExecutor::release_memory)
      .def("reset_state", &SharedExecutor::reset_state)
      .def("placement", &SharedExecutor::placement)
      .def("drawings", &SharedExecutor::drawings, "inputs"_a)
      .def("to_picture", &SharedExecutor::to_picture, "input"_a)
      .def("run", &SharedExecutor::run, "inputs"_a, "frames"_a, "on_progress"_a.none());
}

}  // namespace lutra::python
