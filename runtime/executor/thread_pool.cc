#include "runtime/executor/thread_pool.h"

#include <pthreadpool.h>

#include <span>

#include "runtime/ops/operand.h"

namespace lutra {

Result<ThreadPool> ThreadPool::create(int threads) {
  LUTRA_TRY(expect_between("the thread count", threads, 1, kMaxThreads));
  ThreadPool pool;
  if (threads == 1) return pool;
  pool.shares_ = std::vector<Share>(threads);
  pool.pool_.reset(pthreadpool_create(threads));
  if (!pool.pool_) return make_error(ErrorCode::kOutOfMemory, "cannot start ", threads, " threads");
  return pool;
}

void ThreadPool::dispatch(int64_t count, const void* body, Invoke invoke) {
  struct Loop {
    std::span<Share> shares;
    const void* body;
    Invoke invoke;
  };
  const int64_t workers = std::min<int64_t>(count, size());
  if (workers <= 0) return;
  Loop loop{std::span(shares_).first(workers), body, invoke};
  for (int64_t worker = 0; worker < workers; ++worker) {
    shares_[worker].next.store(count * worker / workers, std::memory_order_relaxed);
    shares_[worker].end = count * (worker + 1) / workers;
  }

  const auto work = [](void* context, size_t worker) {
    const Loop& job = *static_cast<const Loop*>(context);
    // A worker that finishes early helps the others, which evens out big and little cores.
    for (size_t turn = 0; turn < job.shares.size(); ++turn) {
      Share& share = job.shares[(worker + turn) % job.shares.size()];
      const auto claim = [&] { return share.next.fetch_add(1, std::memory_order_relaxed); };
      for (int64_t task = claim(); task < share.end; task = claim()) {
        job.invoke(job.body, task, static_cast<int>(worker));
      }
    }
  };
  pthreadpool_parallelize_1d(workers > 1 ? pool_.get() : nullptr, work, &loop, workers,
                             PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}

void ThreadPool::rest() {
  if (!pool_) return;
  pthreadpool_parallelize_1d(
      pool_.get(), [](void* /*context*/, size_t /*worker*/) {}, nullptr, shares_.size(),
      PTHREADPOOL_FLAG_YIELD_WORKERS);
}

void ThreadPool::Destroy::operator()(pthreadpool* pool) const { pthreadpool_destroy(pool); }

}  // namespace lutra
