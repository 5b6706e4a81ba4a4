# An app that takes Lutra by add_subdirectory, with only the operators of PROGRAMS.
cmake_minimum_required(VERSION 3.25)
project(Selective LANGUAGES CXX)

add_subdirectory(../../.. lutra)
lutra_select_operators(PROGRAMS ${PROGRAMS})

add_executable(app ../consumer/app.cc)
target_link_libraries(app PRIVATE lutra::shared)
