# What the NDK would supply: jni.h, the API level, and the library that locks a Bitmap's pixels.
find_path(JNI_INCLUDE_DIR jni.h PATHS $ENV{JAVA_HOME}/include /usr/lib/jvm/default-java/include)
find_path(ANDROID_INCLUDE_DIR android/bitmap.h PATHS /usr/include/android)
if(NOT JNI_INCLUDE_DIR OR NOT ANDROID_INCLUDE_DIR)
  message(FATAL_ERROR "LUTRA_JNI needs jni.h and android/bitmap.h: run `scripts/install-packages java`")
endif()

add_library(jnigraphics STATIC jnigraphics.cc)
lutra_configure(jnigraphics)
target_include_directories(jnigraphics SYSTEM PUBLIC
  include ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux ${ANDROID_INCLUDE_DIR})

# Robolectric's tests load it as both of Android's libraries for hardware buffers.
add_library(fake_android SHARED android.cc ../../backends/android/fake_native_window.cc)
lutra_configure(fake_android)
target_link_libraries(fake_android PRIVATE jnigraphics)
set_target_properties(fake_android PROPERTIES
  OUTPUT_NAME android LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/android)
add_custom_command(TARGET fake_android POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/android
  COMMAND ${CMAKE_COMMAND} -E create_symlink libandroid.so libnativewindow.so)

add_library(heap_probe MODULE heap_probe.cc)
lutra_configure(heap_probe)
target_link_libraries(heap_probe PRIVATE jnigraphics)
set_target_properties(heap_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
