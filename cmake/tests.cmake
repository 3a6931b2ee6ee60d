# One test program for each layer, from the x_test.cc files beside its code.
include(cmake/test_dependencies.cmake)

# Test code only calls the library, so optimising it would cost build time and buy nothing.
add_library(samebit_test_options INTERFACE)
target_compile_options(samebit_test_options INTERFACE -O0)
target_link_libraries(samebit_test_options INTERFACE samebit samebit_options GTest::gtest_main)

samebit_list_files(testing)
add_library(samebit_testing STATIC ${sources})
target_link_libraries(samebit_testing PRIVATE samebit samebit_options GTest::gtest)
samebit_group_sources(samebit_testing)

# ThreadSanitizer's operator new cannot be replaced, so allocations cannot be counted under it.
string(REGEX MATCH "sanitize=thread" has_thread_sanitizer "${CMAKE_CXX_FLAGS}")

foreach(layer IN LISTS SAMEBIT_LAYERS)
  samebit_list_files(${layer})
  if(has_thread_sanitizer)
    list(FILTER tests EXCLUDE REGEX "warm_runs_test")
  endif()
  if(tests)
    add_executable(${layer}_test ${tests})
    target_link_libraries(${layer}_test PRIVATE samebit_testing samebit_test_options)
    samebit_group_sources(${layer}_test)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
endforeach()
if(TARGET numerics_test)
  target_link_libraries(numerics_test PRIVATE MPFR::mpfr)
endif()
if(NOT has_thread_sanitizer)
  target_link_options(selftest_test PRIVATE LINKER:--wrap=malloc)
endif()

# The C ABI's own files are built again, to run under AddressSanitizer and its check for leaks.
samebit_list_files(ort_abi)
list(FILTER sources EXCLUDE REGEX "exports\\.cc$")
add_executable(ort_abi_test ${sources} ${tests})
target_include_directories(ort_abi_test PRIVATE "${PROJECT_BINARY_DIR}/ort_abi")
target_link_libraries(ort_abi_test PRIVATE samebit_testing samebit_test_options)
samebit_group_sources(ort_abi_test)
add_test(NAME ort_abi COMMAND ort_abi_test --gtest_brief=1)
include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=address SAMEBIT_HAS_ASAN)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # The whole build has a sanitizer.
elseif(SAMEBIT_HAS_ASAN)
  target_compile_options(ort_abi_test PRIVATE -fsanitize=address)
  target_link_options(ort_abi_test PRIVATE -fsanitize=address)
else()
  message(WARNING "This compiler has no AddressSanitizer, so the C ABI is tested without it")
endif()

add_library(fuzz_targets STATIC tests/fuzz/targets.cc)
target_link_libraries(fuzz_targets PUBLIC samebit samebit_options)
add_executable(replay_test tests/fuzz/replay_test.cc)
target_link_libraries(replay_test PRIVATE fuzz_targets samebit_test_options)
add_test(NAME replay COMMAND replay_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests/fuzz")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzer tests/fuzz/fuzzer.cc tests/fuzz/mutation.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # Coverage of the mutations says nothing about the library.
  target_compile_options(fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

add_executable(release_test tests/release/api_test.cc)
target_link_libraries(release_test PRIVATE samebit_test_options)
add_test(NAME release COMMAND release_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests/release")

add_executable(accuracy_sweep tests/accuracy/sweep.cc)
target_link_libraries(accuracy_sweep PRIVATE samebit samebit_options)

foreach(target IN LISTS SAMEBIT_CPU_TARGETS)
  add_test(NAME ${target}_symbols COMMAND "${CMAKE_COMMAND}" -DNM=${CMAKE_NM} -DTARGET=${target}
    "-DOBJECTS=$<TARGET_OBJECTS:kernels_${target}>"
    -P "${PROJECT_SOURCE_DIR}/cmake/check_kernel_symbols.cmake")
endforeach()

if(TARGET samebit_cuda)
  # Tests find it in place of NVIDIA's driver if its folder is in LD_LIBRARY_PATH.
  file(GLOB sources CONFIGURE_DEPENDS tests/cuda/stand_in/*.cc)
  add_library(cuda_stand_in SHARED ${sources})
  target_link_libraries(cuda_stand_in PRIVATE samebit_options)
  target_include_directories(cuda_stand_in SYSTEM PRIVATE "${SAMEBIT_CUDA_HEADERS}")
  target_compile_options(cuda_stand_in PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mfma>
    $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link -Wno-pass-failed>)
  set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand_in")

  add_executable(cuda_test tests/cuda/backend_test.cc)
  target_link_libraries(cuda_test PRIVATE cuda_stand_in samebit_testing samebit_test_options)
  add_test(NAME cuda COMMAND cuda_test --gtest_brief=1)
endif()

# For the Python tests, which look for it beside the executable.
add_library(custom_operators MODULE tests/support/custom_operators.cc)
target_link_libraries(custom_operators PRIVATE samebit_options)
target_compile_options(custom_operators PRIVATE -O0)
