#include "runtime/executor/control_flow.h"

#include "runtime/program/limits.h"

namespace lutra {

Result<Tensor> ControlFlow::read(const Source& source) const {
  if (!source.stage) return inputs_[source.position];
  const Plan* plan = runners_[*source.stage].plan();
  if (kHasBlocks && plan == nullptr) return invalid("a result lies in a branch that has not run");
  return plan->outputs()[source.position];
}

Result<bool> ControlFlow::holds(const Source& flag) const {
  LUTRA_ASSIGN(const Tensor tensor, read(flag));
  if (tensor.shape != Shape{1}) return invalid("a condition has shape ", tensor.shape);
  return *static_cast<const uint8_t*>(tensor.data) != 0;
}

Status ControlFlow::gather(const Stage& stage, std::vector<Tensor>& gathered) const {
  gathered.resize(stage.inputs.size());
  for (size_t input = 0; input < gathered.size(); ++input) {
    const auto other = std::ranges::find(stage.alternatives, input, &Alternative::input);
    const bool is_replaced = kHasBlocks && other != stage.alternatives.end() &&
                             iterations_[other->block] >= other->iterations;
    LUTRA_ASSIGN(gathered[input], read(is_replaced ? other->source : stage.inputs[input]));
  }
  return {};
}

Result<size_t> ControlFlow::after(size_t stage) {
  if constexpr (!kHasBlocks) return stage + 1;
  if (const std::optional<size_t> closed = method_.stages[stage].closes) {
    const StagedBlock& block = method_.blocks[*closed];
    LUTRA_ASSIGN(const bool again, block.again ? holds(*block.again) : false);
    if (again) {
      if (++repetitions_ >= kMaxIterations) {
        return invalid("loop '", block.name, "' has not ended after ", kMaxIterations,
                       " iterations, the limit for all the loops of one run");
      }
      ++iterations_[*closed];
      return block.first_stage;
    }
  }
  for (++stage; stage < method_.stages.size();) {
    const std::optional<size_t> opened = method_.stages[stage].opens;
    if (!opened) break;
    LUTRA_ASSIGN(const bool is_taken, holds(method_.blocks[*opened].condition));
    iterations_[*opened] = is_taken ? 1 : 0;
    if (is_taken) break;
    stage = method_.blocks[*opened].last_stage + 1;
  }
  return stage;
}

}  // namespace lutra
