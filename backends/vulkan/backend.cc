#include "backends/vulkan/backend.h"

#include "backends/vulkan/prepared_run.h"
#include "backends/vulkan/tile_planner.h"
#include "backends/vulkan/tuner.h"
#include "runtime/delegate/graph_access.h"

namespace lutra::vulkan {

namespace {

class VulkanDelegate final : public Delegate {
 public:
  VulkanDelegate(GpuSource& source, const Subgraph& subgraph)
      : source_(source),
        method_(GraphAccess::method(subgraph)),
        threads_(GraphAccess::threads(subgraph)),
        allows_halves_(subgraph.fp16()) {}

  void set_memory_budget(size_t bytes) override { budget_ = bytes; }
  size_t working_bytes() const override { return run_ ? run_->bytes() : 0; }

  void release_memory() override {
    if (run_) note_queued(no_throw([&] { return run_->wait(); }));
    run_.reset();
  }

  void tune(Operands values) override {
    // Without timings, each step takes the first Tuning.
    if (open()) std::ignore = time_tunings(gpu_, method_, values, *choices_, budget_);
  }

  Status prepare(Operands values) override {
    values_.assign(values.begin(), values.end());
    return prepare_again();
  }

  Status run(const DelegateCall& call) override {
    rerun_reason_ = {};
    fault_.reset();
    has_told_ = false;
    if (!run_) LUTRA_TRY(prepare_again());
    LUTRA_TRY(run_->start(call));
    note_queued(run_->make_way());
    if (!spoiled_) return wait();

    LUTRA_ASSIGN(fault_, run_->run(threads_, call.profile));
    has_just_reopened_ = false;
    if (!fault_) return {};
    const Status& meaning = *fault_->meaning;
    if (shortcut_of(*fault_) != nullptr || meaning.code() == ErrorCode::kInvalidArgument) {
      return meaning;
    }
    rerun_reason_ = meaning.message();
    return {};
  }

  Status wait() override {
    if (run_) note_queued(run_->wait());
    if (spoiled_) return {};
    // The shortcut or the device that failed is not used again.
    run_.reset();
    has_told_ = true;
    return invalid("a run that was left queued has spoiled its frames: ",
                   std::exchange(spoiled_, {}).message());
  }

  std::string_view rerun_reason() const override { return rerun_reason_; }

  bool recover() override {
    if (has_told_) return false;
    // Work that loses the device twice in a row is probably the cause.
    if (gpu_->device->is_lost()) return !std::exchange(has_just_reopened_, true);
    return fault_ && drop_shortcut(*fault_);
  }

 private:
  Status open() {
    release_memory();
    LUTRA_ASSIGN(std::shared_ptr<const Gpu> gpu, source_.get());
    if (gpu != gpu_ || std::exchange(has_stale_weights_, false)) weights_.reset();
    gpu_ = std::move(gpu);
    if (!choices_) choices_ = Choices::first(method_, gpu_->device->traits(), allows_halves_);
    return {};
  }

  Status prepare_again() {
    LUTRA_TRY(open());
    if (!weights_) weights_.emplace(*gpu_->device);
    recall_tunings(*gpu_, method_, values_, *choices_);
    Lowering lowering(method_, values_, gpu_->device->traits(), *choices_);
    LUTRA_ASSIGN(RunPlan plan, plan_run(lowering, budget_));
    LUTRA_ASSIGN(run_, PreparedRun::create(gpu_, method_, *weights_, std::move(plan)));
    return {};
  }

  bool* shortcut_of(const Fault& fault) {
    if (fault.flag == kHalvesOverflowed) return &choices_->halves;
    return fault.flag == kWinogradMetNan ? &choices_->winograd : nullptr;
  }

  bool drop_shortcut(const Fault& fault) {
    bool* shortcut = shortcut_of(fault);
    if (shortcut == nullptr) return false;
    // The weights are packed for the shortcut.
    has_stale_weights_ = true;
    return std::exchange(*shortcut, false);
  }

  /// Keeps what waiting for queued runs has found, until the app can be told.
  void note_queued(const Result<std::optional<Fault>>& found) {
    if (found && !*found) return;
    if (found) drop_shortcut(**found);
    if (spoiled_) spoiled_ = found ? *(*found)->meaning : found.error();
  }

  GpuSource& source_;
  const Method& method_;
  const ThreadPool& threads_;
  bool allows_halves_;
  size_t budget_ = SIZE_MAX;
  std::vector<Operand> values_;
  std::optional<Choices> choices_;
  std::shared_ptr<const Gpu> gpu_;
  std::optional<Weights> weights_;
  std::unique_ptr<PreparedRun> run_;
  /// What stopped the last run.
  std::optional<Fault> fault_;
  std::string_view rerun_reason_;
  /// The error of a queued run, which the app has not heard yet.
  Status spoiled_;
  bool has_told_ = false;
  bool has_stale_weights_ = false;
  bool has_just_reopened_ = false;
};

class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(std::shared_ptr<GpuSource> source) : source_(std::move(source)) {}

  std::string_view name() const override { return "vulkan"; }
  std::string device() const override { return source_->name(); }
  Status start() override { return source_->get().error(); }

  Status supports(const GraphNode& node, Operands values) const override {
    return check_node(GraphAccess::node(node), values);
  }

  bool keeps_to_budget() const override { return true; }
  bool takes_buffers() const override { return true; }
  bool takes_compressed_weights() const override { return true; }

  // A submission and the wait for it take a phone some tenths of a millisecond.
  double transfer_cost(double bytes) const override { return 1e7 + 4 * bytes; }

  Result<std::unique_ptr<Delegate>> compile(const Subgraph& subgraph) override {
    LUTRA_TRY(start());
    return std::make_unique<VulkanDelegate>(*source_, subgraph);
  }

 private:
  std::shared_ptr<GpuSource> source_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<GpuSource> source) {
  return std::make_shared<VulkanBackend>(std::move(source));
}

}  // namespace lutra::vulkan

std::shared_ptr<lutra::Backend> lutra::vulkan_backend(const VulkanOptions& options) {
  return or_null([&] {
    return vulkan::make_backend(std::make_shared<vulkan::GpuSource>(options.cache_folder));
  });
}
