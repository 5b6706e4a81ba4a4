#include "runtime/executor/schedule.h"

#include <algorithm>
#include <map>

#include "runtime/executor/cpu.h"
#include "runtime/executor/kernel_registry.h"

namespace lutra {

namespace {

constexpr std::string_view kCpu = "cpu";

class Scheduler {
 public:
  Scheduler(const ProgramData& program, const Method& method, const ExecutorOptions& options,
            Isa isa)
      : program_(program),
        method_(method),
        options_(options),
        isa_(isa),
        reads_(method.count_reads()) {}

  Result<Schedule> run() && {
    schedule_.method = &method_;
    for (const Node& node : method_.nodes) {
      schedule_.placement.push_back(
          {std::string(node.op.name()), node.name, std::string(kCpu), {}});
    }
    LUTRA_TRY(find_shape_arithmetic());

    // A region is a run of consecutive nodes, so regions cannot depend on each other in a cycle.
    std::vector<const Node*> claimed;
    Backend* owner = nullptr;
    for (const Node& node : method_.nodes) {
      if (schedule_.shape_kernels[index_of(node)] != nullptr) continue;
      Backend* backend = first_backend_for(node);
      if (backend != owner) LUTRA_TRY(add_units(owner, std::exchange(claimed, {})));
      owner = backend;
      claimed.push_back(&node);
    }
    LUTRA_TRY(add_units(owner, claimed));
    return std::move(schedule_);
  }

 private:
  size_t index_of(const Node& node) const { return &node - method_.nodes.data(); }

  Result<const Kernel*> cpu_kernel(const Node& node) const {
    const DerivedCache::Key key{&node, options_.kernels, static_cast<int>(isa_)};
    const Result<const Kernel*> kernel = program_.cache.get_or_make<Kernel>(key, [&] {
      const std::vector<Operand> inputs = select_values(method_.values, node.inputs);
      KernelResult made = options_.kernels->create({node.op, inputs, isa_});
      for (const Operand& input : inputs) evict_if_large(input);
      return made;
    });
    return kernel ? kernel : in_context(node.label(), kernel.error());
  }

  /// Large constants are weights, of which a kernel keeps a packed copy.
  void evict_if_large(const Operand& input) const {
    constexpr size_t kLeastBytes = 16 << 10;
    if (input.data == nullptr) return;
    const std::span bytes(static_cast<const std::byte*>(input.data),
                          byte_size(input.dtype, input.shape));
    if (bytes.size() < kLeastBytes) return;
    program_.file.evict(bytes);
    program_.weights.evict(bytes);
  }

  Status find_shape_arithmetic() {
    std::vector<bool>& decides = schedule_.decides_shape;
    decides.resize(method_.values.size());
    schedule_.shape_kernels.resize(method_.nodes.size());
    for (size_t index = method_.nodes.size(); index-- > 0;) {
      const Node& node = method_.nodes[index];
      const OpDef& def = node.op.def();
      const bool needed =
          std::ranges::any_of(node.outputs, [&](ValueId id) { return decides[id]; });
      if (needed || def.reads_only_shapes) {
        LUTRA_ASSIGN(schedule_.shape_kernels[index], cpu_kernel(node));
      }
      if (def.reads_only_shapes) continue;
      for (size_t position = 0; position < node.inputs.size(); ++position) {
        if (needed || has_input(def.shape_inputs, position)) decides[node.inputs[position]] = true;
      }
    }
    return {};
  }

  void note_refusal(const Node& node, const Backend& backend, const Status& why) {
    std::string& reason = schedule_.placement[index_of(node)].reason;
    reason += join_text(reason.empty() ? "" : "; ", backend.name(), ": ", why.message());
  }

  Backend* first_backend_for(const Node& node) {
    for (Backend* backend : options_.backends) {
      const Status verdict = backend->supports(method_, node);
      if (verdict) return backend;
      note_refusal(node, *backend, verdict);
    }
    return nullptr;
  }

  Region make_region(std::vector<const Node*> nodes) const {
    Region region{std::move(nodes), {}, {}};
    std::map<ValueId, int> reads_inside;
    for (const Node* node : region.nodes) {
      for (const ValueId input : node->inputs) {
        const bool is_new = !reads_inside.contains(input);
        if (is_new && method_.values[input].data == nullptr) region.inputs.push_back(input);
        ++reads_inside[input];
      }
      for (const ValueId output : node->outputs) reads_inside[output] = 0;
    }
    for (const Node* node : region.nodes) {
      for (const ValueId output : node->outputs) {
        if (reads_[output] > reads_inside[output]) region.outputs.push_back(output);
      }
    }
    return region;
  }

  bool try_delegate(Backend& backend, const std::vector<const Node*>& nodes) {
    Region region = make_region(nodes);
    Result<std::unique_ptr<Kernel>> kernel = backend.compile(method_, region);
    if (kernel && *kernel == nullptr) kernel = unsupported("it built no kernel");
    for (const Node* node : nodes) {
      if (kernel) {
        schedule_.placement[index_of(*node)].backend = backend.name();
      } else {
        note_refusal(*node, backend, kernel.error());
      }
    }
    if (!kernel) return false;
    schedule_.units.push_back({std::move(region), kernel->get(), *std::move(kernel)});
    return true;
  }

  Status add_units(Backend* backend, const std::vector<const Node*>& nodes) {
    if (backend != nullptr && try_delegate(*backend, nodes)) return {};
    for (const Node* node : nodes) {
      if (options_.strict && !options_.backends.empty()) {
        return unsupported(node->label(), ": strict mode forbids running it on the CPU (",
                           schedule_.placement[index_of(*node)].reason, ")");
      }
      LUTRA_ASSIGN(const Kernel* kernel, cpu_kernel(*node));
      schedule_.units.push_back({{{node}, node->inputs, node->outputs}, kernel});
    }
    return {};
  }

  const ProgramData& program_;
  const Method& method_;
  const ExecutorOptions& options_;
  Isa isa_;
  std::vector<int> reads_;
  Schedule schedule_;
};

}  // namespace

Result<Schedule> make_schedule(const ProgramData& program, const Method& method,
                               const ExecutorOptions& options) {
  if (std::ranges::count(options.backends, nullptr) > 0) return invalid("a backend is null");
  LUTRA_ASSIGN(const Isa isa, choose_isa(options.isa));
  return Scheduler(program, method, options, options.fp16 ? with_half_precision(isa) : isa).run();
}

}  // namespace lutra
