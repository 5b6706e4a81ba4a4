# The installed libraries, their CMake and pkg-config files, and an archive of all that.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lutra)
install(TARGETS lutra_static lutra_shared EXPORT lutra-targets)
install(TARGETS lutra-bench)
install(DIRECTORY include/lutra DESTINATION include)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lutra)
install(EXPORT lutra-targets NAMESPACE lutra:: DESTINATION ${package_folder})

configure_file(cmake/lutra-config.cmake.in lutra-config.cmake @ONLY)
# Every release keeps what the earlier ones had.
write_basic_package_version_file(lutra-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/lutra-config.cmake ${PROJECT_BINARY_DIR}/lutra-config-version.cmake
  DESTINATION ${package_folder})

set(private_libraries ${LUTRA_DEPENDENCIES} ${LUTRA_CXX_LIBRARIES} ${CMAKE_DL_LIBS})
list(TRANSFORM private_libraries PREPEND -l)
list(JOIN private_libraries " " private_libraries)
# Relative to the file itself, so that an archive can be unpacked anywhere.
file(RELATIVE_PATH prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/lutra.pc.in lutra.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lutra.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ)
string(TOLOWER lutra-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
  CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
include(CPack)
