if(APPLE)
  set(system_sources core/wait_darwin.cc platform/scheduler_darwin.cc)
else()
  set(system_sources core/wait_linux.cc platform/scheduler_linux.cc)
endif()
# Each is an object of its own, so that a test can link Darwin's in its place.
set_source_files_properties(${system_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

lutra_device_library(lutra_core STATIC
  core/buffer.cc
  core/buffer_access.cc
  core/color_space.cc
  core/dims.cc
  core/error.cc
  core/footprint.cc
  core/fork_safe.cc
  core/image.cc
  core/pixel_format.cc
  core/status.cc
  core/tensor_view.cc
  core/yuv.cc
  platform/background.cc
  platform/cpu.cc
  platform/disk_cache.cc
  platform/file_tree.cc
  platform/thread_pool.cc
  platform/topology.cc
  platform/workers.cc
  ${system_sources})
target_link_libraries(lutra_core PRIVATE lutra::cpuinfo Threads::Threads)

lutra_device_library(lutra_ops STATIC
  ops/attribute.cc
  ops/axis_map.cc
  ops/catalog.cc
  ops/compressed_weight.cc
  ops/conv.cc
  ops/custom.cc
  ops/dynamic.cc
  ops/image.cc
  ops/indexing.cc
  ops/integer.cc
  ops/lut.cc
  ops/matmul.cc
  ops/movement.cc
  ops/op.cc
  ops/operand.cc
  ops/pad.cc
  ops/quantize.cc
  ops/rescale.cc
  ops/resize.cc
  ops/resize_axis.cc
  ops/search.cc
  ops/sensitivity.cc
  ops/shape.cc
  ops/sliding.cc
  ops/tiles.cc
  ops/warp.cc)
target_link_libraries(lutra_ops PUBLIC lutra_core)

lutra_device_library(lutra_program STATIC
  program/alignment.cc
  program/file_bytes.cc
  program/graph.cc
  program/limits.cc
  program/one_node.cc
  program/program.cc
  program/reader.cc
  program/region.cc
  program/sha256.cc
  program/sha256_rounds.cc
  program/weight_cache.cc)
target_link_libraries(lutra_program PUBLIC lutra_ops PRIVATE lutra_schema lutra::cpuinfo)

# Any change to these sources could change how weights are packed, so cached ones carry their digest.
file(GLOB_RECURSE packing_sources CONFIGURE_DEPENDS ../kernels/*.cc ../kernels/*.h kernel/* ops/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${packing_sources})
set(packing_digest)
foreach(source IN LISTS packing_sources)
  file(SHA256 ${source} digest)
  string(SHA256 packing_digest ${packing_digest}${digest})
endforeach()
string(SUBSTRING ${packing_digest} 0 16 packing_digest)
set_source_files_properties(program/weight_cache.cc PROPERTIES
  COMPILE_DEFINITIONS LUTRA_PACKING_DIGEST="${packing_digest}" SKIP_UNITY_BUILD_INCLUSION ON)

lutra_device_library(lutra_executor STATIC
  kernel/cpu_kernels.cc
  kernel/dense_call.cc
  kernel/expansion.cc
  kernel/kernel_registry.cc
  kernel/packer.cc
  kernel/patches.cc
  kernel/strided_copy.cc
  kernel/weight_store.cc
  plan/arena.cc
  plan/fusion.cc
  plan/kernel_step.cc
  plan/mixed_schedule.cc
  plan/plan.cc
  plan/precision.cc
  plan/runner.cc
  plan/schedule.cc
  plan/shapes.cc
  plan/stages.cc
  plan/staging.cc
  plan/state.cc
  plan/storage.cc
  tiling/budget/cutting.cc
  tiling/budget/policy.cc
  tiling/budget/stage_graph.cc
  tiling/budget/storing.cc
  tiling/budget/strips.cc
  tiling/cache_policy.cc
  tiling/planner.cc
  tiling/stage_call.cc
  tiling/tile_loop.cc
  tiling/tile_stage.cc
  tiling/tile_walk.cc
  tiling/tiling.cc
  delegate/agreement.cc
  delegate/cpu_fallback.cc
  delegate/delegate_step.cc
  delegate/delegation.cc
  delegate/expanded_weights.cc
  delegate/graph_access.cc
  delegate/partition.cc
  delegate/validation.cc
  executor/aliasing.cc
  executor/carried_state.cc
  executor/control_flow.cc
  executor/executor.cc
  executor/frame_spaces.cc)
target_link_libraries(lutra_executor PUBLIC lutra_program)
