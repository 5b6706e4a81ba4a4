#include "runtime/delegate/delegate_step.h"

#include "runtime/core/footprint.h"
#include "runtime/core/image.h"
#include "runtime/delegate/agreement.h"
#include "runtime/delegate/graph_access.h"
#include "runtime/delegate/partition.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/platform/stopwatch.h"
#include "runtime/program/alignment.h"

namespace lutra {

Status forbid_fallback(std::string_view reasons) {
  return unsupported("strict mode forbids running it on the CPU (", reasons, ")");
}

DelegateStep::DelegateStep(Context& context, Backend& backend, const Schedule& outer,
                           Region covered, bool is_whole)
    : Step(std::move(covered), {.name = backend.name(),
                                .uses_workers = false,
                                .takes_buffers = backend.takes_buffers()}),
      context_(context),
      backend_(backend),
      weighs_transfers_(!is_whole && !context.options.strict),
      fallback_(context, outer, region),
      offered_(fallback_.method()),
      allows_halves_(context.options.fp16 &&
                     std::ranges::all_of(offered_.nodes, &Node::holds_in_halves)),
      // A payload may cover both sides of a precision plan.
      validation_(allowed_difference(context.options.fp16 &&
                                     std::ranges::any_of(offered_.nodes, &Node::holds_in_halves))),
      state_(context.options.checked ? State::kWarming : State::kTrusted),
      inputs_(region.inputs.size()),
      outputs_(region.outputs.size()),
      frames_(region.outputs.size()),
      copies_(region.inputs.size()) {
  if (backend.keeps_to_budget()) ++context.budgeted_regions;
}

Status DelegateStep::wait() {
  LUTRA_TRY(demote_if_forked());
  return delegate_ ? delegate_->wait() : Status();
}

void DelegateStep::release_memory() {
  // A warm-up may take seconds, and an app calls this from its main thread.
  if (!warm_up_) release_device();
  fallback_.release();
  for (PictureCopy& copy : copies_) copy.pixels = {};
}

/// Gives `call()`, during which the backend may read the weights.
template <class Call>
auto DelegateStep::with_weights(const Call& call) {
  // A payload has its own copy, or reads the file's.
  if (!backend_.runs_payloads()) weights_.fill();
  auto result = no_throw(call);
  if (backend_.copies_weights()) weights_.release();
  return result;
}

Status DelegateStep::prepare_delegate(Delegate& delegate, const Shapes& shapes, bool tunes) {
  return with_weights([&] {
    offered_values_ = weights_.substituted(shapes.values);
    if (tunes) delegate.tune(offered_values_);
    return delegate.prepare(offered_values_);
  });
}

size_t DelegateStep::device_budget() const {
  if (allowance_.budget == SIZE_MAX) return SIZE_MAX;
  const size_t left = allowance_.budget - allowance_.taken;
  const size_t others = context_.region_bytes - device_bytes_.get();
  return std::min(left / std::max<size_t>(context_.budgeted_regions, 1),
                  left - std::min(left, others));
}

Status DelegateStep::prepare_in_foreground() {
  if (!backend_.keeps_to_budget()) return prepare_delegate(*delegate_, *shapes_);
  fallback_.release();
  delegate_->set_memory_budget(device_budget());
  Status status = prepare_delegate(*delegate_, *shapes_);
  is_released_ = !status;
  device_bytes_.set(delegate_->working_bytes());
  return status;
}

void DelegateStep::release_device() {
  if (!backend_.keeps_to_budget() || context_.is_inherited()) return;
  if (warm_up_) warmed_up_.wait_until([&] { return warm_up_->is_done.load(); }, false);
  if (Delegate* delegate = warm_up_ ? warm_up_->delegate.get() : delegate_.get()) {
    delegate->release_memory();
    is_released_ = true;
  }
  device_bytes_.set(0);
}

/// Gives `attempt()` on the CPU, which gets the device's share of the budget if it needs that.
template <class Attempt>
Status DelegateStep::making_room(const Attempt& attempt) {
  Status status = attempt();
  if (status.code() != ErrorCode::kOutOfMemory || device_bytes_.get() == 0) return status;
  release_device();
  return attempt();
}

/// While the device is checked, the CPU leaves it half of the budget if it can.
Status DelegateStep::prepare_fallback(Operands inputs) {
  if (state_ == State::kWarming && fits_ && backend_.keeps_to_budget() &&
      allowance_.budget != SIZE_MAX && device_bytes_.get() == 0) {
    MemoryAllowance half = allowance_;
    half.taken += (half.budget - half.taken) / 2;
    if (fallback_.prepare(inputs, half)) return {};
  }
  return making_room([&] { return fallback_.prepare(inputs, allowance_); });
}

Result<std::unique_ptr<Delegate>> DelegateStep::compile() {
  Result<std::unique_ptr<Delegate>> delegate = with_weights([&] {
    return backend_.compile(GraphAccess::view(offered_, context_.threads, allows_halves_));
  });
  if (delegate && *delegate == nullptr) return unsupported("it made no delegate");
  return delegate;
}

Status DelegateStep::start() {
  if (!backend_.takes_compressed_weights()) {
    LUTRA_ASSIGN(weights_, ExpandedWeights::replace(offered_.values));
  }
  if (backend_.runs_payloads())
    LUTRA_TRY(align_payload(ProgramData::of(context_.program), offered_));
  if (state_ == State::kWarming) return warm_up();
  Result<std::unique_ptr<Delegate>> delegate = compile();
  if (!delegate) return demote(delegate.error());
  delegate_ = *std::move(delegate);
  return {};
}

Status DelegateStep::demote(const Status& cause) {
  if (context_.options.strict) return refuse_shapes(cause);
  state_ = State::kDemoted;
  demotion_ = cause;
  delegate_.reset();
  device_bytes_.set(0);
  return {};
}

/// A delegate's threads and its driver stay in the parent, so even destroying it could hang.
Status DelegateStep::demote_if_forked() {
  if (state_ == State::kDemoted || !context_.is_inherited()) return {};
  std::ignore = delegate_.release();
  return demote(unsupported("the process has forked"));
}

Status DelegateStep::refuse_shapes(const Status& cause) {
  if (context_.options.strict) {
    return forbid_fallback(in_context(backend_.name(), cause).message());
  }
  fits_ = cause;
  return {};
}

Status DelegateStep::check_shapes_are_worth_it() const {
  if (!weighs_transfers_) return {};
  const Method& method = fallback_.method();
  std::vector<const Node*> nodes;
  nodes.reserve(method.nodes.size());
  for (const Node& node : method.nodes) nodes.push_back(&node);
  const Region whole = Region::around(std::move(nodes), method, method.count_reads());
  return check_worth(whole, shapes_->values,
                     backend_.transfer_cost(transferred_bytes(whole, shapes_->values)));
}

/// A backend that does not count its memory still holds each tensor whole, and the CPU need not.
Status DelegateStep::check_shapes_suit_budget() const {
  if (backend_.keeps_to_budget()) return {};
  const Method& method = fallback_.method();
  std::vector<bool> is_output(method.values.size());
  for (const MethodOutput& output : method.outputs) is_output[output.value] = true;
  for (const Node& node : method.nodes) {
    const Operand& result = shapes_->values[node.outputs[0]];
    if (!is_output[node.outputs[0]] && byte_size(result.dtype, result.shape) > allowance_.budget) {
      return unsupported("the result of ", node.label(), " alone exceeds the memory budget");
    }
  }
  return {};
}

Status DelegateStep::prepare(Operands inputs, const MemoryAllowance& allowance) {
  LUTRA_TRY(demote_if_forked());
  allowance_ = allowance;
  const bool is_over_budget = !warm_up_ && device_bytes_.get() > device_budget();
  if (!shapes_ || !shapes_->hold_for(fallback_.method(), inputs) || is_over_budget) {
    if (!warm_up_) release_device();
    LUTRA_ASSIGN(Shapes shapes, fallback_.resolve(inputs));
    shapes_ = std::make_shared<const Shapes>(std::move(shapes));
    fits_ = no_throw([&] { return check_shapes_are_worth_it(); });
    if (state_ == State::kValidating) state_ = State::kWarming;
    Status prepared = no_throw([&] { return check_shapes_suit_budget(); });
    if (prepared && is_on_backend()) prepared = prepare_in_foreground();
    if (!prepared && context_.options.strict) shapes_.reset();
    if (!prepared) LUTRA_TRY(refuse_shapes(prepared));
  }
  if (is_on_backend()) {
    fallback_.release();
    return {};
  }
  LUTRA_TRY(prepare_fallback(inputs));
  return follow_warm_up();
}

Status DelegateStep::warm_up() {
  warm_up_ = std::make_unique<WarmUp>();
  warm_up_->shapes = shapes_;
  warm_up_->delegate = std::move(delegate_);
  const size_t budget = device_budget();
  if (backend_.keeps_to_budget() && shapes_ && budget != SIZE_MAX) device_bytes_.set(budget);
  is_released_ = false;
  const auto job = [this, budget, &work = *warm_up_] {
    if (!work.delegate) work.compiled = no_throw([&] { return backend_.start(); });
    if (!work.delegate && work.compiled) {
      Result<std::unique_ptr<Delegate>> delegate = compile();
      work.compiled = delegate.error();
      if (delegate) work.delegate = *std::move(delegate);
    }
    if (work.compiled && work.shapes) {
      if (backend_.keeps_to_budget()) work.delegate->set_memory_budget(budget);
      work.prepared = prepare_delegate(*work.delegate, *work.shapes, true);
    }
    work.is_done = true;
    warmed_up_.notify();
  };
  const Status posted = no_throw([&] { return context_.background.post(job); });
  if (posted) return {};
  warm_up_.reset();
  return demote(posted);
}

/// Validation begins once the delegate has been prepared for the shapes that still hold.
Status DelegateStep::follow_warm_up() {
  if (state_ != State::kWarming) return {};
  if (warm_up_) {
    if (!warm_up_->is_done.load(std::memory_order_acquire)) return {};
    const std::unique_ptr<WarmUp> done = std::move(warm_up_);
    if (!done->compiled) return demote(done->compiled);
    delegate_ = std::move(done->delegate);
    if (backend_.keeps_to_budget()) device_bytes_.set(delegate_->working_bytes());
    if (done->shapes == shapes_) {
      state_ = State::kValidating;
      return done->prepared ? Status() : refuse_shapes(done->prepared);
    }
  }
  return fits_ ? warm_up() : Status();
}

DelegateCall DelegateStep::to_delegate_call(const KernelCall& call, Profile* profile) {
  std::ranges::transform(call.inputs, inputs_.begin(), tensor_of);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const TensorView& view = call.outputs[index];
    outputs_[index] = {view.dtype, view.shape, view.address(view.offset)};
    if (view.dtype != DType::kImage) continue;
    frames_[index] = as_mutable(view.image());
    outputs_[index].data = &frames_[index];
  }
  return {inputs_, outputs_, profile};
}

