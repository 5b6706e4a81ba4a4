// The public interface, but for lutra/backend.h and lutra/vulkan.h.
#pragma once

#include "lutra/accelerators.h"
#include "lutra/color_table.h"
#include "lutra/executor.h"
#include "lutra/hardware_buffer.h"
#include "lutra/image.h"
#include "lutra/image_buffer.h"
#include "lutra/program.h"
#include "lutra/status.h"
#include "lutra/tensor.h"
#include "lutra/transform.h"
