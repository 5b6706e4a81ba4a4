lutra_device_library(lutra_color STATIC
  cube_reader.cc
  cube_writer.cc
  fit.cc
  hald.cc
  least_squares.cc
  table.cc
  text.cc)
target_link_libraries(lutra_color PUBLIC lutra_kernels)
