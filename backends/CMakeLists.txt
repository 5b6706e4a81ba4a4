# A backend whose libraries are missing, or that is turned off, is still there to ask for. It
# declines every node, and says why.
option(LUTRA_XNNPACK "Build the XNNPACK backend, where its library is installed" ON)
option(LUTRA_VULKAN "Build the Vulkan backend, where its headers and glslc are installed" ON)

lutra_device_library(lutra_backends STATIC absent.cc)
target_link_libraries(lutra_backends PUBLIC lutra_executor)
if(LUTRA_XNNPACK)
  add_subdirectory(xnnpack)
endif()
if(LUTRA_VULKAN)
  add_subdirectory(vulkan)
endif()

foreach(backend XNNPACK VULKAN)
  string(TOLOWER lutra_${backend} target)
  if(TARGET ${target})
    target_link_libraries(lutra_backends PRIVATE ${target})
    target_compile_definitions(lutra_backends PRIVATE LUTRA_HAS_${backend})
  endif()
endforeach()
