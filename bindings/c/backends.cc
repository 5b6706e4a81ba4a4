// In a file of their own, so that a static link takes a backend only if the app asks for it.
#include "bindings/c/handles.h"

lutra_backend* lutra_xnnpack_backend() { return new lutra_backend{lutra::xnnpack_backend()}; }

lutra_backend* lutra_vulkan_backend(const char* cache_folder) {
  return new lutra_backend{lutra::vulkan_backend({lutra::c::or_empty(cache_folder)})};
}

lutra_backend* lutra_arm_backend() { return new lutra_backend{lutra::arm_backend()}; }

lutra_backend* lutra_coreml_backend(const char* cache_folder, uint64_t cache_bytes) {
  lutra::CoreMlOptions options{lutra::c::or_empty(cache_folder)};
  if (cache_bytes > 0) options.cache_bytes = cache_bytes;
  return new lutra_backend{lutra::coreml_backend(options)};
}

void lutra_backend_free(lutra_backend* backend) { delete backend; }
