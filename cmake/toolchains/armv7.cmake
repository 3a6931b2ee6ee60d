# 32-bit Arm Linux, with Debian's GCC. Nothing is built for NEON, which flushes subnormals there.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)
set(CMAKE_CXX_FLAGS_INIT -D_FILE_OFFSET_BITS=64)
