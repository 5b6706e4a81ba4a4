# An app that takes Lutra from an installed package or, given REPOSITORY, by FetchContent.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES ${LANGUAGE})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(lutra GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(lutra)
else()
  find_package(lutra 0.1 REQUIRED)
endif()

add_executable(app $<IF:$<STREQUAL:${LANGUAGE},C>,app.c,app.cc>)
target_link_libraries(app PRIVATE ${LIBRARY})
target_link_options(app PRIVATE LINKER:--gc-sections)
