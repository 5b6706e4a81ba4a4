# One library, with the runtime inside it.
lutra_device_library(lutra_objc SHARED
  arguments.mm
  attachments.mm
  bridge.mm
  LutraBackend.mm
  LutraCancellation.mm
  LutraExecutor.mm
  LutraExecutorOptions.mm
  LutraImage.mm
  LutraProgram.mm
  LutraReports.mm
  LutraSelfTest.mm
  LutraTensor.mm)
target_include_directories(lutra_objc PUBLIC include)

if(NOT APPLE)
  target_link_libraries(lutra_objc PRIVATE lutra::lutra)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/apple gnustep)
  return()
endif()

# The App Store checks the platform, and each system has its own key for the oldest version.
if(NOT IOS)
  set(platform MacOSX)
  set(minimum_key LSMinimumSystemVersion)
else()
  set(platform iPhoneOS)
  set(minimum_key MinimumOSVersion)
  if(CMAKE_OSX_SYSROOT MATCHES "[Ss]imulator")
    set(platform iPhoneSimulator)
  endif()
endif()
configure_file(Info.plist.in Info.plist @ONLY)
file(GLOB headers CONFIGURE_DEPENDS include/Lutra/*.h)
target_sources(lutra_objc PRIVATE ${headers} module.modulemap PrivacyInfo.xcprivacy)
set_source_files_properties(module.modulemap PROPERTIES MACOSX_PACKAGE_LOCATION Modules)
target_compile_options(lutra_objc PRIVATE -fobjc-arc)
# The classes call only part of the C API, and the framework exports it all.
target_link_libraries(lutra_objc PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,lutra_static>
  "-framework CoreFoundation" "-framework CoreVideo" "-framework Foundation")
target_link_options(lutra_objc PRIVATE
  LINKER:-dead_strip,-exported_symbols_list,${CMAKE_CURRENT_SOURCE_DIR}/exports.txt)
set_target_properties(lutra_objc PROPERTIES
  OUTPUT_NAME Lutra
  FRAMEWORK ON
  PUBLIC_HEADER "${headers}"
  RESOURCE PrivacyInfo.xcprivacy
  MACOSX_FRAMEWORK_INFO_PLIST ${CMAKE_CURRENT_BINARY_DIR}/Info.plist
  INSTALL_NAME_DIR @rpath
  BUILD_WITH_INSTALL_NAME_DIR ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
