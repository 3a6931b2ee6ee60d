# RISC-V Linux. Highway's vector code needs Clang 19, which takes the C and C++ libraries from
# Debian's GCC cross compiler. Only the vector kernels are compiled for more than RV64GC.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR riscv64)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_COMPILER_TARGET riscv64-linux-gnu)
set(CMAKE_CXX_FLAGS_INIT -march=rv64gc)
add_link_options(-fuse-ld=lld)
