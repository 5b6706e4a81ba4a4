# The Objective-C classes on GNUstep, with a stand-in for Core Video, and their tests.
find_path(GNUSTEP_INCLUDE_DIR Foundation/Foundation.h PATH_SUFFIXES GNUstep REQUIRED)
execute_process(COMMAND gcc -print-file-name=include
  OUTPUT_VARIABLE gcc_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(fake_core_video SHARED fake_pixel_buffer.cc)
lutra_configure(fake_core_video)
target_include_directories(fake_core_video PUBLIC core_video)

target_include_directories(lutra_objc SYSTEM PUBLIC ${GNUSTEP_INCLUDE_DIR})
# Only objc/ is wanted from GCC's headers, so they come last.
target_compile_options(lutra_objc PUBLIC
  -fobjc-runtime=gcc -fobjc-exceptions -fconstant-string-class=NSConstantString
  -idirafter${gcc_headers} "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/gnustep_prefix.h")
target_link_libraries(lutra_objc PUBLIC fake_core_video gnustep-base objc)

find_package(GTest CONFIG REQUIRED)
lutra_executable(objc_tests executor_test.mm image_test.mm)
target_link_libraries(objc_tests PRIVATE lutra_objc GTest::gmock_main Threads::Threads)
# GNUstep declares its counts of objects only for debugging.
target_compile_options(objc_tests PRIVATE -UNDEBUG -O1)
set_target_properties(lutra_objc objc_tests PROPERTIES UNITY_BUILD OFF)
