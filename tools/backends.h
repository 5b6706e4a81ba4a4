// The backends that the command line names.
#pragma once

#include "lutra/executor.h"
#include "tools/commands.h"

namespace lutra::tools {

ExecutorOptions executor_options(const SessionArguments& arguments);

/// Says on standard error which nodes missed the backend that was asked for, and why.
void note_fallbacks(const Executor& executor);

}  // namespace lutra::tools
