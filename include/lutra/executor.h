// Runs one method of a program.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lutra/custom_operator.h"
#include "lutra/image.h"
#include "lutra/program.h"
#include "lutra/status.h"
#include "lutra/tensor.h"

namespace lutra {

class Backend;
class KernelRegistry;

/// Not for apps: only as the default below does it link the kernels to the executor.
const KernelRegistry& builtin_kernels();

struct ExecutorOptions {
  /// The method to run. Empty means the first.
  std::string method{};
  /// Zero means one thread for each performance core. No result depends on it.
  int threads = 0;
  /// "reference", "sse2", "avx2", "avx512" or "neon", and then any extensions to leave out, as in
  /// "neon,-i8mm". Empty means all that the CPU has.
  std::string isa{};
  /// Lets the network compute in half precision, on a CPU or a backend that has it. Results keep
  /// two or three digits. On the CPU, a layer that overflows goes back to float32. A program with a
  /// precision plan follows that instead, with or without this option.
  bool fp16 = false;
  /// The most bytes to take beyond inputs, outputs, state and weights, on the CPU and on Vulkan
  /// together. Zero means no limit. A picture that would need more runs in tiles, with the same
  /// result.
  size_t memory_budget = 0;
  /// The app's own memory for outputs and all working memory, which it also limits. It must outlive
  /// the executor. What comes before a multiple of 64 bytes is not used.
  std::span<std::byte> arena{};
  /// Is told what share of a run is done, on the thread that runs, and 1 at its end. It must not
  /// throw, and of the executor it may only call `cancel`.
  std::function<void(float done)> on_progress{};
  /// Backends to offer each node to, best first. lutra/accelerators.h has Lutra's own.
  std::vector<std::shared_ptr<Backend>> backends{};
  /// Fails, rather than falling back to the CPU, when the backends leave a node or fail.
  bool strict = false;
  /// Answers on the CPU while the backends warm up in the background. Each region then runs both
  /// ways a few times, and moves to its backend only if that agrees and is faster.
  bool checked = false;
  /// The operators that the program leaves to the app.
  std::vector<CustomOperator> operators{};
  /// Saves power rather than time. Workers never spin, and keep to efficient cores where the system
  /// allows. There are at most four threads, unless `threads` says otherwise.
  bool economy = false;
  /// Leave it as it is.
  const KernelRegistry& (*kernels)() = builtin_kernels;
};

/// Where one node of the graph runs.
struct NodePlacement {
  std::string op;
  std::string node;
  std::string backend;
  /// Why the backends that come earlier in the list do not run it.
  std::string reason;
  /// False while a backend is still being checked for it.
  bool settled = true;
};

/// The time of one step: a node, and those fused into it.
struct StepTime {
  std::string ops;
  std::string node;
  std::string kernel;
  Shape output_shape;
  double milliseconds = 0;
};

struct MemoryUse {
  /// The memory that holds intermediate tensors, outputs and scratch, with that on Vulkan.
  size_t arena_bytes = 0;
  /// The most of those bytes that are live at once. No arena could be smaller.
  size_t live_bytes = 0;
  /// What the budget counts: the arena, less the outputs.
  size_t working_bytes = 0;
  /// An estimate of the CPU's arithmetic, over that of a run with no tiles.
  float work = 1;
};

/// Owns the working memory for one method. A call that overlaps another on the same executor gives
/// kBusy, so for concurrent runs, create several from one program. All share one pool of threads.
class Executor {
 public:
  static Result<Executor> create(const Program& program, const ExecutorOptions& options = {});

  Executor(Executor&& other) noexcept;
  Executor& operator=(Executor&& other) noexcept;
  /// Cancels a run that another thread has begun, and waits for it.
  ~Executor();

  /// Plans for these inputs ahead of the first run, and gives each output's dtype and shape. Only
  /// small inputs whose values decide a shape need data. Calling it is optional: `run` prepares
  /// when the inputs' shapes change. A dimension that depends on data, such as a number of
  /// detections, is -1 here.
  Result<std::span<const Tensor>> prepare(std::span<const Tensor> inputs);
  Result<std::span<const Tensor>> prepare(std::initializer_list<Tensor> inputs) {
    return prepare(std::span(inputs));
  }

  /// Runs the method. The outputs belong to the executor, and last until it next prepares or
  /// runs. With the same shapes as the run before, including those that depend on data, it
  /// allocates nothing.
  ///
  /// Outputs that are images are drawn into `frames`, in order. A frame may have any format and
  /// orientation, but its picture must have the output's shape. The run refuses a frame that
  /// overlaps an input or another frame, and anything that overlaps the executor's own memory. Only
  /// a ColorTable's program may draw over its input.
  Result<std::span<const Tensor>> run(std::span<const Tensor> inputs,
                                      std::span<const MutableImage> frames = {});
  Result<std::span<const Tensor>> run(std::initializer_list<Tensor> inputs,
                                      std::initializer_list<MutableImage> frames = {}) {
    return run(std::span(inputs), std::span(frames));
  }

  /// Waits for the work that runs have left queued, which they do only when each frame lies in a
  /// buffer with a fence. If such work has met values that it cannot compute with, its frames are
  /// spoiled. This call, or one of the next two runs, then fails once to say so.
  Status wait();

  /// Runs the method once and times each step.
  Result<std::vector<StepTime>> profile(std::span<const Tensor> inputs,
                                        std::span<const MutableImage> frames = {});

  /// Makes the run in progress, if there is one, fail soon with kCancelled. Any thread may call it.
  /// Frames may be left half drawn, and the executor stays usable.
  void cancel();

  /// From the pixels that the model saw to the picture of an image input, in the current plan.
  /// It undoes the resize, crop or letterbox that was attached to that input, or the last run's
  /// region.
  Result<Transform> to_picture(size_t input = 0) const;

  /// Where each node runs now. A backend's failure or a new input size can change that.
  Result<std::vector<NodePlacement>> placement() const;
  /// Describes the current plan. After `prepare`, none of that memory has been touched yet.
  Result<MemoryUse> memory_use() const;
  /// Frees the working memory, and so the outputs. The next run plans again.
  Status release_memory();

  /// Returns the method's state to its first values, as at the start of a video. State is what a
  /// model carries from one run to the next. A run that fails or is cancelled leaves it as it was.
  Status reset_state();
  int threads() const;

 private:
  struct State;
  explicit Executor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace lutra
