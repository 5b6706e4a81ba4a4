// A Vulkan library that passes on to the real one, at LUTRA_REAL_VULKAN. The function named in
// LUTRA_FAILING fails instead, or is missing if that name starts with a dash.
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace {

using Function = void (*)();

int lose_device() { return -4; }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" Function vkGetInstanceProcAddr(void* instance, const char* name) {
  const std::string_view failing = std::getenv("LUTRA_FAILING");
  if (failing == name) return reinterpret_cast<Function>(lose_device);
  if (failing.starts_with('-') && failing.substr(1) == name) return nullptr;
  void* real = dlopen(std::getenv("LUTRA_REAL_VULKAN"), RTLD_NOW);
  return reinterpret_cast<decltype(&vkGetInstanceProcAddr)>(dlsym(real, __func__))(instance, name);
}
