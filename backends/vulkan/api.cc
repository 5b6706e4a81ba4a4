#include "backends/vulkan/api.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <tuple>

namespace lutra::vulkan {

namespace {

constinit std::atomic<bool> exit_has_begun{false};

/// The library stays loaded, since drivers leave threads and handlers behind.
Result<PFN_vkGetInstanceProcAddr> find_entry_point() {
  for (const char* name : {"libvulkan.so.1", "libvulkan.so"}) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (void* entry = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr) {
      return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
    }
  }
  return unsupported("this device has no Vulkan library");
}

}  // namespace

bool is_exiting() { return exit_has_begun; }

void watch_for_exit() {
  std::ignore = std::atexit([] { exit_has_begun = true; });
}

Result<VkInstance> Api::open(uint32_t version) {
  LUTRA_ASSIGN(const PFN_vkGetInstanceProcAddr find, find_entry_point());
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  if (create == nullptr) return unsupported("the Vulkan library is broken");

  auto application = make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Lutra";
  application.apiVersion = version;
  auto request = make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  request.pApplicationInfo = &application;
  VkInstance instance = nullptr;
  LUTRA_TRY(check(create(&request, nullptr, &instance), "start Vulkan"));

  Status loaded = load(instance);
  if (loaded) return instance;
  if (vkDestroyInstance != nullptr) vkDestroyInstance(instance, nullptr);
  return loaded;
}

Status Api::load(VkInstance instance) {
  LUTRA_ASSIGN(const PFN_vkGetInstanceProcAddr find, find_entry_point());
  int missing = 0;
  const auto load_one = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find(instance, name));
    missing += function == nullptr ? 1 : 0;
  };
#define LUTRA_LOAD(name) load_one(name, #name);
  LUTRA_VULKAN_FUNCTIONS(LUTRA_LOAD)
#undef LUTRA_LOAD
  return missing == 0 ? Status() : unsupported("this device's Vulkan is older than 1.1");
}

void Api::load_for_android(VkDevice device){
#define LUTRA_LOAD(name) name = reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name));
    LUTRA_ANDROID_FUNCTIONS(LUTRA_LOAD)
#undef LUTRA_LOAD
}

Status check(VkResult result, std::string_view action) {
  switch (result) {
    case VK_SUCCESS:
      return {};
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return make_error(ErrorCode::kOutOfMemory, "cannot ", action, ": out of memory");
    case VK_ERROR_DEVICE_LOST:
      return unsupported("cannot ", action, ": the device is lost");
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return unsupported("cannot ", action, ": there is no driver for Vulkan 1.1");
    default:
      return unsupported("cannot ", action, ": Vulkan error ", static_cast<int>(result));
  }
}

}  // namespace lutra::vulkan
