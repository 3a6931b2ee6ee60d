# The cuda back end, where nvcc is found. Its kernels are embedded, and the driver is opened at run
# time, so the library needs nothing of NVIDIA's to load.
option(SAMEBIT_BUILD_CUDA "Build the cuda back end if nvcc is found" ON)
set(SAMEBIT_CUDA_ARCHITECTURES 80 90 CACHE STRING
  "Compute capabilities to embed machine code for. On others from 7.5, the driver compiles PTX")

if(SAMEBIT_BUILD_CUDA AND LINUX AND NOT CMAKE_CROSSCOMPILING
   AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
  find_program(SAMEBIT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin)
endif()

# Rule 1 of the contract rests on the first four flags.
set(nvcc_command "${SAMEBIT_NVCC}" --fmad=false --ftz=false --prec-div=true --prec-sqrt=true
  -std=c++20 "-I${PROJECT_SOURCE_DIR}/src")
list(TRANSFORM SAMEBIT_CUDA_ARCHITECTURES PREPEND ",sm_" OUTPUT_VARIABLE machines)
string(JOIN "" machines ${machines})
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/cuda")

# Sets `obstacle` to why this nvcc cannot build the back end, or to nothing. It may be too old for
# C++20, or reject the host's compiler. A build for the CPU must not fail for that.
function(samebit_try_nvcc)
  set(trial "${PROJECT_BINARY_DIR}/cuda/trial")
  file(WRITE "${trial}.cu" "#include <cmath>\n#include <cstdint>\n__global__ void trial() {}\n")
  execute_process(
    COMMAND ${nvcc_command} -arch=compute_75 -code=compute_75${machines} -fatbin -o "${trial}.fatbin" "${trial}.cu"
    RESULT_VARIABLE status OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
  file(REAL_PATH "${SAMEBIT_NVCC}" nvcc_file)
  cmake_path(GET nvcc_file PARENT_PATH nvcc_folder)
  find_path(SAMEBIT_CUDA_HEADERS cuda.h HINTS "${nvcc_folder}/.."
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
  if(NOT status EQUAL 0)
    set(obstacle "it cannot compile an empty kernel:\n${complaint}" PARENT_SCOPE)
  elseif(NOT SAMEBIT_CUDA_HEADERS)
    set(obstacle "it comes without cuda.h" PARENT_SCOPE)
  endif()
endfunction()

set(obstacle "")
if(SAMEBIT_BUILD_CUDA AND SAMEBIT_NVCC)
  samebit_try_nvcc()
  if(obstacle)
    message(WARNING "Building without the cuda back end. ${SAMEBIT_NVCC} will not do: ${obstacle}")
  endif()
endif()
if(NOT SAMEBIT_BUILD_CUDA OR NOT SAMEBIT_NVCC OR obstacle)
  target_sources(samebit PRIVATE src/cuda/absent.cc)
  return()
endif()
message(STATUS "Building the cuda back end with ${SAMEBIT_NVCC}")

set(module "${PROJECT_BINARY_DIR}/cuda/module")
add_custom_command(OUTPUT "${module}.ptx" DEPFILE "${module}.d"
  COMMAND ${nvcc_command} -arch=compute_75 -ptx -MD -MF "${module}.d" -o "${module}.ptx"
    "${PROJECT_SOURCE_DIR}/src/cuda/kernels/module.cu")
# All machine code comes from that one file, which is the one that the tests read.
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
