# One library, with the runtime inside it.
lutra_device_library(lutra_objc SHARED
  arguments.mm
  bridge.mm
  LutraBackend.mm
  LutraExecutor.mm
  LutraExecutorOptions.mm
  LutraImage.mm
  LutraProgram.mm
  LutraReports.mm
  LutraTensor.mm)
target_include_directories(lutra_objc PUBLIC include)
target_link_libraries(lutra_objc PRIVATE lutra::lutra)

if(NOT APPLE)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/apple gnustep)
  return()
endif()

configure_file(Info.plist.in Info.plist @ONLY)
file(GLOB headers CONFIGURE_DEPENDS include/Lutra/*.h)
target_sources(lutra_objc PRIVATE ${headers} module.modulemap)
set_source_files_properties(module.modulemap PROPERTIES MACOSX_PACKAGE_LOCATION Modules)
target_compile_options(lutra_objc PRIVATE -fobjc-arc)
target_link_libraries(lutra_objc PRIVATE
  "-framework CoreFoundation" "-framework CoreVideo" "-framework Foundation")
target_link_options(lutra_objc PRIVATE
  LINKER:-dead_strip,-exported_symbols_list,${CMAKE_CURRENT_SOURCE_DIR}/exports.txt)
set_target_properties(lutra_objc PROPERTIES
  OUTPUT_NAME Lutra
  FRAMEWORK ON
  PUBLIC_HEADER "${headers}"
  MACOSX_FRAMEWORK_INFO_PLIST ${CMAKE_CURRENT_BINARY_DIR}/Info.plist
  INSTALL_NAME_DIR @rpath
  BUILD_WITH_INSTALL_NAME_DIR ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
