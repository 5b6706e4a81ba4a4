# Builds the runtime's libraries from source, for platforms that have no packages of them.
include(FetchContent)

enable_language(C)
block(SCOPE_FOR VARIABLES)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  set(CMAKE_UNITY_BUILD OFF)
  set(BUILD_SHARED_LIBS OFF)
  foreach(extra IN ITEMS CPUINFO_BUILD_TOOLS CPUINFO_BUILD_UNIT_TESTS CPUINFO_BUILD_MOCK_TESTS
      CPUINFO_BUILD_BENCHMARKS BENCHMARK_ENABLE_TESTING)
    set(${extra} OFF)
  endforeach()

  FetchContent_Declare(cpuinfo
    GIT_REPOSITORY https://github.com/pytorch/cpuinfo.git
    GIT_TAG f9a03241f8c3d4ed0c9728f5d70bff873d43d4e0)
  FetchContent_MakeAvailable(cpuinfo)
  if(LUTRA_BUILD_BENCHMARKS)
    FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.8.3)
    FetchContent_MakeAvailable(benchmark)
  endif()
endblock()

# The headers must match the host's flatc. Only they are taken, and not the host's other headers.
find_path(flatbuffers_HOST_DIR flatbuffers/flatbuffers.h NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include /usr/local/include /opt/homebrew/include)
if(flatbuffers_HOST_DIR)
  set(flatbuffers_INCLUDE_DIR ${PROJECT_BINARY_DIR}/host_include)
  file(COPY ${flatbuffers_HOST_DIR}/flatbuffers DESTINATION ${flatbuffers_INCLUDE_DIR})
endif()
