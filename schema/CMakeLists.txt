set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/schema/program_generated.h
  COMMAND ${FLATC} --cpp --cpp-std c++17 -o ${generated}/schema ${CMAKE_CURRENT_SOURCE_DIR}/program.fbs
  DEPENDS program.fbs)
add_library(lutra_schema INTERFACE ${generated}/schema/program_generated.h)
target_include_directories(lutra_schema SYSTEM INTERFACE ${generated} ${flatbuffers_INCLUDE_DIR})