/// A delegate's outputs never overlap its inputs, and validation or a fallback reads those again.
Status DelegateStep::copy_inputs_that_are_drawn_over() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].dtype != DType::kImage) continue;
    const Image& image = *static_cast<const Image*>(inputs_[index].data);
    const auto covers_it = [&](const MutableTensor& output) {
      if (output.dtype != DType::kImage) return false;
      const Image frame = *static_cast<MutableImage*>(output.data);
      return image.buffer == nullptr && frame.buffer == nullptr &&
             Footprint(image).overlaps(Footprint(frame));
    };
    if (std::ranges::none_of(outputs_, covers_it)) continue;
    PictureCopy& copy = copies_[index];
    LUTRA_ASSIGN(copy.image, copy_picture(image, copy.pixels));
    inputs_[index].data = &copy.image;
  }
  return {};
}

Status DelegateStep::run(const KernelCall& call, Profile* profile) {
  Status status = dispatch(to_delegate_call(call, profile));
  traits.name = is_on_backend() ? backend_.name() : "cpu";
  return status;
}

Status DelegateStep::dispatch(const DelegateCall& call) {
  LUTRA_TRY(demote_if_forked());
  LUTRA_TRY(follow_warm_up());
  const bool is_validating = state_ == State::kValidating && fits_;
  if (!is_on_backend() && !is_validating) return run_on_cpu(call);
  LUTRA_TRY(copy_inputs_that_are_drawn_over());
  return is_validating ? run_validation(call) : run_on_backend(call);
}

