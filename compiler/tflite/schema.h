// The classes that flatc makes of model.fbs.
#pragma once

#include <climits>

// An operator has this name, which Darwin's limits.h makes a macro.
#pragma push_macro("ARG_MAX")
#undef ARG_MAX
#include "compiler/tflite/model_generated.h"
#pragma pop_macro("ARG_MAX")
