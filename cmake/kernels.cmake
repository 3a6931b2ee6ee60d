# Builds the *_kernel.cc files once for each CPU target, in a namespace of the target's name.
# src/cpu/target.cc checks at run time for the instructions that the flags here allow.
samebit_list_files(cpu)

# Each unit parses Highway again for each target, which takes longer than most folders' kernels do. So
# there are only two, and private names must differ among all kernels.
set(convolution_kernels ${kernel_sources})
list(FILTER convolution_kernels INCLUDE REGEX "/cpu/conv/[^/]+$")
set_source_files_properties(${kernel_sources} PROPERTIES UNITY_GROUP kernels)
set_source_files_properties(${convolution_kernels} PROPERTIES UNITY_GROUP convolution_kernels)

# The avxvnni target is avx2 with other products of bytes, and compiles only those.
set(byte_product_kernels avxvnni_kernel.cc quantized/product_kernel.cc blockwise/integer_kernel.cc
  blockwise/unpacked_kernel.cc)
list(TRANSFORM byte_product_kernels PREPEND "${PROJECT_SOURCE_DIR}/src/cpu/")
list(FILTER kernel_sources EXCLUDE REGEX "/avxvnni_kernel\\.cc$")

set(SAMEBIT_ONLY_TARGET "" CACHE STRING "Build the kernels for these CPU targets alone, which is quicker")

function(samebit_add_target name)
  if(SAMEBIT_ONLY_TARGET AND NOT name IN_LIST SAMEBIT_ONLY_TARGET)
    return()
  endif()
  add_library(kernels_${name} OBJECT ${kernel_sources})
  set_target_properties(kernels_${name} PROPERTIES
    UNITY_BUILD ${SAMEBIT_GROUP_SOURCES} UNITY_BUILD_MODE GROUP)
  target_link_libraries(kernels_${name} PRIVATE samebit_options)
  target_compile_definitions(kernels_${name} PRIVATE SAMEBIT_TARGET=${name} HWY_HEADER_ONLY
    HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  # Optimised in every build: see the note on inline functions in kernels.h.
  target_compile_options(kernels_${name} PRIVATE -O2 -fno-strict-aliasing ${ARGN})
  target_sources(samebit PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
  set(SAMEBIT_CPU_TARGETS ${SAMEBIT_CPU_TARGETS} ${name} PARENT_SCOPE)
  string(TOUPPER ${name} upper_name)
  set_property(SOURCE src/cpu/target.cc APPEND PROPERTY COMPILE_DEFINITIONS SAMEBIT_HAS_${upper_name})
endfunction()

if(EMSCRIPTEN)
  samebit_add_target(wasm_fma -mrelaxed-simd)
  samebit_add_target(wasm)
  # An engine rejects a whole module for one instruction that it lacks. So each module has one
  # target, and compiles this file for itself.
  set_source_files_properties(src/cpu/target.cc PROPERTIES HEADER_FILE_ONLY ON)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2_flags -mavx2 -mfma -mf16c -mbmi -mbmi2)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows, GCC spills vectors as if the stack were aligned for them.
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
  endif()
  samebit_add_target(avx512 ${avx2_flags}
    -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512cd -mavx512vnni)
  samebit_add_target(avx2 ${avx2_flags})
  samebit_add_target(sse2)
  if(TARGET kernels_avx2)
    set(kernel_sources ${byte_product_kernels})
    samebit_add_target(avxvnni ${avx2_flags} -mavxvnni)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  if(CMAKE_SYSTEM_NAME STREQUAL "Darwin")
    # Zig takes -march for the name of a CPU. Every Mac has dotprod, so compilers assume it.
    samebit_add_target(i8mm "SHELL:-Xclang -target-feature -Xclang +i8mm")
    samebit_add_target(dotprod)
  else()
    samebit_add_target(i8mm -march=armv8.2-a+dotprod+i8mm)
    samebit_add_target(dotprod -march=armv8.2-a+dotprod)
  endif()
  samebit_add_target(neon)
else()
  set(scalar_flags -DHWY_BASELINE_TARGETS=HWY_SCALAR -DHWY_BROKEN_EMU128=1)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"
     AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
    samebit_add_target(rvv -march=rv64gcv)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^armv7")
    samebit_add_target(vfpv4 ${scalar_flags} -mfpu=vfpv4-d16)
  endif()
  samebit_add_target(portable ${scalar_flags})
endif()
