#include "backends/vulkan/tuner.h"

#include <cmath>

#include "backends/vulkan/prepared_run.h"

namespace lutra::vulkan {

namespace {

/// By step: a digest of what decides its speed. Steps with no dispatch are left out.
std::map<size_t, Digest> digest_steps(const DispatchList& list) {
  std::map<size_t, Digest> digests;
  for (size_t next = 0; const auto& [step, end] : list.steps) {
    Digester digester;
    for (; next < end; ++next) {
      const Dispatch& dispatch = list.dispatches[next];
      const Variant variant = list.variant_of(dispatch);
      digester.add(variant.shader, variant.constants, dispatch.threads(), dispatch.thread_work);
    }
    digests[step] = digester.digest();
  }
  return digests;
}

}  // namespace

Status time_tunings(const std::shared_ptr<const Gpu>& gpu, const Method& method, Operands values,
                    Choices choices, size_t budget) {
  // A smaller gain may be noise.
  constexpr double kMargin = 0.95;
  const Device& device = *gpu->device;
  Timings& timings = *gpu->timings;
  if (!timings.is_kept() || device.timestamp_bits() == 0) return {};
  std::map<size_t, Digest> steps;
  std::vector<double> best;
  Timings::Ranks ranks;
  for (size_t rank = 0; rank < device.traits().tunings.size(); ++rank) {
    std::ranges::fill(choices.tunings, rank);
    Lowering lowering(method, values, device.traits(), choices);
    LUTRA_ASSIGN(RunPlan plan, plan_whole(lowering, budget));
    if (rank == 0) steps = digest_steps(plan.lists[0]);
    if (std::ranges::all_of(
            steps, [&](const auto& step) { return timings.find(step.second).has_value(); })) {
      return {};
    }
    Weights weights(device);
    LUTRA_ASSIGN(const std::unique_ptr run,
                 PreparedRun::create(gpu, method, weights, std::move(plan)));
    LUTRA_ASSIGN(const std::vector<double> times, run->time_steps());
    best.resize(times.size(), HUGE_VAL);
    for (const auto& [step, digest] : steps) {
      if (times[step] >= kMargin * best[step]) continue;
      best[step] = times[step];
      ranks[digest] = static_cast<uint8_t>(rank);
    }
  }
  timings.add(ranks);
  return {};
}

void recall_tunings(const Gpu& gpu, const Method& method, Operands values, Choices& choices) {
  std::ranges::fill(choices.tunings, 0);
  if (gpu.timings->is_empty()) return;
  const GpuTraits& traits = gpu.device->traits();
  Lowering lowering(method, values, traits, choices);
  const Result<RunPlan> plan = plan_whole(lowering, SIZE_MAX);
  if (!plan) return;
  for (const auto& [step, digest] : digest_steps(plan->lists[0])) {
    const uint8_t rank = gpu.timings->find(digest).value_or(0);
    const Node& node = *lowering.steps()[step].region.nodes[0];
    if (rank < traits.tunings.size()) choices.tunings[method.index_of(node)] = rank;
  }
}

}  // namespace lutra::vulkan
