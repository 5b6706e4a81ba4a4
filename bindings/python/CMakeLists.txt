# The extension module. pip builds it through scikit-build-core. A checkout builds it for the
# interpreter in LUTRA_PYTHON, and leaves an importable package in the build folder's python/.

if(NOT SKBUILD)
  execute_process(COMMAND ${LUTRA_PYTHON} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT nanobind_ROOT)
    message(STATUS "${LUTRA_PYTHON} has no nanobind, so there is no lutra_python target")
    return()
  endif()
  set(Python_EXECUTABLE ${LUTRA_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(FastFloat REQUIRED)

nanobind_add_module(lutra_python NB_SUPPRESS_WARNINGS
  native/arrays.cc
  native/color_tables.cc
  native/compiling.cc
  native/frames.cc
  native/loading.cc
  native/module.cc
  native/quantizing.cc
  native/running.cc)
lutra_warn(lutra_python)
target_compile_definitions(lutra_python PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
target_link_libraries(lutra_python
  PRIVATE lutra_backends lutra_compiler lutra_payloads FastFloat::fast_float)
# Nothing here reaches the ONNX reader, so protobuf stays out of the process.
target_link_options(lutra_python PRIVATE
  $<$<PLATFORM_ID:Linux>:LINKER:--as-needed,--exclude-libs,ALL>)
set(package ${PROJECT_BINARY_DIR}/python/lutra)
set_target_properties(lutra_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS lutra_python LIBRARY DESTINATION lutra)
  install(TARGETS lutra RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS lutra/*.py lutra/*.pyi lutra/py.typed)
foreach(source IN LISTS sources ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/lutra/_torch)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
