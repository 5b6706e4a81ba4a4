// Does with a program all that an app might, within a small amount of memory and time.
#pragma once

#include "lutra/lutra.h"

namespace lutra::test {

/// Whether its first method ran. The options, sizes and inputs follow from its metadata "dice".
/// A run that takes long is cancelled, so only one that ignores that looks like a hang.
/// It uses `backend` if that is given, and otherwise sometimes XNNPACK.
bool exercise(const Program& program, const std::shared_ptr<Backend>& backend = nullptr);

}  // namespace lutra::test