bool DelegateStep::has_suspect_output() const {
  return std::ranges::any_of(outputs_, [](const MutableTensor& output) {
    return has_blown_up({output.dtype, output.shape, output.data});
  });
}

Status DelegateStep::in_region(const Status& status) const {
  if (status) return {};
  return in_context(join_text("the region from '", fallback_.method().nodes[0].name, "'"), status);
}

Status DelegateStep::rerun_on_cpu(const DelegateCall& call, std::string_view reason) {
  if (!context_.options.strict) return run_on_cpu(call);
  return in_region(forbid_fallback(join_text(backend_.name(), ": ", reason)));
}

Status DelegateStep::run_delegate(const DelegateCall& call) {
  for (bool must_prepare = is_released_;; must_prepare = true) {
    // Whatever its own code, a failure here must end the delegate, which is left unprepared.
    if (const Status prepared = must_prepare ? prepare_in_foreground() : Status(); !prepared) {
      return no_throw([&] { return unsupported(prepared.message()); });
    }
    Status status = no_throw([&] { return delegate_->run(call); });
    if (backend_.keeps_to_budget()) device_bytes_.set(delegate_->working_bytes());
    if (status || status.code() == ErrorCode::kCancelled || !delegate_->recover()) return status;
  }
}

Status DelegateStep::run_on_backend(const DelegateCall& call) {
  Status status = run_delegate(call);
  if (status.code() == ErrorCode::kInvalidArgument || status.code() == ErrorCode::kCancelled) {
    return status;
  }
  if (status.code() == ErrorCode::kBusy) {
    outage_ = status;
    return rerun_on_cpu(call, status.message());
  }
  if (!std::exchange(outage_, {})) fallback_.release();
  if (!status) {
    LUTRA_TRY(in_region(demote(status)));
  } else if (const std::string_view reason = delegate_->rerun_reason(); !reason.empty()) {
    return rerun_on_cpu(call, reason);
  } else if (!context_.options.checked || !has_suspect_output()) {
    return {};
  }
  LUTRA_TRY(run_on_cpu(call));
  // The inputs may be to blame, and then the CPU's result is no better.
  return status && !has_suspect_output() ? demote(unsupported("it gave NaN or infinity"))
                                         : Status();
}

