cmake_minimum_required(VERSION 3.25)
project(samebit VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_SHARED_LIBS "Make samebit::samebit a shared library" OFF)
option(SAMEBIT_BUILD_PYTHON "Build the Python module" OFF)
option(SAMEBIT_BUILD_TESTS "Build the unit tests" OFF)
option(SAMEBIT_GROUP_SOURCES "Compile each folder as one unit, which speeds up a clean build" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -O3 doubles the build time and speeds up nothing: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
endif()

include(cmake/exact_arithmetic.cmake)
find_package(Threads REQUIRED)
include(cmake/dependencies.cmake)
include(cmake/compiled_libraries.cmake)

# What every file of ours is compiled with. Rule 1 of the contract rests on -ffp-contract=off.
add_library(samebit_options INTERFACE)
target_include_directories(samebit_options INTERFACE include src)
target_compile_options(samebit_options INTERFACE
  -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic -Wno-psabi>)
# Keeps the checkout's path out of __FILE__, and so out of ccache's keys.
target_compile_options(samebit_options INTERFACE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT EMSCRIPTEN)
  # Lets the linker drop each function that a binary does not use.
  target_compile_options(samebit_options INTERFACE -ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections)
endif()
# Clang warns of what GCC 12's own std::stable_sort calls.
target_compile_options(samebit_options INTERFACE
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
target_link_libraries(samebit_options INTERFACE samebit_dependencies Threads::Threads)

include(cmake/sources.cmake)
set(engine_layers base numerics graph formats ops lower plan fuse cpu runtime)
set(tool_layers inspect selftest diff)
set(SAMEBIT_LAYERS ${engine_layers} ${tool_layers})
if(EMSCRIPTEN)
  # These run only while a model loads, so there they are compiled for size as the tools are.
  set(loading_layers graph formats lower fuse)
  list(REMOVE_ITEM engine_layers ${loading_layers})
  list(APPEND tool_layers ${loading_layers})
endif()

# Code that only calls the engine spends no time of its own, and compiles a third sooner with -O1.
# A page has to download it, so there it is made small instead.
set(less_optimisation $<$<CONFIG:Release>:$<IF:$<PLATFORM_ID:Emscripten>,-Oz,-O1>>)
samebit_list_files(${tool_layers})
add_library(samebit_tools OBJECT ${sources})
target_link_libraries(samebit_tools PRIVATE samebit_options)
target_compile_options(samebit_tools PRIVATE ${less_optimisation})
samebit_group_sources(samebit_tools)

samebit_list_files(${engine_layers})
# Always static: our own front ends and tests use names that a shared library would hide.
add_library(samebit STATIC ${sources})
target_link_libraries(samebit PRIVATE $<BUILD_INTERFACE:samebit_options> Threads::Threads)
target_include_directories(samebit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(samebit PUBLIC cxx_std_20)
target_compile_definitions(samebit PRIVATE SAMEBIT_VERSION="${PROJECT_VERSION}")
# {fmt}'s implementation has to come before any use of its base.h.
set_source_files_properties(src/base/format.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
  set_source_files_properties(src/base/posix/process.cc PROPERTIES COMPILE_DEFINITIONS SAMEBIT_LINKS_STATICALLY)
endif()
target_link_libraries(samebit PRIVATE ${CMAKE_DL_LIBS})
if(MINGW)
  # GCC's cpuid.h and MinGW's intrin.h, which fast_float includes, both define __cpuid.
  set_source_files_properties(src/base/cpu_features.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_options(samebit PUBLIC LINKER:--wrap=fma,--wrap=fmaf)  # See software_fma.cc.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
    target_link_options(samebit PUBLIC  # See utf8_paths.cc.
      LINKER:--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
  endif()
endif()
samebit_group_sources(samebit)
target_sources(samebit PRIVATE $<TARGET_OBJECTS:samebit_tools> $<TARGET_OBJECTS:samebit_libraries>)
include(cmake/registrations.cmake)
include(cmake/kernels.cmake)
include(cmake/cuda.cmake)

set(public_library samebit)
if(BUILD_SHARED_LIBS)
  set(public_library samebit_shared)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_library(samebit_shared SHARED "${PROJECT_BINARY_DIR}/empty.cc")
  target_link_libraries(samebit_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,samebit>")
  target_include_directories(samebit_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(samebit_shared PUBLIC cxx_std_20)
  set_target_properties(samebit_shared PROPERTIES OUTPUT_NAME samebit EXPORT_NAME samebit
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
add_library(samebit::samebit ALIAS ${public_library})

if(EMSCRIPTEN)
  add_subdirectory(bindings/js)
  return()
endif()

include(cmake/ort_abi.cmake)

samebit_list_files(cli)
if(sources)
  add_executable(samebit_cli ${sources})
  target_link_libraries(samebit_cli PRIVATE samebit_ort_table)
  samebit_group_sources(samebit_cli)
  set_target_properties(samebit_cli PROPERTIES OUTPUT_NAME samebit)
  target_compile_definitions(samebit_cli PRIVATE SAMEBIT_ORT_FILE="${ort_file}")
  target_compile_options(samebit_cli PRIVATE ${less_optimisation})
  # Parsing a few arguments is not worth the time that optimising CLI11 takes.
  set_source_files_properties(src/cli/parser.cc PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
  if(CMAKE_SYSTEM_NAME STREQUAL "Darwin" AND CMAKE_CROSSCOMPILING)
    # Zig takes -O0 as a wish for UBSan.
    set_property(SOURCE src/cli/parser.cc APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined)
  endif()
endif()

if(SAMEBIT_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(SAMEBIT_BUILD_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
endif()
