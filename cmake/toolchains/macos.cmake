# macOS from any host, with the Clang, libc++ and system headers of the ziglang package.
set(CMAKE_SYSTEM_NAME Darwin)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR)
string(REPLACE arm64 aarch64 zig_processor "${CMAKE_SYSTEM_PROCESSOR}")
file(GLOB zig "${CMAKE_CURRENT_LIST_DIR}/../../build/venv/lib/python*/site-packages/ziglang/zig")
set(CMAKE_CXX_COMPILER "${zig}" c++)
set(CMAKE_CXX_COMPILER_TARGET ${zig_processor}-macos)
# Zig adds debugging information unless it is told not to, and has no sysroot to look in.
set(CMAKE_CXX_FLAGS_INIT "-g0 -Wno-nullability-completeness")
set(CMAKE_OSX_SYSROOT "")
set(CMAKE_INSTALL_NAME_TOOL true)
find_program(CMAKE_AR llvm-ar-19 REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib-19 REQUIRED)