Status DelegateStep::run_on_cpu(const DelegateCall& call) {
  return making_room([&] { return fallback_.run(call, allowance_); });
}

Status DelegateStep::run_validation(const DelegateCall& call) {
  const Stopwatch running;
  LUTRA_TRY(run_on_cpu(call));
  const auto run_spare = [&](const DelegateCall& spare) -> Result<bool> {
    LUTRA_TRY(run_delegate(spare));
    return delegate_->rerun_reason().empty();
  };
  Status verdict =
      no_throw([&] { return validation_.run(run_spare, call, running.milliseconds()); });
  if (verdict.code() == ErrorCode::kCancelled) return verdict;
  outage_ = verdict.code() == ErrorCode::kBusy ? verdict : Status();
  if (!outage_) return {};
  if (!verdict) return demote(verdict);
  if (validation_.is_passed()) {
    state_ = State::kTrusted;
    fallback_.release();
  }
  return {};
}

void DelegateStep::describe(NodePlacement& placement) const {
  if (state_ == State::kDemoted || !fits_) {
    add_reason(placement.reason, backend_.name(), (demotion_ ? fits_ : demotion_).message());
  } else if (!outage_) {
    add_reason(placement.reason, backend_.name(), outage_.message());
  } else if (is_on_backend()) {
    placement.backend = backend_.name();
  } else {
    placement.settled = false;
    add_reason(placement.reason, backend_.name(),
               state_ == State::kWarming ? "it is warming up" : "it is being validated");
  }
}

}  // namespace lutra
