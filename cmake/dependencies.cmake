# The libraries that samebit is built with, all of them used as headers only.
#
# SAMEBIT_DEPS_DIR names a folder that has them under include/. Without it, each is copied into the
# build folder from the first of: an installed package of a fit version, conda-forge, GitHub. The
# copy is what keeps a cross compiler away from the rest of /usr/include.
#
# `cmake -DDESTINATION=FOLDER -P dependencies.cmake` gathers the headers without building anything.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/packages.cmake")

# Where installed packages are looked for.
if(NOT DEFINED SAMEBIT_PREFIXES)
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST SAMEBIT_PREFIXES)
  list(PREPEND SAMEBIT_PREFIXES ${CMAKE_PREFIX_PATH})
  list(APPEND SAMEBIT_PREFIXES $ENV{CONDA_PREFIX} /usr/local /usr /opt/homebrew)
endif()

# Sets `variable` to the version that a header states, or to 0 if there is no such header. `macros`
# matches the names of either major, minor and patch, or one number such as 120200 or 24.
function(samebit_read_version variable header macros)
  set(version 0)
  if(EXISTS "${header}")
    file(STRINGS "${header}" lines REGEX "^ *#define ${macros} +[0-9]+")
    list(TRANSFORM lines REPLACE "^ *#define [A-Z0-9_]+ +([0-9]+).*" "\\1")
    list(JOIN lines "." version)
    string(REGEX REPLACE "^([0-9]+)([0-9][0-9])([0-9][0-9])$" "\\1.\\2.\\3" version "${version}")
  endif()
  set(${variable} "${version}" PARENT_SCOPE)
endfunction()

# Sets `variable` to the first of the given include folders that has a fit version of the library
# that samebit_require is working on: the pinned one, or a later one of the same major version.
function(samebit_find_fit variable)
  string(REGEX MATCH "^[0-9]+" major "${library_STATED}")
  foreach(folder IN LISTS ARGN)
    samebit_read_version(found "${folder}/${library_HEADER}" "${library_MACROS}")
    if(found VERSION_GREATER_EQUAL library_STATED AND found MATCHES "^${major}(\\.|$)")
      set(${variable} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${variable} "" PARENT_SCOPE)
endfunction()

# Puts one library's headers in `include_folder`, unless they are there already. `name` is its
# conda-forge package, and SOURCE_FOLDER the include folder within its repository. Optional are the
# package's BUILD, the version as the header has it STATED, and the part of the headers to COPY.
function(samebit_require name)
  cmake_parse_arguments(PARSE_ARGV 1 library ""
    "VERSION;HEADER;MACROS;GITHUB;TAG;SOURCE_FOLDER;BUILD;STATED;COPY" "")
  if(NOT library_STATED)
    set(library_STATED ${library_VERSION})
  endif()
  if(NOT library_COPY)
    string(REGEX MATCH "^[^/]+" library_COPY "${library_HEADER}")
  endif()
  samebit_find_fit(source "${include_folder}")
  if(source)
    return()
  elseif(SAMEBIT_DEPS_DIR)
    message(FATAL_ERROR "SAMEBIT_DEPS_DIR: ${include_folder}/${library_HEADER} is missing or is not "
      "from ${name} ${library_VERSION}. `make deps` gathers a fit folder in build/deps.")
  endif()

  list(TRANSFORM SAMEBIT_PREFIXES APPEND /include OUTPUT_VARIABLE installed)
  samebit_find_fit(source ${installed})

  cmake_path(REPLACE_FILENAME include_folder "${name}" OUTPUT_VARIABLE scratch)
  if(NOT source)
    # Headers are the same on every platform, and conda-forge builds everything for this one.
    set(package ${name} ${library_VERSION} ${library_BUILD})
    list(JOIN package "=" package)
    samebit_unpack_from_conda("${scratch}" linux-64 "${package}")
    samebit_find_fit(source "${scratch}/include")
  endif()
  if(NOT source)
    samebit_unpack_from_github("${scratch}" "${library_GITHUB}" "${library_TAG}${library_VERSION}")
    samebit_find_fit(source "${scratch}/${library_SOURCE_FOLDER}")
  endif()
  if(NOT source)
    message(FATAL_ERROR "samebit needs the headers of ${name} ${library_VERSION} "
      "(github.com/${library_GITHUB}), and could neither find nor download them. Install that "
      "version, or put micromamba, mamba or conda on PATH, or run `make deps` on a connected machine "
      "and set SAMEBIT_DEPS_DIR to a copy of its build/deps.")
  endif()

  file(REAL_PATH "${source}/${library_COPY}" headers)
  file(REMOVE_RECURSE "${include_folder}/${library_COPY}")
  cmake_path(GET library_COPY PARENT_PATH parent)
  file(COPY "${headers}" DESTINATION "${include_folder}/${parent}" NO_SOURCE_PERMISSIONS)
  file(REMOVE_RECURSE "${scratch}")
endfunction()

function(samebit_gather_headers include_folder)
  samebit_require(libhwy VERSION 1.4.0 GITHUB google/highway SOURCE_FOLDER .
    HEADER hwy/base.h MACROS "HWY_(MAJOR|MINOR|PATCH)")
  samebit_require(cli11 VERSION 2.7.2 GITHUB CLIUtils/CLI11 TAG v SOURCE_FOLDER include
    HEADER CLI/Version.hpp MACROS "CLI11_VERSION_(MAJOR|MINOR|PATCH)")
  samebit_require(nlohmann_json VERSION 3.12.0 GITHUB nlohmann/json TAG v SOURCE_FOLDER include
    HEADER nlohmann/detail/abi_macros.hpp MACROS "NLOHMANN_JSON_VERSION_(MAJOR|MINOR|PATCH)")
  samebit_require(fmt VERSION 12.2.0 GITHUB fmtlib/fmt SOURCE_FOLDER include
    HEADER fmt/base.h MACROS FMT_VERSION)
  samebit_require(xxhash VERSION 0.8.3 GITHUB Cyan4973/xxHash TAG v SOURCE_FOLDER .
    HEADER xxhash.h MACROS "XXH_VERSION_(MAJOR|MINOR|RELEASE)")
  samebit_require(flatbuffers VERSION 25.9.23 GITHUB google/flatbuffers TAG v SOURCE_FOLDER include
    HEADER flatbuffers/base.h MACROS "FLATBUFFERS_VERSION_(MAJOR|MINOR|REVISION)")
  samebit_require(onnxruntime-cpp VERSION 1.24.2 BUILD *cpu GITHUB microsoft/onnxruntime TAG v
    SOURCE_FOLDER include COPY onnxruntime/core/session STATED 24
    HEADER onnxruntime/core/session/onnxruntime_c_api.h MACROS ORT_API_VERSION)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_path(ABSOLUTE_PATH DESTINATION)
  samebit_gather_headers("${DESTINATION}/include")
  return()
endif()

set(SAMEBIT_DEPS_DIR "$ENV{SAMEBIT_DEPS_DIR}" CACHE PATH "A folder made by `make deps`")
if(SAMEBIT_DEPS_DIR)
  cmake_path(ABSOLUTE_PATH SAMEBIT_DEPS_DIR OUTPUT_VARIABLE dependency_folder)
else()
  set(dependency_folder "${PROJECT_BINARY_DIR}/deps")
endif()
samebit_gather_headers("${dependency_folder}/include")

add_library(samebit_dependencies INTERFACE)
target_include_directories(samebit_dependencies SYSTEM INTERFACE "${dependency_folder}/include")
