lutra_executable(upscale upscale/upscale.cc)
target_link_libraries(upscale PRIVATE lutra::lutra lutra_io)
