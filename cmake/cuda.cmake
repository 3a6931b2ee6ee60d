# The cuda back end, where nvcc is found. Its kernels are embedded, and the driver is opened at run
# time, so the library needs nothing of NVIDIA's to load.
option(SAMEBIT_BUILD_CUDA "Build the cuda back end if nvcc is found" ON)
set(SAMEBIT_CUDA_ARCHITECTURES 80 90 CACHE STRING
  "Compute capabilities to embed machine code for. On others from 7.5, the driver compiles PTX")

if(SAMEBIT_BUILD_CUDA AND LINUX AND NOT CMAKE_CROSSCOMPILING
   AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
  find_program(SAMEBIT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin)
endif()
set(nvcc_release "")
if(SAMEBIT_BUILD_CUDA AND SAMEBIT_NVCC)
  execute_process(COMMAND "${SAMEBIT_NVCC}" --version OUTPUT_VARIABLE nvcc_release)
endif()
# Earlier releases lack C++20.
if(NOT nvcc_release MATCHES "release (1[2-9]|[2-9][0-9])\\.")
  target_sources(samebit PRIVATE src/cuda/absent.cc)
  return()
endif()

file(REAL_PATH "${SAMEBIT_NVCC}" nvcc_file)
cmake_path(GET nvcc_file PARENT_PATH nvcc_folder)
find_path(SAMEBIT_CUDA_HEADERS cuda.h REQUIRED HINTS "${nvcc_folder}/.."
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
message(STATUS "Building the cuda back end with ${SAMEBIT_NVCC}")

# Rule 1 of the contract rests on the first four flags.
set(nvcc_command "${SAMEBIT_NVCC}" --fmad=false --ftz=false --prec-div=true --prec-sqrt=true
  -std=c++20 "-I${PROJECT_SOURCE_DIR}/src")
set(module "${PROJECT_BINARY_DIR}/cuda/module")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/cuda")
add_custom_command(OUTPUT "${module}.ptx" DEPFILE "${module}.d"
  COMMAND ${nvcc_command} -arch=compute_75 -ptx -MD -MF "${module}.d" -o "${module}.ptx"
    "${PROJECT_SOURCE_DIR}/src/cuda/kernels/module.cu")
# All machine code comes from that one file, which is the one that the tests read.
list(TRANSFORM SAMEBIT_CUDA_ARCHITECTURES PREPEND ",sm_" OUTPUT_VARIABLE machines)
string(JOIN "" machines ${machines})
add_custom_command(OUTPUT "${module}.fatbin" DEPENDS "${module}.ptx"
  COMMAND ${nvcc_command} -arch=compute_75 -code=compute_75${machines} -fatbin
    -Xfatbin=-compress-all -o "${module}.fatbin" "${module}.ptx")

samebit_list_files(cuda)
list(FILTER sources EXCLUDE REGEX "/absent\\.cc$")
add_library(samebit_cuda OBJECT ${sources})
target_link_libraries(samebit_cuda PRIVATE samebit_options)
target_include_directories(samebit_cuda SYSTEM PUBLIC "${SAMEBIT_CUDA_HEADERS}")
set_source_files_properties(src/cuda/image.cc PROPERTIES
  OBJECT_DEPENDS "${module}.fatbin" COMPILE_DEFINITIONS SAMEBIT_IMAGE="${module}.fatbin")
samebit_group_sources(samebit_cuda)
target_sources(samebit PRIVATE $<TARGET_OBJECTS:samebit_cuda>)
