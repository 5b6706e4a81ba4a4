// Does with a program all that an app might, within a small amount of memory and time.
#pragma once

#include "lutra/lutra.h"

namespace lutra::test {

/// Whether its first method ran. The options, sizes and inputs follow from its metadata "dice".
/// A run that takes long is cancelled, so only one that ignores that looks like a hang.
bool exercise(const Program& program);

}  // namespace lutra::test
