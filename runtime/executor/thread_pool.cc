#include "runtime/executor/thread_pool.h"

#include <pthreadpool.h>

#include <chrono>
#include <thread>

#include "runtime/ops/operand.h"

namespace lutra {

namespace {

/// Spins at first, since the next layer is microseconds away. Then it gives way to other threads.
template <class Condition>
void wait_until(const Condition& is_met) {
  constexpr int kSpins = 1000;
  constexpr int kYields = 4000;
  for (int64_t tries = 0; !is_met(); ++tries) {
    if (tries >= kSpins + kYields) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (tries >= kSpins) {
      std::this_thread::yield();
    } else {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
      asm volatile("yield");
#endif
    }
  }
}

/// Calls `body(item)` for each item below `count`, on `pool` or else on this thread.
template <class Body>
void run_on(pthreadpool* pool, size_t count, uint32_t flags, Body body) {
  const auto call = [](void* erased, size_t item) { (*static_cast<Body*>(erased))(item); };
  pthreadpool_parallelize_1d(pool, call, &body, count, flags);
}

template <class Body>
void without_denormals(const Body& body) {
  run_on(nullptr, 1, PTHREADPOOL_FLAG_DISABLE_DENORMALS, [&](size_t /*item*/) { body(); });
}

}  // namespace

Result<ThreadPool> ThreadPool::create(int threads) {
  LUTRA_TRY(expect_between("the thread count", threads, 1, kMaxThreads));
  ThreadPool pool;
  if (threads == 1) return pool;
  pool.shares_ = std::vector<Share>(threads);
  pool.board_ = std::make_unique<Board>();
  pool.pool_.reset(pthreadpool_create(threads));
  if (!pool.pool_) return make_error(ErrorCode::kOutOfMemory, "cannot start ", threads, " threads");
  return pool;
}

void ThreadPool::Board::work(size_t worker) const {
  const auto decrement = [](std::atomic<int64_t>& number) {
    return number.fetch_sub(1, std::memory_order_relaxed) - 1;
  };
  // A worker that finishes early helps the others, which evens out big and little cores.
  for (size_t offset = 0; offset < shares.size(); ++offset) {
    const size_t owner = (worker + offset) % shares.size();
    Share& share = shares[owner];
    for (int64_t front = share.begin; decrement(share.unclaimed) >= 0 && !pool->is_stopped();
         ++front) {
      invoke(body, owner == worker ? front : decrement(share.end), static_cast<int>(worker));
    }
  }
}

void ThreadPool::Board::serve(size_t worker) {
  for (uint64_t served = 0; standing_by;) {
    uint64_t now = 0;
    wait_until([&] { return ((now = turn) % 2 == 1 && now != served) || !standing_by; });
    // Either the owner sees that this worker is inside, or the worker sees that the loop closed.
    ++inside;
    if (now % 2 == 1 && now != served && turn == now) work(worker);
    --inside;
    served = now;
  }
}

void ThreadPool::dispatch(int64_t count, const void* body, Invoke invoke) {
  if (!board_ || count <= 1) {
    without_denormals([&] {
      for (int64_t task = 0; task < count && !is_stopped(); ++task) invoke(body, task, 0);
    });
  } else {
    with_workers([&] { share_out(count, body, invoke); });
  }
}

void ThreadPool::share_out(int64_t count, const void* body, Invoke invoke) {
  Board& board = *board_;
  const int64_t workers = std::min<int64_t>(count, size());
  for (int64_t worker = 0; worker < workers; ++worker) {
    Share& share = shares_[worker];
    const int64_t end = count * (worker + 1) / workers;
    share.begin = count * worker / workers;
    share.end.store(end, std::memory_order_relaxed);
    share.unclaimed.store(end - share.begin, std::memory_order_relaxed);
  }
  board.shares = std::span(shares_).first(workers);
  board.body = body;
  board.pool = this;
  board.invoke = invoke;
  ++board.turn;
  without_denormals([&] { board.work(0); });
  ++board.turn;
  wait_until([&] { return board.inside == 0; });
}

void ThreadPool::stand_by(const void* body, Invoke invoke) {
  if (!board_ || board_->standing_by) return invoke(body, 0, 0);
  board_->standing_by = true;
  // The calling thread takes the first item, and no other ends before that one does.
  run_on(pool_.get(), shares_.size(), PTHREADPOOL_FLAG_YIELD_WORKERS, [&](size_t worker) {
    if (worker > 0) return without_denormals([&] { board_->serve(worker); });
    invoke(body, 0, 0);
    board_->standing_by = false;
  });
}

void ThreadPool::Destroy::operator()(pthreadpool* pool) const { pthreadpool_destroy(pool); }

}  // namespace lutra
