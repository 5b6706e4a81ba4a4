# The libraries that the device runtime needs. Host-only ones are found where they are used.

function(lutra_require variable what)
  if(NOT ${variable})
    message(FATAL_ERROR "Lutra needs ${what}. On Debian, `scripts/install-packages build` installs "
                        "all that it needs, and elsewhere it lists them.")
  endif()
endfunction()

# Not every distribution ships CMake files for these, so look for the files themselves.
# A project that builds one itself, as Android's must, has a target of that name.
function(lutra_find_library name header)
  if(TARGET ${name})
    add_library(lutra::${name} ALIAS ${name})
    return()
  endif()
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  lutra_require(${name}_INCLUDE_DIR ${header})
  lutra_require(${name}_LIBRARY "the library ${name}")
  add_library(lutra::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(lutra::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

if(LUTRA_FETCH_DEPENDENCIES)
  include(${CMAKE_CURRENT_LIST_DIR}/FetchDependencies.cmake)
endif()
lutra_find_library(cpuinfo cpuinfo.h)
find_package(Threads REQUIRED)
find_path(flatbuffers_INCLUDE_DIR flatbuffers/flatbuffers.h)
find_program(FLATC flatc)
lutra_require(flatbuffers_INCLUDE_DIR flatbuffers/flatbuffers.h)
lutra_require(FLATC flatc)
