// A classifier on XNNPACK as an app would write it by hand: the yardstick for the delegate.
#pragma once

#include <functional>

#include "lutra/lutra.h"

namespace lutra::benchmarks {

/// Runs a model on the inputs that it was made for.
using Run = std::function<Result<std::span<const Tensor>>()>;

/// The input is put in XNNPACK's layout once, so a run is one call of `xnn_invoke_runtime`.
Result<Run> plain_xnnpack(const Program& program, int threads, const Tensor& planes);

}  // namespace lutra::benchmarks
