# The libraries that the device runtime needs. Host-only ones are found where they are used.

# Not every distribution ships CMake files for these, so look for the files themselves.
function(lutra_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(lutra::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(lutra::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

lutra_find_library(cpuinfo cpuinfo.h)
lutra_find_library(pthreadpool pthreadpool.h)
find_path(flatbuffers_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_program(FLATC flatc REQUIRED)
