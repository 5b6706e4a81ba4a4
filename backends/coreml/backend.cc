// The backend, and the delegate that runs one payload.
#include "backends/coreml/border.h"
#include "backends/coreml/model_cache.h"
#include "runtime/delegate/graph_access.h"
#include "runtime/program/payload.h"

namespace lutra::coreml {

namespace {

constexpr std::string_view kOutOfRange = "it met an index or a number that it cannot compute with";

class PackageDelegate final : public Delegate {
 public:
  PackageDelegate(const Subgraph& subgraph, Package package, Framework& framework,
                  ModelCache& cache)
      : input_ids_(subgraph.inputs()),
        output_ids_(subgraph.outputs()),
        package_(std::move(package)),
        alarm_port_{package_.alarm},
        framework_(framework),
        cache_(cache) {}

  /// Loading can take seconds, so a refusal stands until the app next comes to the foreground.
  Status load() {
    if (cached_.model) return {};
    const uint64_t activations = framework_.activations();
    if (std::exchange(activations_at_load_, activations) == activations) return refusal_;
    Result<CachedModel> cached = cache_.load(package_);
    refusal_ = cached.error();
    if (cached) cached_ = *std::move(cached);
    return refusal_;
  }

  /// Core ML would refuse other shapes only when running.
  Status prepare(Operands values) override {
    inputs_.clear();
    outputs_.clear();
    for (size_t index = 0; index < input_ids_.size(); ++index) {
      const PackageInput& input = package_.inputs[index];
      const Operand& value = values[input_ids_[index]];
      if (input.name.empty()) continue;
      if (input.is_picture && value.dtype != DType::kImage) {
        return unsupported("its payload takes a picture for '", input.name, "'");
      }
      const Shape shape = input.feature_shape(value.shape);
      const auto accepts = [&](const ShapeRange& range) { return lies_in(shape, range); };
      if (std::ranges::none_of(input.shapes, accepts)) {
        return unsupported("its payload does not take ", shape, " for '", input.name, "'");
      }
      LUTRA_TRY(add_border(inputs_, input, value));
    }
    for (size_t index = 0; index < output_ids_.size(); ++index) {
      LUTRA_TRY(add_border(outputs_, package_.outputs[index], values[output_ids_[index]]));
    }
    if (!package_.alarm.empty())
      LUTRA_TRY(add_border(outputs_, alarm_port_, {DType::kFloat32, {1}}));
    features_.resize(inputs_.size() + outputs_.size());
    return {};
  }

  Status run(const DelegateCall& call) override {
    alarm_ = 0;
    all_fit_ = true;
    LUTRA_TRY(load());
    LUTRA_TRY(bind(call));
    const Status status = predict();
    if (status) return {};
    // No failure is the inputs' fault.
    const bool may_pass = status.code() == ErrorCode::kBusy;
    return make_error(may_pass ? ErrorCode::kBusy : ErrorCode::kUnsupported,
                      "Core ML failed: ", status.message());
  }

  std::string_view rerun_reason() const override {
    return all_fit_ && alarm_ == 0 ? std::string_view() : kOutOfRange;
  }

 private:
  Status add_border(std::vector<Border>& borders, const Port& port, const Operand& value) {
    LUTRA_ASSIGN(borders.emplace_back(), Border::make(port, value, framework_));
    return {};
  }

  Status bind(const DelegateCall& call) {
    auto feature = features_.begin();
    auto input = inputs_.begin();
    for (size_t index = 0; index < call.inputs.size(); ++index) {
      if (package_.inputs[index].name.empty()) continue;
      LUTRA_ASSIGN(*feature++, (input++)->bind(call.inputs[index].data));
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const void* data = index < call.outputs.size() ? call.outputs[index].data : &alarm_;
      Image frame;
      if (index < call.outputs.size() && call.outputs[index].dtype == DType::kImage) {
        data = &(frame = *static_cast<const MutableImage*>(data));
      }
      LUTRA_ASSIGN(*feature++, outputs_[index].bind(data));
    }
    return {};
  }

  Status predict() {
    for (Border& input : inputs_) {
      LUTRA_ASSIGN(all_fit_, input.send());
      if (!all_fit_) return {};
    }
    const std::span features(features_);
    return cached_.model->predict(features.first(inputs_.size()), features.last(outputs_.size()),
                                  [this](size_t output, const TensorView& result) -> Status {
                                    LUTRA_ASSIGN(const bool fits, outputs_[output].receive(result));
                                    all_fit_ &= fits;
                                    return {};
                                  });
  }

  std::vector<ValueId> input_ids_;
  std::vector<ValueId> output_ids_;
  Package package_;
  Port alarm_port_;
  Framework& framework_;
  ModelCache& cache_;

  CachedModel cached_;
  Status refusal_;
  std::optional<uint64_t> activations_at_load_;

  std::vector<Border> inputs_;
  /// The last one is the alarm's, if the package has one.
  std::vector<Border> outputs_;
  /// The arrays of the inputs, and then of the outputs.
  std::vector<Feature> features_;
  float alarm_ = 0;
  bool all_fit_ = true;
};

class CoreMlBackend final : public Backend {
 public:
  CoreMlBackend(std::shared_ptr<Framework> framework, const CoreMlOptions& options)
      : framework_(std::move(framework)), cache_(*framework_, options) {}

  std::string_view name() const override { return kFormat; }
  std::string device() const override { return "Core ML, " + framework_->system_version(); }

  Status supports(const GraphNode& view, Operands /*values*/) const override {
    const std::optional<PayloadView> payload = view.payload();
    if (!payload) return unsupported("no payload covers it");
    if (payload->format == kFormat) return {};
    return unsupported("it does not run a '", payload->format, "' payload");
  }

  Result<std::unique_ptr<Delegate>> compile(const Subgraph& subgraph) override {
    const Method& method = GraphAccess::method(subgraph);
    const Payload& payload = *method.nodes[0].payload;
    LUTRA_ASSIGN(Package package, Package::read(payload.bytes, payload.values));
    if (package.inputs.size() != method.inputs.size() ||
        package.outputs.size() != method.outputs.size()) {
      return unsupported("its payload has other inputs or outputs than its nodes");
    }
    if (package.settings.target > framework_->newest_target()) {
      return unsupported("its payload needs ", payload.target, ", which is newer than this system");
    }
    auto delegate =
        std::make_unique<PackageDelegate>(subgraph, std::move(package), *framework_, cache_);
    if (Status loaded = delegate->load(); !loaded && loaded.code() != ErrorCode::kBusy)
      return loaded;
    return delegate;
  }

  bool runs_payloads() const override { return true; }
  bool takes_buffers() const override { return true; }

 private:
  std::shared_ptr<Framework> framework_;
  ModelCache cache_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<Framework> framework,
                                      const CoreMlOptions& options) {
  return std::make_shared<CoreMlBackend>(std::move(framework), options);
}

}  // namespace lutra::coreml
