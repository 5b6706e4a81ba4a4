#include "backends/vulkan/recording.h"

namespace lutra::vulkan {

namespace {

constexpr std::string_view kTimeAction = "time the steps";

}  // namespace

Recording::Recording(const Device& device, Pipelines& pipelines, const Workspace& workspace,
                     const DispatchList& list)
    : device_(device),
      pipelines_(pipelines),
      list_(list),
      bindings_(device, workspace, list),
      submissions_(cut_into_submissions(list.dispatches)) {}

Status Recording::create(Weights& weights) {
  LUTRA_TRY(bindings_.create(weights, pipelines_.set_layout()));
  LUTRA_ASSIGN(commands_, record(VK_NULL_HANDLE, 0));
  return {};
}

double Recording::work() const {
  double total = 1;
  for (const Submission& submission : submissions_) total += static_cast<double>(submission.work);
  return total;
}

Status Recording::record_piece(const Commands& commands, const Submission::Piece& piece) const {
  const Api& vk = device_.api();
  const Dispatch& dispatch = list_.dispatches[piece.dispatch];
  LUTRA_ASSIGN(VkPipeline pipeline, pipelines_.find(list_.variant_of(dispatch)));
  commands.barrier();
  vk.vkCmdBindPipeline(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vk.vkCmdBindDescriptorSets(commands.handle(), VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(),
                             0, 1, &bindings_.set_of(piece.dispatch), 0, nullptr);
  commands.dispatch(pipelines_.layout(), dispatch.head, piece.threads, dispatch.parameters);
  return {};
}

Result<std::vector<Commands>> Recording::record(VkQueryPool queries,
                                                VkCommandBufferUsageFlags usage) const {
  const Api& vk = device_.api();
  std::vector<Commands> all;
  uint32_t query = 0;
  // Query 0 is the start, and query n is the end of step n - 1.
  const auto take_times = [&](size_t finished_dispatches) {
    for (; queries != VK_NULL_HANDLE && query <= list_.steps.size(); ++query) {
      if (query > 0 && list_.steps[query - 1].second > finished_dispatches) return;
      vk.vkCmdResetQueryPool(all.back().handle(), queries, query, 1);
      vk.vkCmdWriteTimestamp(all.back().handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries,
                             query);
    }
  };
  for (const Submission& submission : submissions_) {
    LUTRA_ASSIGN(all.emplace_back(), Commands::begin(device_, usage));
    take_times(0);
    for (const Submission::Piece& piece : submission.pieces) {
      LUTRA_TRY(record_piece(all.back(), piece));
      if (piece.threads.end == list_.dispatches[piece.dispatch].threads()) {
        take_times(piece.dispatch + 1);
      }
    }
    all.back().barrier(true);
    LUTRA_TRY(all.back().end());
  }
  return all;
}

Status Recording::record_timed() {
  const Api& vk = device_.api();
  auto pool = make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
  pool.queryType = VK_QUERY_TYPE_TIMESTAMP;
  pool.queryCount = list_.steps.size() + 1;
  LUTRA_ASSIGN(queries_,
               device_.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool, pool, kTimeAction));
  LUTRA_ASSIGN(timed_commands_, record(queries_.get(), 0));
  return {};
}

Status Recording::read_times(std::span<double> times) const {
  const Api& vk = device_.api();
  std::vector<uint64_t> ticks(list_.steps.size() + 1);
  LUTRA_TRY(
      check(vk.vkGetQueryPoolResults(device_.handle(), queries_.get(), 0, ticks.size(),
                                     std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            kTimeAction));
  const uint64_t mask = UINT64_MAX >> (64 - device_.timestamp_bits());
  const double tick = device_.properties().limits.timestampPeriod / 1e6;
  for (size_t step = 0; step < list_.steps.size(); ++step) {
    times[list_.steps[step].first] +=
        tick * static_cast<double>((ticks[step + 1] - ticks[step]) & mask);
  }
  return {};
}

Status Recording::run(const ThreadPool& threads, const RunProgress& progress,
                      std::span<double> times) {
  if (!times.empty() && timed_commands_.empty()) LUTRA_TRY(record_timed());
  const double total = work();
  double done = 0;
  for (size_t index = 0; index < submissions_.size(); ++index) {
    progress.show(done / total);
    if (threads.is_stopped()) return make_error(ErrorCode::kCancelled, "the run was cancelled");
    LUTRA_TRY((times.empty() ? commands_ : timed_commands_)[index].run());
    done += static_cast<double>(submissions_[index].work);
  }
  return times.empty() ? Status() : read_times(times);
}

Status Recording::queue() {
  if (queued_commands_.empty()) {
    LUTRA_ASSIGN(queued_commands_,
                 record(VK_NULL_HANDLE, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
  }
  for (const Commands& commands : queued_commands_) {
    LUTRA_TRY(device_.submit(commands.handle(), VK_NULL_HANDLE));
  }
  return {};
}

}  // namespace lutra::vulkan
