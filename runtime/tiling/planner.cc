#include "runtime/tiling/planner.h"

#include "runtime/tiling/budget/policy.h"
#include "runtime/tiling/cache_policy.h"

namespace lutra::tiling {

Result<Plan> make_plan(const Schedule& schedule, std::span<const Tensor> inputs,
                       ThreadPool& threads, const MemoryAllowance& allowance) {
  const Method& method = *schedule.method;
  LUTRA_ASSIGN(Shapes shapes, resolve_shapes(schedule, inputs));
  LUTRA_ASSIGN(const Steps steps, schedule.make_steps(shapes.values));
  Plan plan(method, std::move(shapes), allowance);
  const auto chained = [&](const Steps& some) {
    return kHasChains ? tile_for_cache(method, some, plan.values(), threads) : some;
  };
  // An app may use its own arena for other things between runs.
  const bool has_prologue =
      kHasPrologues && !allowance.arena &&
      std::ranges::any_of(steps, [](const auto& step) { return step->is_invariant; });
  if (has_prologue) {
    Steps prologue;
    Steps rest;
    for (const auto& step : steps) (step->is_invariant ? prologue : rest).push_back(step);
    std::ranges::move(chained(rest), std::back_inserter(prologue));
    plan.lay_out(std::move(prologue), threads, true);
  }
  if (!has_prologue || !plan.check_fit(allowance)) plan.lay_out(chained(steps), threads);
  if constexpr (kHasTiling) tile_for_budget(method, steps, plan, threads, allowance);
  return plan;
}

}  // namespace lutra::tiling
