// How an accelerator takes over parts of a graph. Only the author of a backend needs this header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lutra/executor.h"
#include "lutra/mutable_tensor.h"

namespace lutra {

/// A position in a graph's list of values.
using ValueId = uint32_t;

/// What an offline compiler made of a region. It lasts as long as the program.
struct PayloadView {
  /// "coreml", "tosa", "vgf" or "ethos-u".
  std::string_view format;
  /// The device that it is for, such as "ethos-u55-128". Empty if it suits any.
  std::string_view target;
  std::span<const std::byte> bytes;
};

/// One node of the portable graph, under the names that `lutra inspect` prints.
class GraphNode {
 public:
  std::string_view op() const;
  std::string_view name() const;
  std::span<const ValueId> inputs() const;
  std::span<const ValueId> outputs() const;

  // An attribute, even if it has its default. Flags and enumerations are integers. The result is
  // empty if the operator has no attribute of that name and kind.
  std::vector<int64_t> integers(std::string_view attribute) const;
  std::vector<float> floats(std::string_view attribute) const;

  /// The payload that covers this node, if the program has one.
  std::optional<PayloadView> payload() const;

 private:
  friend struct GraphAccess;
  explicit GraphNode(const struct Node& node) : node_(&node) {}

  const Node* node_;
};

/// The nodes that a backend is given to run as one step. Copies are cheap, and they and the
/// constants last as long as the delegate that is made from them.
class Subgraph {
 public:
  /// The nodes come in running order.
  std::vector<GraphNode> nodes() const;
  /// What is known before any input is seen. Only constants have data, and an open size is -1.
  std::span<const Tensor> values() const;
  /// The inputs and outputs come in the order in which a run receives them.
  std::vector<ValueId> inputs() const;
  std::vector<ValueId> outputs() const;
  /// Whether the app or the program's precision plan allows half precision.
  bool fp16() const { return fp16_; }

 private:
  friend struct GraphAccess;
  Subgraph(const struct Method& method, class ThreadPool& threads, bool fp16)
      : method_(&method), threads_(&threads), fp16_(fp16) {}

  const Method* method_;
  ThreadPool* threads_;
  bool fp16_;
};

struct DelegateCall {
  std::span<const Tensor> inputs;
  /// The outputs share no memory with the inputs, or with each other.
  std::span<const MutableTensor> outputs;
  /// Unless null, a delegate that can time its own steps appends them here.
  std::vector<StepTime>* profile = nullptr;
};

/// A compiled subgraph. It belongs to one executor, and its calls never overlap.
class Delegate {
 public:
  Delegate() = default;
  Delegate(const Delegate&) = delete;
  Delegate& operator=(const Delegate&) = delete;
  virtual ~Delegate() = default;

  /// Gets ready for these shapes, which have passed every operator's checks. Values that decide a
  /// shape have data now. On failure the subgraph runs on the CPU until the shapes change.
  virtual Status prepare(std::span<const Tensor> values) = 0;

  /// Returns once the outputs are written. kInvalidArgument blames the inputs, and goes to the app.
  /// So does kCancelled. After kBusy the CPU computes this run alone. After any other failure it
  /// keeps the subgraph.
  virtual Status run(const DelegateCall& call) = 0;

  /// The executor asks this after a run fails. If it is true, the delegate is prepared again and
  /// the run is repeated, as on a device that has been reopened. It must not be true for ever.
  virtual bool recover() { return false; }

  /// The reason is empty, unless the run that just succeeded met values that the backend cannot
  /// compute with, such as NaN. The CPU then computes that run's outputs, and the delegate keeps
  /// the next.
  virtual std::string_view rerun_reason() const { return {}; }

  /// Comes before `prepare`, with the same values, when no run is waiting for it. It may time
  /// several ways to compute them.
  virtual void tune(std::span<const Tensor> /*values*/) {}

  /// A run may return early if all its outputs are buffers with fences. This waits for such runs.
  virtual Status wait() { return {}; }

  // Only the delegates of a backend that `keeps_to_budget` get the next three calls.
  /// The most working memory that `tune` and `prepare` may take from now on.
  virtual void set_memory_budget(size_t /*bytes*/) {}
  virtual size_t working_bytes() const { return 0; }
  /// Frees the working memory. The delegate is prepared again before it runs.
  virtual void release_memory() {}
};

/// Executors share a backend, and may call it from several threads at once. Neither it nor its
/// delegates may throw.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  /// What it runs on, once it has started.
  virtual std::string device() const { return {}; }

  /// Finds the device. Each executor calls it before `compile`, and it may be slow.
  virtual Status start() { return {}; }

  /// Success if the backend can run the node. An error's message is reported as the reason.
  /// The call must be quick, and may come before `start`.
  virtual Status supports(const GraphNode& node, std::span<const Tensor> values) const = 0;

  /// What one run loses by handing `bytes` over and back, counted in a CPU's multiply-adds. A
  /// subgraph with less work than that stays on the CPU.
  virtual double transfer_cost(double /*bytes*/) const { return 0; }

  /// On failure the subgraph runs on the CPU.
  virtual Result<std::unique_ptr<Delegate>> compile(const Subgraph& subgraph) = 0;

  /// True if its delegates read a layer's weight only during `compile` and `prepare`. A weight that
  /// the file keeps compressed then exists as floats only during those calls.
  virtual bool copies_weights() const { return false; }

  /// True if the backend runs payloads and nothing else. It is then asked only about nodes that
  /// have one, and each subgraph is all the nodes of one payload, with its inputs and outputs in
  /// order.
  virtual bool runs_payloads() const { return false; }

  /// True if its delegates count their working memory, and fit it to `memory_budget`.
  virtual bool keeps_to_budget() const { return false; }

  /// True if its delegates take images that lie in an ImageBuffer. Otherwise those are mapped
  /// first.
  virtual bool takes_buffers() const { return false; }

  /// Only Lutra's own backends can read a weight as the file compresses it.
  virtual bool takes_compressed_weights() const { return false; }
};

}  // namespace lutra
