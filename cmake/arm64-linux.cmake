# Cross-builds with Debian's compiler, against the libraries from scripts/make-arm64-sysroot.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

set(LUTRA_ARM64_SYSROOT $ENV{LUTRA_ARM64_SYSROOT} CACHE PATH "Where the arm64 libraries are")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LUTRA_ARM64_SYSROOT)
if(NOT LUTRA_ARM64_SYSROOT)
  message(FATAL_ERROR "Set LUTRA_ARM64_SYSROOT, or run `make test-arm64`")
endif()

set(CMAKE_FIND_ROOT_PATH ${LUTRA_ARM64_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# An old-style rpath also finds the libraries' own dependencies.
set(libraries ${LUTRA_ARM64_SYSROOT}/usr/lib/aarch64-linux-gnu:${LUTRA_ARM64_SYSROOT}/lib/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--disable-new-dtags,-rpath,${libraries}")
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${LUTRA_ARM64_SYSROOT}/usr/include/aarch64-linux-gnu)
set(LUTRA_GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "")
