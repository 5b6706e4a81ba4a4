find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
if(VULKAN_INCLUDE_DIR AND LUTRA_FETCH_DEPENDENCIES AND NOT GLSLANG)
  lutra_fetch_glslang(GLSLANG)
endif()
find_program(GLSLANG NAMES glslang glslangValidator)
if(LUTRA_VULKAN STREQUAL AUTO AND NOT (VULKAN_INCLUDE_DIR AND GLSLANG))
  message(STATUS "Vulkan's headers or glslang are not installed, so its backend is left out")
  return()
endif()
lutra_require(VULKAN_INCLUDE_DIR "Vulkan's headers, unless LUTRA_VULKAN is OFF")
lutra_require(GLSLANG "glslang, unless LUTRA_VULKAN is OFF")

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/spirv)
# Each shader becomes a list of numbers. The names are in the order of `Shader`. One that ends in
# _half, _dot or _filtered is its source with HALF, DOT or FILTERED defined.
foreach(name attention attention_half begin_picture check_vertices conv conv_half copy_plane depthwise
             draw dynamic dynamic_dot encode fetch_yuv gather grade grade_filtered int_conv
             int_conv_dot int_map logic lookup map normalize paint pool product reduce resample
             round_rows sample scan warp winograd)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/spirv/${name}.inc)
  set(source ${name})
  set(definition)
  if(name MATCHES "^(.+)_(half|dot|filtered)$")
    set(source ${CMAKE_MATCH_1})
    string(TOUPPER -D${CMAKE_MATCH_2} definition)
  endif()
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${source}.comp)
  add_custom_command(OUTPUT ${output}
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.1 -g0 -x --depfile ${output}.d ${definition}
            -I${PROJECT_SOURCE_DIR} ${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${output}.d)
  list(APPEND compiled_shaders ${output})
  string(APPEND shader_arrays "constexpr uint32_t ${name}_words[] = {\n#include \"${name}.inc\"\n};\n")
  string(APPEND shader_table "{\"${name}\", ${name}_words},\n")
endforeach()
file(CONFIGURE OUTPUT spirv/all.inc
  CONTENT "@shader_arrays@constexpr ShaderCode kShaders[] = {\n@shader_table@};\n")
add_custom_target(lutra_shaders DEPENDS ${compiled_shaders})

lutra_device_library(lutra_vulkan STATIC
  api.cc
  app_frames.cc
  backend.cc
  bindings.cc
  cache_file.cc
  commands.cc
  context.cc
  cube.cc
  descriptor_sets.cc
  device.cc
  dispatch_list.cc
  fence.cc
  frame_copier.cc
  frames.cc
  gpu.cc
  hardware_buffer.cc
  hardware_import.cc
  layer.cc
  lower_dynamic.cc
  lower_elementwise.cc
  lower_indexing.cc
  lower_integers.cc
  lower_layers.cc
  lower_logic.cc
  lower_photo.cc
  lower_products.cc
  lower_resampling.cc
  lower_statistics.cc
  lowering.cc
  memory.cc
  mirror.cc
  native_window.cc
  pipelines.cc
  prepared_run.cc
  recording.cc
  run_plan.cc
  shaders.cc
  storage.cc
  submissions.cc
  sweep.cc
  tap_table.cc
  texture.cc
  tile_pass.cc
  tile_planner.cc
  timings.cc
  traits.cc
  transfers.cc
  tuner.cc
  weights.cc
  winograd.cc
  yuv_reader.cc)
add_dependencies(lutra_vulkan lutra_shaders)
target_include_directories(lutra_vulkan SYSTEM PRIVATE
  ${VULKAN_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lutra_vulkan PRIVATE lutra_executor ${CMAKE_DL_LIBS})
