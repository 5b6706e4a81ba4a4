# Each uses the public library, and borrows the command's readers and writers of picture files.
add_custom_target(examples)
foreach(source clip_tiles/clip_tiles enhance/enhance grade/learn_look upscale/upscale)
  cmake_path(GET source FILENAME name)
  lutra_executable(${name} ${source}.cc)
  target_link_libraries(${name} PRIVATE lutra_backends lutra_io)
  add_dependencies(examples ${name})
endforeach()

# This one can see only the public headers, which shows that they are enough.
add_executable(extend extend/extend.cc)
lutra_warn(extend)
target_link_libraries(extend PRIVATE lutra::lutra)
set_target_properties(extend PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(examples extend)
