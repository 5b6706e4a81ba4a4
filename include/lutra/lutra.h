// The whole public interface.
#pragma once

#include "lutra/accelerators.h"
#include "lutra/color_table.h"
#include "lutra/executor.h"
#include "lutra/image.h"
#include "lutra/program.h"
#include "lutra/status.h"
#include "lutra/tensor.h"
#include "lutra/transform.h"
