# What an app links: every layer of the runtime, as one static library and as one shared one.

set(LUTRA_LAYERS lutra_core lutra_ops lutra_program lutra_executor lutra_kernels lutra_color
  lutra_backends lutra_c lutra_self_test)
set(LUTRA_DEPENDENCIES cpuinfo)
foreach(backend IN ITEMS lutra_xnnpack lutra_vulkan lutra_arm)
  if(TARGET ${backend})
    list(APPEND LUTRA_LAYERS ${backend})
  endif()
endforeach()
if(LUTRA_COREML AND APPLE)
  list(APPEND LUTRA_LAYERS lutra_coreml lutra_coreml_offline)
  set(LUTRA_FRAMEWORKS "-framework CoreML" "-framework CoreVideo" "-framework Foundation")
endif()
if(TARGET lutra_xnnpack)
  list(PREPEND LUTRA_DEPENDENCIES XNNPACK pthreadpool)
endif()

get_target_property(objects lutra_kernels LUTRA_MICROKERNELS)
list(APPEND objects ${LUTRA_LAYERS})
list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
# Exporting ColorTable would keep it in a selective build.
list(TRANSFORM objects REPLACE ".*lutra_color.*"
  "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:LUTRA_WITHOUT_COLOR_TABLES>>>:\\0>")
list(TRANSFORM LUTRA_DEPENDENCIES PREPEND lutra:: OUTPUT_VARIABLE dependencies)

include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:--icf=safe LUTRA_LINKER_FOLDS_CODE)

# Packed relocations take a twentieth of the room. Android reads its own kind from API 23 on, and
# glibc the standard one from 2.36.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__BIONIC__ features.h LUTRA_HAS_BIONIC)
check_cxx_symbol_exists(DT_RELR elf.h LUTRA_LIBC_READS_RELR)
if(LUTRA_HAS_BIONIC)
  set(LUTRA_PACKING_FLAGS LINKER:--pack-dyn-relocs=android)
elseif(LUTRA_LIBC_READS_RELR AND LUTRA_LINKER_FOLDS_CODE)
  set(LUTRA_PACKING_FLAGS LINKER:-z,pack-relative-relocs)
endif()

# For a binary that ships in an app. `exports` is a version script.
function(lutra_link_for_shipping target exports)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
    return()
  endif()
  # Android 15 has devices with pages of 16 KB.
  target_link_options(${target} PRIVATE
    LINKER:--gc-sections,--as-needed,-Bsymbolic,-z,max-page-size=16384,--version-script=${exports}
    $<$<BOOL:${LUTRA_LINKER_FOLDS_CODE}>:LINKER:--icf=safe>
    "$<$<CONFIG:MinSizeRel>:${LUTRA_LTO_FLAGS};${LUTRA_PACKING_FLAGS}>")
  if(LUTRA_LTO_FLAGS AND LUTRA_EXCEPTIONS)
    # Each outlined function has an entry in the unwind tables, which the outliner does not count.
    target_link_options(${target} PRIVATE
      $<$<CONFIG:MinSizeRel>:LINKER:-mllvm,-outliner-benefit-threshold=28>)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
endfunction()

foreach(kind IN ITEMS static shared)
  string(TOUPPER ${kind} type)
  add_library(lutra_${kind} ${type} ${objects})
  add_dependencies(lutra_${kind} ${LUTRA_LAYERS})
  target_include_directories(lutra_${kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(lutra_${kind} INTERFACE cxx_std_20)
  target_link_libraries(lutra_${kind} PRIVATE
    ${dependencies} ${LUTRA_FRAMEWORKS} Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(lutra_${kind} PROPERTIES
    OUTPUT_NAME lutra
    LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

# An app in C is linked without C++'s own libraries.
set(LUTRA_CXX_LIBRARIES ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER LUTRA_CXX_LIBRARIES INCLUDE REGEX "^(m|.*c[+][+].*)$")
foreach(library IN LISTS LUTRA_CXX_LIBRARIES)
  target_link_libraries(lutra_static INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
endforeach()
lutra_link_for_shipping(lutra_shared ${CMAKE_CURRENT_LIST_DIR}/exports.map)

set_target_properties(lutra_static PROPERTIES EXPORT_NAME lutra)
set_target_properties(lutra_shared PROPERTIES EXPORT_NAME shared)
add_library(lutra::lutra ALIAS lutra_static)
add_library(lutra::shared ALIAS lutra_shared)
if(NOT PROJECT_IS_TOP_LEVEL)
  # An app builds only the one that it links.
  set_target_properties(lutra_static lutra_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
