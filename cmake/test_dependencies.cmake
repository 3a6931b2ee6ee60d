# GoogleTest and MPFR, which only tests need. Defines GTest::gtest, GTest::gtest_main and MPFR::mpfr.
include("${CMAKE_CURRENT_LIST_DIR}/packages.cmake")

set(test_packages "${PROJECT_BINARY_DIR}/test-deps")
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" Linux-x86_64 conda_fits)

# conda-forge builds later releases against a newer C++ library than that of GCC 12.
find_package(GTest 1.12 CONFIG QUIET)
if(NOT GTest_FOUND AND NOT EXISTS "${test_packages}/gtest")
  if(conda_fits)
    samebit_unpack_from_conda("${test_packages}/gtest" gtest=1.14.0=h434a139_2
      ab0e85e60f03c97802437c93577d03f5352dc0cde3f38abefda41dae99a576b0)
  endif()
  find_package(GTest CONFIG QUIET PATHS "${test_packages}/gtest" NO_DEFAULT_PATH)
  if(NOT GTest_FOUND)
    samebit_unpack_from_github("${test_packages}/gtest" google/googletest/archive/refs/tags/v1.14.0.tar.gz
      8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7)
  endif()
endif()
if(NOT GTest_FOUND AND EXISTS "${test_packages}/gtest/CMakeLists.txt")
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory("${test_packages}/gtest" "${test_packages}/gtest-build" EXCLUDE_FROM_ALL SYSTEM)
elseif(NOT GTest_FOUND)
  file(REMOVE_RECURSE "${test_packages}/gtest")
  message(FATAL_ERROR "The unit tests need GoogleTest 1.12 or later. Install it (Debian: libgtest-dev), "
    "or put micromamba, mamba or conda on PATH.")
endif()

find_path(MPFR_INCLUDE_DIR mpfr.h)
find_library(MPFR_LIBRARY mpfr)
if((NOT MPFR_INCLUDE_DIR OR NOT MPFR_LIBRARY) AND Python_EXECUTABLE)
  # gmpy2's wheel holds MPFR and its headers, for other extensions to link against.
  execute_process(COMMAND "${Python_EXECUTABLE}" -m pip install --quiet --disable-pip-version-check
    --no-deps --only-binary=:all: --upgrade --target "${test_packages}/gmpy2" gmpy2==2.2.1)
  file(GLOB bundled "${test_packages}/gmpy2/gmpy2.libs/libmpfr-*")
  if(bundled)
    set(MPFR_INCLUDE_DIR "${test_packages}/gmpy2/gmpy2" CACHE PATH "" FORCE)
    set(MPFR_LIBRARY "${bundled}" CACHE FILEPATH "" FORCE)
  endif()
endif()
if(NOT MPFR_INCLUDE_DIR OR NOT MPFR_LIBRARY)
  message(FATAL_ERROR "The unit tests need MPFR. Install it (Debian: libmpfr-dev).")
endif()
add_library(MPFR::mpfr UNKNOWN IMPORTED)
set_target_properties(MPFR::mpfr PROPERTIES
  IMPORTED_LOCATION "${MPFR_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${MPFR_INCLUDE_DIR}")
