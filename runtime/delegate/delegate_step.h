// The step that runs one of a backend's regions, and gives it to the CPU whenever the backend
// cannot be trusted with it.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "runtime/core/wait.h"
#include "runtime/delegate/cpu_fallback.h"
#include "runtime/delegate/expanded_weights.h"
#include "runtime/delegate/validation.h"

namespace lutra {

/// The error that strict mode gives in place of a fallback.
Status forbid_fallback(std::string_view reasons);

/// The step's calls fail only where the CPU fails too, or is forbidden.
class DelegateStep final : public Step {
 public:
  /// The context keeps the backend alive. `is_whole` says that the backend has all of the method.
  DelegateStep(Context& context, Backend& backend, const Schedule& outer, Region covered,
               bool is_whole);
  /// A job in the background may refer to the step, and an executor's steps all end together.
  ~DelegateStep() override { context_.background.stop(); }

  Status start();
  Status prepare(Operands inputs, const MemoryAllowance& allowance) override;
  Status run(const KernelCall& call, Profile* profile) override;
  Status wait() override;
  void release_memory() override;
  void describe(NodePlacement& placement) const override;

 private:
  enum class State : uint8_t { kWarming, kValidating, kTrusted, kDemoted };

  /// What the background thread is doing to the delegate. It owns this until `is_done`.
  struct WarmUp {
    std::shared_ptr<const Shapes> shapes;
    std::unique_ptr<Delegate> delegate{};
    Status compiled{};
    Status prepared{};
    std::atomic<bool> is_done{false};
  };

  struct PictureCopy {
    Buffer pixels;
    Image image;
  };

  bool is_on_backend() const { return state_ == State::kTrusted && fits_; }
  template <class Call>
  auto with_weights(const Call& call);
  Result<std::unique_ptr<Delegate>> compile();
  Status prepare_delegate(Delegate& delegate, const Shapes& shapes, bool tunes = false);
  size_t device_budget() const;
  Status prepare_in_foreground();
  void release_device();
  template <class Attempt>
  Status making_room(const Attempt& attempt);
  Status prepare_fallback(Operands inputs);
  Status check_shapes_are_worth_it() const;
  Status check_shapes_suit_budget() const;
  Status demote(const Status& cause);
  Status demote_if_forked();
  Status refuse_shapes(const Status& cause);
  Status warm_up();
  Status follow_warm_up();
  DelegateCall to_delegate_call(const KernelCall& call, Profile* profile);
  Status copy_inputs_that_are_drawn_over();
  bool has_suspect_output() const;
  Status dispatch(const DelegateCall& call);
  Status run_delegate(const DelegateCall& call);
  Status run_on_backend(const DelegateCall& call);
  Status rerun_on_cpu(const DelegateCall& call, std::string_view reason);
  Status in_region(const Status& status) const;
  Status run_on_cpu(const DelegateCall& call);
  Status run_validation(const DelegateCall& call);

  Context& context_;
  Backend& backend_;
  bool weighs_transfers_;
  CpuFallback fallback_;
  /// The region and its actual values as the backend sees them, with floats for weights.
  Method offered_;
  std::vector<Operand> offered_values_;
  ExpandedWeights weights_;
  bool allows_halves_;
  Validation validation_;
  std::unique_ptr<Delegate> delegate_;
  /// During a warm-up, it counts all that the delegate may take.
  RegionBytes device_bytes_{context_};
  /// Whether the delegate has freed its memory, and must be prepared before it runs.
  bool is_released_ = false;
  std::unique_ptr<WarmUp> warm_up_;
  EventCount warmed_up_;

  State state_;
  Status demotion_;
  /// Why the device turned the last run away, if it did.
  Status outage_;
  /// The shapes of the current plan. Null before the first.
  std::shared_ptr<const Shapes> shapes_;
  /// Whether the backend takes those shapes.
  Status fits_;
  MemoryAllowance allowance_{};

  // What the delegate is given. They are members so that a warm run allocates nothing.
  std::vector<Tensor> inputs_;
  std::vector<MutableTensor> outputs_;
  std::vector<MutableImage> frames_;
  /// A copy for each input that a run draws over.
  std::vector<PictureCopy> copies_;
};

}  // namespace lutra
