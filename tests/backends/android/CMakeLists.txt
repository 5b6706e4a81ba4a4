# The command's tests load these in place of Android's libraries.
add_library(fake_native_window SHARED fake_native_window.cc)
add_library(android_vulkan SHARED android_vulkan.cc)
lutra_configure(fake_native_window)
lutra_configure(android_vulkan)
add_dependencies(android_vulkan fake_native_window)
target_include_directories(android_vulkan SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
set_target_properties(fake_native_window PROPERTIES OUTPUT_NAME nativewindow)
set_target_properties(android_vulkan PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1 NO_SONAME ON)
