#include "backends/vulkan/prepared_run.h"

#include <cmath>

namespace lutra::vulkan {

namespace {

constexpr std::optional<Fault> kNoFault;

}  // namespace

PreparedRun::PreparedRun(const std::shared_ptr<const Gpu>& gpu, const Method& method, RunPlan plan)
    : device_(*gpu->device), workspace_{std::move(plan)}, transfers_(gpu, workspace_, method) {}

Result<std::unique_ptr<PreparedRun>> PreparedRun::create(const std::shared_ptr<const Gpu>& gpu,
                                                         const Method& method, Weights& weights,
                                                         RunPlan plan) {
  auto run = std::make_unique<PreparedRun>(gpu, method, std::move(plan));
  Workspace& workspace = run->workspace_;
  LUTRA_TRY(workspace.allocate(*gpu->device));
  for (const DispatchList& list : workspace.plan.lists) {
    LUTRA_TRY(run->recordings_.emplace_back(*gpu->device, *gpu->pipelines, workspace, list)
                  .create(weights));
  }
  for (const Round& round : workspace.plan.rounds)
    run->work_ += run->recordings_[round.list].work();
  gpu->pipelines->save();
  return run;
}

void PreparedRun::load_tables(size_t list) {
  if (std::exchange(loaded_list_, list) == list) return;
  for (const SharedSlot& slot : workspace_.plan.lists[list].slots) {
    std::ranges::copy(std::as_bytes(std::span(slot.contents)), workspace_.data_of(slot));
  }
}

std::optional<Fault> PreparedRun::find_fault(const DispatchList& list, size_t copy) const {
  for (size_t flag = 0; flag < list.flags.size(); ++flag) {
    if (workspace_.flags(copy)[flag] != 0) return Fault{static_cast<int>(flag), &list.flags[flag]};
  }
  return std::nullopt;
}

Result<std::optional<Fault>> PreparedRun::wait_for(size_t lane) {
  if (!std::exchange(lanes_[lane].is_queued, false)) return kNoFault;
  LUTRA_TRY(lanes_[lane].after.wait());
  LUTRA_TRY(workspace_.shared.fetch());
  return find_fault(workspace_.plan.lists[0], 1 + lane);
}

Result<std::optional<Fault>> PreparedRun::wait() {
  std::optional<Fault> first;
  for (size_t age = 0; age < lanes_.size(); ++age) {
    LUTRA_ASSIGN(const std::optional<Fault> fault, wait_for((next_lane_ + age) % lanes_.size()));
    if (!first) first = fault;
  }
  return first;
}

Status PreparedRun::start(const DelegateCall& call) {
  LUTRA_TRY(transfers_.start_run(call));
  queues_ = has_run_ && workspace_.plan.rounds.size() == 1 && call.profile == nullptr &&
            transfers_.may_queue();
  return {};
}

Result<std::optional<Fault>> PreparedRun::make_way() {
  // The host must not write to the slots while a run reads them.
  return queues_ && !transfers_.needs_host(workspace_.plan.rounds[0]) ? wait_for(next_lane_)
                                                                      : wait();
}

Result<std::optional<Fault>> PreparedRun::run_round(const Round& round, const ThreadPool& threads,
                                                    const RunProgress& progress,
                                                    std::span<double> times) {
  const DispatchList& list = workspace_.plan.lists[round.list];
  Lane& lane = lanes_[0];
  load_tables(round.list);
  std::ranges::fill(workspace_.flags(), 0);
  if (!transfers_.upload(round))
    return std::optional(Fault{kIntegerTooLarge, &list.flags[kIntegerTooLarge]});
  LUTRA_TRY(workspace_.shared.publish());
  if (transfers_.has_resident_frame()) {
    LUTRA_TRY(transfers_.fetch(round, lane.before));
    LUTRA_TRY(lane.before.submit());
  }
  // The app's pictures must be free again even if the run stops here.
  const Status status =
      no_throw([&] { return recordings_[round.list].run(threads, progress, times); });
  LUTRA_TRY(lane.before.wait());
  LUTRA_TRY(status);
  LUTRA_TRY(workspace_.shared.fetch());
  if (const std::optional<Fault> fault = find_fault(list, 0)) return fault;
  transfers_.download(round);
  if (transfers_.has_resident_frame() && !round.downloads.empty()) {
    LUTRA_TRY(transfers_.deliver(round, lane.after));
    LUTRA_TRY(lane.after.submit());
    LUTRA_TRY(lane.after.wait());
  }
  return kNoFault;
}

Result<std::optional<Fault>> PreparedRun::run(const ThreadPool& threads,
                                              std::vector<StepTime>* profile) {
  if (queues_) return queue();
  const RunPlan& plan = workspace_.plan;
  const bool is_timed = profile != nullptr && device_.timestamp_bits() > 0;
  std::vector<double> times(is_timed ? plan.steps.size() : 0);
  double done = 0;
  for (const Round& round : plan.rounds) {
    const double share = recordings_[round.list].work() / work_;
    const RunProgress part = threads.progress.part(std::exchange(done, done + share), share);
    LUTRA_ASSIGN(const std::optional<Fault> fault, run_round(round, threads, part, times));
    if (fault) return fault;
  }
  has_run_ = true;
  for (size_t step = 0; is_timed && step < times.size(); ++step) {
    if (plan.steps[step].kernel.empty()) continue;
    profile->emplace_back(plan.steps[step]).milliseconds = times[step];
  }
  return kNoFault;
}

Status PreparedRun::submit_queued(const Round& round, Lane& lane) {
  const Api& vk = device_.api();
  const RunPlan& plan = workspace_.plan;
  VkBuffer shared = workspace_.shared.handle();
  LUTRA_TRY(transfers_.fetch(round, lane.before));
  vk.vkCmdFillBuffer(lane.before.commands().handle(), shared, plan.flags_offset(), plan.flag_bytes,
                     0);
  LUTRA_TRY(lane.before.submit());
  LUTRA_TRY(recordings_[0].queue());
  LUTRA_TRY(transfers_.deliver(round, lane.after));
  const VkBufferCopy flags{plan.flags_offset(), plan.flags_offset(1 + next_lane_), plan.flag_bytes};
  vk.vkCmdCopyBuffer(lane.after.commands().handle(), shared, shared, 1, &flags);
  return lane.after.submit();
}

Result<std::optional<Fault>> PreparedRun::queue() {
  const Round& round = workspace_.plan.rounds[0];
  if (transfers_.needs_host(round)) {
    const Status& meaning = workspace_.plan.lists[0].flags[kIntegerTooLarge];
    if (!transfers_.upload(round)) return std::optional(Fault{kIntegerTooLarge, &meaning});
    LUTRA_TRY(workspace_.shared.publish());
  }
  Lane& lane = lanes_[next_lane_];
  if (Status status = no_throw([&] { return submit_queued(round, lane); }); !status) {
    // No fence covers what was submitted.
    device_.wait_until_idle();
    return status;
  }
  lane.is_queued = true;
  next_lane_ = (next_lane_ + 1) % lanes_.size();
  return kNoFault;
}

Result<std::vector<double>> PreparedRun::time_steps() {
  constexpr int kRuns = 4;
  std::fill_n(workspace_.shared.data(), workspace_.plan.shared_bytes(), std::byte{});
  load_tables(0);
  LUTRA_TRY(workspace_.shared.publish());
  const ThreadPool no_threads;
  std::vector<double> least(workspace_.plan.steps.size(), HUGE_VAL);
  for (int turn = 0; turn < kRuns; ++turn) {
    std::vector<double> times(least.size());
    LUTRA_TRY(recordings_[0].run(no_threads, {}, times));
    for (size_t step = 0; step < least.size(); ++step)
      least[step] = std::min(least[step], times[step]);
  }
  return least;
}

}  // namespace lutra::vulkan
