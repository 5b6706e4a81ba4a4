// XNNPACK runs its loops only on a pthreadpool.
#pragma once

#include <pthreadpool.h>

#include <memory>

namespace lutra::xnnpack {

/// Null, which means the caller's thread alone, for one thread or where no more can start.
std::shared_ptr<pthreadpool> start_threads(int count);

}  // namespace lutra::xnnpack
