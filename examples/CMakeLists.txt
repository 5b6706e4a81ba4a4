# Each uses the public library, and borrows the command's readers and writers of picture files.
add_custom_target(examples)
foreach(source clip_tiles/clip_tiles enhance/enhance grade/learn_look upscale/upscale)
  cmake_path(GET source FILENAME name)
  lutra_executable(${name} ${source}.cc)
  target_link_libraries(${name} PRIVATE lutra::lutra lutra_io)
  add_dependencies(examples ${name})
endforeach()
