# The command's tests preload it.
add_library(fake_ethos_u SHARED fake_ethos_u.cc)
lutra_configure(fake_ethos_u)
target_compile_options(fake_ethos_u PRIVATE -U_FORTIFY_SOURCE $<$<CONFIG:Release>:-O1>)

target_sources(lutra_tests PRIVATE ethos_u_test.cc vgf_test.cc)
target_include_directories(lutra_tests SYSTEM PRIVATE ${flatbuffers_INCLUDE_DIR})
target_link_libraries(lutra_tests PRIVATE fake_ethos_u)
