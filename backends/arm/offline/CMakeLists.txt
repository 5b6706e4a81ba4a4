lutra_host_library(lutra_arm_offline
  ethos_u_writer.cc
  limits.cc
  lower_elementwise.cc
  lower_enlarging.cc
  lower_filters.cc
  lower_movement.cc
  lowering.cc
  regions.cc
  tosa_builder.cc
  tosa_writer.cc)
target_include_directories(lutra_arm_offline SYSTEM PRIVATE ${flatbuffers_INCLUDE_DIR})
target_link_libraries(lutra_arm_offline PUBLIC lutra_executor)
