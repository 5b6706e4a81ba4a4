#include "backends/xnnpack/threads.h"

#include <pthread.h>

#include <vector>

namespace lutra::xnnpack {

namespace {

/// pthreadpool would wait for ever for a thread that failed to start.
bool can_start(int count) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  const auto pass = [](void* mutex) -> void* {
    pthread_mutex_lock(static_cast<pthread_mutex_t*>(mutex));
    pthread_mutex_unlock(static_cast<pthread_mutex_t*>(mutex));
    return nullptr;
  };
  std::vector<pthread_t> threads(count);
  int started = 0;
  pthread_mutex_lock(&gate);
  while (started < count && pthread_create(&threads[started], nullptr, pass, &gate) == 0) ++started;
  pthread_mutex_unlock(&gate);
  for (int index = 0; index < started; ++index) pthread_join(threads[index], nullptr);
  return started == count;
}

}  // namespace

std::shared_ptr<pthreadpool> start_threads(int count) {
  if (count == 1 || !can_start(count - 1)) return nullptr;
  return {pthreadpool_create(count), pthreadpool_destroy};
}

}  // namespace lutra::xnnpack
