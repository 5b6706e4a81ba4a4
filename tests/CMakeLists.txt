# A cross build has no GoogleTest binaries, and compiles them from source.
set(LUTRA_GOOGLETEST_SOURCE "" CACHE PATH "GoogleTest's source, to use instead of its package")
if(LUTRA_GOOGLETEST_SOURCE)
  add_subdirectory(${LUTRA_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest CONFIG QUIET)
endif()
if(NOT TARGET GTest::gmock_main)
  message(STATUS "GoogleTest is not installed, so there is no lutra_tests target")
  return()
endif()

# The code under test is optimised fully, and the tests need not be. Those that loop over pixels take
# -O1. The others take -O0, except where qemu will run them.
set(LUTRA_LOOPING_TEST_FLAGS $<$<CONFIG:Release>:-O1>)
set(LUTRA_PLAIN_TEST_FLAGS $<$<CONFIG:Release,Sanitize>:-O0>)

function(lutra_test_objects target flags)
  add_library(${target} OBJECT ${ARGN})
  lutra_configure(${target})
  target_compile_options(${target} PRIVATE ${flags})
  target_link_libraries(${target} PUBLIC lutra_ir GTest::gmock)
endfunction()

lutra_test_objects(lutra_test_models ${LUTRA_LOOPING_TEST_FLAGS}
  support/models.cc
  support/test_tensor.cc)

lutra_test_objects(lutra_test_support ${LUTRA_LOOPING_TEST_FLAGS}
  support/allocations.cc
  support/color_checks.cc
  support/kernel_check.cc
  support/test_image.cc)

add_subdirectory(frozen)
add_subdirectory(fuzz)
add_subdirectory(safety)

lutra_test_objects(lutra_kernel_tests ${LUTRA_LOOPING_TEST_FLAGS}
  kernels/attention_test.cc
  kernels/color_test.cc
  kernels/conv_test.cc
  kernels/copy_test.cc
  kernels/dynamic_test.cc
  kernels/elementwise_test.cc
  kernels/fourier_test.cc
  kernels/grade_test.cc
  kernels/half_test.cc
  kernels/image_test.cc
  kernels/integer_test.cc
  kernels/logic_test.cc
  kernels/lut_test.cc
  kernels/norm_test.cc
  kernels/pieces_test.cc
  kernels/pool_test.cc
  kernels/recurrent_test.cc
  kernels/registry_test.cc
  kernels/resize_test.cc
  kernels/scalar_test.cc
  kernels/search_test.cc
  kernels/sme_test.cc
  kernels/sparse_test.cc
  kernels/tiles_test.cc
  kernels/warp_test.cc
  kernels/winograd_test.cc)
target_link_libraries(lutra_kernel_tests PUBLIC lutra_samples)

lutra_test_objects(lutra_test_graphs ${LUTRA_PLAIN_TEST_FLAGS}
  support/random_graph.cc
  support/random_network.cc)

# All else that ships in an app. These link no more of the compiler than lutra_ir.
lutra_test_objects(lutra_runtime_tests ${LUTRA_PLAIN_TEST_FLAGS}
  backends/cases.cc
  backends/conformance_test.cc
  backends/fallback_test.cc
  backends/partition_test.cc
  backends/vulkan_integer_test.cc
  backends/vulkan_layer_test.cc
  backends/vulkan_test.cc
  backends/vulkan_tiles_test.cc
  backends/xnnpack_int8_test.cc
  backends/xnnpack_nan_test.cc
  backends/xnnpack_shapes_test.cc
  backends/xnnpack_transformer_test.cc
  bindings/c_api_test.cc
  bindings/self_test_test.cc
  color/cube_test.cc
  color/fit_test.cc
  color/picture_test.cc
  frozen/frozen_test.cc
  runtime/aliasing_test.cc
  runtime/alignment_test.cc
  runtime/blocks_test.cc
  runtime/chain_test.cc
  runtime/compressed_test.cc
  runtime/executor_test.cc
  runtime/image_buffer_test.cc
  runtime/numerics_test.cc
  runtime/pixels_test.cc
  runtime/planner_test.cc
  runtime/precision_test.cc
  runtime/program_test.cc
  runtime/stages_test.cc
  runtime/state_test.cc
  backends/colors_test.cc
  runtime/thread_pool_test.cc
  runtime/tiling_test.cc
  runtime/topology_test.cc)
target_link_libraries(lutra_runtime_tests PUBLIC
  lutra_samples lutra_schema lutra_self_test lutra::cpuinfo)
if(TARGET lutra_vulkan)
  target_sources(lutra_runtime_tests PRIVATE
    backends/android/hardware_buffer_test.cc
    backends/app_device.cc
    backends/vulkan_frames_test.cc)
  target_include_directories(lutra_runtime_tests SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  add_subdirectory(backends/android)
endif()

# These need the compiler's passes, or a backend's offline half.
lutra_test_objects(lutra_compiler_tests ${LUTRA_PLAIN_TEST_FLAGS}
  backends/coreml_border_test.cc
  backends/coreml_cache_test.cc
  backends/coreml_self_test_test.cc
  backends/coreml_test.cc
  backends/coreml_weights_test.cc
  backends/tosa_test.cc
  compiler/assembler_test.cc
  compiler/decisions_test.cc
  compiler/passes_test.cc
  compiler/rules_test.cc
  compiler/siblings_test.cc
  runtime/frames_test.cc
  support/spellings.cc)
target_link_libraries(lutra_compiler_tests PUBLIC
  lutra_arm_offline lutra_compiler lutra_coreml_offline lutra_self_test lutra_frozen)

function(lutra_test_program target)
  lutra_executable(${target})
  # The linker keeps the first copy of an inline function, so the optimised objects come first.
  target_link_libraries(${target} PRIVATE lutra_test_models lutra_test_support ${ARGN} GTest::gmock_main)
endfunction()

lutra_test_program(lutra_tests
  lutra_kernel_tests lutra_test_graphs lutra_runtime_tests lutra_compiler_tests)
add_test(NAME lutra_tests COMMAND lutra_tests)

# The same tests in three parts, so that a cross or sanitizer build compiles only what it runs.
lutra_test_program(kernel_tests lutra_kernel_tests)
lutra_test_program(runtime_tests lutra_test_graphs lutra_runtime_tests)
lutra_test_program(compiler_tests lutra_test_graphs lutra_compiler_tests)
set_target_properties(kernel_tests runtime_tests compiler_tests PROPERTIES EXCLUDE_FROM_ALL ON)

# The command's tests load it in place of Vulkan's own library.
add_library(failing_vulkan SHARED backends/failing_vulkan.cc)
lutra_configure(failing_vulkan)
set_target_properties(failing_vulkan PROPERTIES
  OUTPUT_NAME vulkan SUFFIX .so.1 NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY failing)

if(TARGET lutra_arm)
  add_subdirectory(backends/arm)
endif()
