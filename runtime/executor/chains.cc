#include "runtime/executor/chains.h"

#include "runtime/executor/chain_kernel.h"

namespace lutra {

namespace {

/// A smaller image stays in cache anyway.
constexpr size_t kMinImageBytes = size_t{512} << 10;

bool is_tileable(const Step& step) {
  return step.unit->cpu_op() != nullptr && step.unit->kernel->traits().tileable &&
         step.reads.size() <= kMaxChainReads;
}

/// Whether neighbouring outputs read separate inputs. The middle is clear of the borders.
bool reads_without_overlap(const Step& step, Operands values) {
  const Shape& shape = values[step.writes[0]].shape;
  const std::vector<Operand> operands = select_values(values, step.unit->region.inputs);
  const auto input_for = [&](int64_t row, int64_t col) {
    return step.unit->cpu_op()->input_window(operands, {{row, row + 1}, {col, col + 1}});
  };
  const int64_t row = shape[kHeight] / 2;
  const int64_t col = shape[kWidth] / 2;
  if (row == 0 || col == 0) return false;
  const Window before = input_for(row - 1, col - 1);
  const Window after = input_for(row, col);
  return before.rows.end <= after.rows.begin && before.cols.end <= after.cols.begin;
}

std::unique_ptr<Unit> make_unit(std::span<const Step> chain, Operands values, int threads) {
  Region region{{}, {chain[0].reads[0]}, chain.back().writes};
  for (const Step& step : chain) {
    region.nodes.push_back(step.unit->region.nodes[0]);
    region.nodes.insert(region.nodes.end(), step.fused.begin(), step.fused.end());
    region.inputs.insert(region.inputs.end(), step.reads.begin() + 1, step.reads.end());
  }
  std::unique_ptr<Kernel> kernel = make_chain_kernel(chain, values, threads);
  const Kernel* borrowed = kernel.get();
  return std::make_unique<Unit>(Unit{std::move(region), borrowed, std::move(kernel)});
}

}  // namespace

std::vector<std::unique_ptr<Unit>> join_chains(const Method& method, Operands values, int threads,
                                               std::vector<Step>& steps) {
  const std::vector<int> reads = method.count_reads();
  // By step. A chain moves to the place of its last step, when all its inputs exist.
  std::vector<std::vector<Step>> chains(steps.size());
  std::vector<std::vector<Step>*> chain_ending_in(values.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    if (is_tileable(step)) {
      const ValueId input = step.reads[0];
      std::vector<Step>* earlier = chain_ending_in[input];
      if (earlier != nullptr && earlier->size() < kMaxChainLength && reads[input] == 1 &&
          byte_size(values[input].dtype, values[input].shape) >= kMinImageBytes &&
          reads_without_overlap(step, values)) {
        chains[index] = std::exchange(*earlier, {});
      }
      chain_ending_in[step.writes[0]] = &chains[index];
    }
    chains[index].push_back(step);
  }

  std::vector<std::unique_ptr<Unit>> units;
  steps.clear();
  for (std::vector<Step>& chain : chains) {
    if (chain.size() == 1) steps.push_back(std::move(chain[0]));
    if (chain.size() <= 1) continue;
    const Unit& unit = *units.emplace_back(make_unit(chain, values, threads));
    steps.push_back({&unit, {}, unit.region.inputs, unit.region.outputs, {}});
  }
  return units;
}

}  // namespace lutra
