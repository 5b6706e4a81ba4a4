// The whole public interface.
#pragma once

#include "lutra/executor.h"
#include "lutra/program.h"
#include "lutra/status.h"
#include "lutra/tensor.h"
