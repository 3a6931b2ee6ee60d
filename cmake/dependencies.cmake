# The libraries that samebit is built with: headers, and a few sources that every build compiles.
#
# SAMEBIT_DEPS_DIR names a folder that has them under include/. Without it, each is copied into the
# build folder from the first of: an installed package of a fit version, conda-forge, GitHub, Debian's
# sources. The copy is what keeps a cross compiler away from the rest of /usr/include.
#
# `cmake -DDESTINATION=FOLDER -P dependencies.cmake` gathers them without building anything.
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
  if(macros AND EXISTS "${header}")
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

# Puts one library in `include_folder`, unless it is there already.
#   HEADER   One of its files, below that folder.
#   MACROS   Those in HEADER that give its version, which is VERSION or else STATED. Without them, no
#            installed copy is used.
#   CONDA    The build of conda-forge's package `name`, and its SHA-256.
#   GITHUB   The path of an archive, its SHA-256, and the include folder within it.
#   DEBIAN   The release that has the source package `name`, and its upstream archive's SHA-256.
#   COPY     The part of the include folder to take, if not the start of HEADER.
#   SOURCES  It is compiled, so the C files at the top of its archive are taken instead.
function(samebit_require name)
  cmake_parse_arguments(PARSE_ARGV 1 library SOURCES "VERSION;HEADER;MACROS;STATED;COPY"
    "CONDA;GITHUB;DEBIAN")
  if(NOT library_STATED)
    set(library_STATED ${library_VERSION})
  endif()
  if(NOT library_COPY)
    string(REGEX MATCH "^[^/]+" library_COPY "${library_HEADER}")
  endif()
  samebit_find_fit(source "${include_folder}")
  if(source OR (NOT library_MACROS AND EXISTS "${include_folder}/${library_HEADER}"))
    return()
  elseif(SAMEBIT_DEPS_DIR)
    message(FATAL_ERROR "SAMEBIT_DEPS_DIR: ${include_folder}/${library_HEADER} is missing or is not "
      "from ${name} ${library_VERSION}. `make deps` gathers a fit folder in build/deps.")
  endif()

  list(TRANSFORM SAMEBIT_PREFIXES APPEND /include OUTPUT_VARIABLE installed)
  samebit_find_fit(source ${installed})

  cmake_path(REPLACE_FILENAME include_folder "${name}" OUTPUT_VARIABLE scratch)
  file(REMOVE_RECURSE "${scratch}")
  if(NOT source AND library_CONDA)
    # Headers are the same on every platform.
    list(POP_FRONT library_CONDA build checksum)
    samebit_unpack_from_conda("${scratch}" "${name}=${library_VERSION}=${build}" ${checksum})
    if(EXISTS "${scratch}/include")
      set(source "${scratch}/include")
    endif()
  endif()
  list(POP_FRONT library_GITHUB archive checksum subfolder)
  if(NOT source)
    file(REMOVE_RECURSE "${scratch}")
    samebit_unpack_from_github("${scratch}" ${archive} ${checksum})
    if(NOT EXISTS "${scratch}" AND library_DEBIAN)
      samebit_unpack_from_debian("${scratch}" ${name} ${library_DEBIAN})
    endif()
    set(source "${scratch}/${subfolder}")
  endif()
  if(NOT EXISTS "${source}")
    message(FATAL_ERROR "samebit needs ${name} ${library_VERSION} (github.com/${archive}), and could "
      "neither find nor download it. Run `make deps` on a connected machine, and set "
      "SAMEBIT_DEPS_DIR to a copy of its build/deps. docs/building.md has the other ways.")
  endif()

  file(REMOVE_RECURSE "${include_folder}/${library_COPY}")
  if(library_SOURCES)
    file(GLOB files "${source}/*.[ch]")
    set(parent ${library_COPY})
  else()
    file(REAL_PATH "${source}/${library_COPY}" files)
    cmake_path(GET library_COPY PARENT_PATH parent)
  endif()
  file(COPY ${files} DESTINATION "${include_folder}/${parent}" NO_SOURCE_PERMISSIONS)
  file(REMOVE_RECURSE "${scratch}")
endfunction()

function(samebit_gather_headers include_folder)
  samebit_require(libhwy VERSION 1.4.0 HEADER hwy/base.h MACROS "HWY_(MAJOR|MINOR|PATCH)"
    CONDA h57c4cff_2 06ab9eb5db305b29f0f671dced4a43eca4b0c1990351bad963d25341057f74d4
    GITHUB google/highway/archive/refs/tags/1.4.0.tar.gz
      e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c .)
  samebit_require(cli11 VERSION 2.7.2 HEADER CLI/Version.hpp MACROS "CLI11_VERSION_(MAJOR|MINOR|PATCH)"
    CONDA h54a6638_1 0520c8c4c7746e80ec53972a363e74cfc10914e0026432b32eb2ddf19f7c7ae8
    GITHUB CLIUtils/CLI11/archive/v2.7.2.tar.gz
      46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da include)
  samebit_require(nlohmann_json VERSION 3.12.0 HEADER nlohmann/detail/abi_macros.hpp
    MACROS "NLOHMANN_JSON_VERSION_(MAJOR|MINOR|PATCH)"
    CONDA h54a6638_2 8f8b554c74b032b3e63a8828fb0ecc7ae4f5c5a6bd0afcf75423d5ff79290cb0
    GITHUB nlohmann/json/archive/v3.12.0.tar.gz
      4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187 include)
  samebit_require(fmt VERSION 12.2.0 HEADER fmt/base.h MACROS FMT_VERSION
    CONDA h76c4fd7_1 022af33b6414620813d13c072251e96af68549657fa149fc41fbb4e71d99f115
    GITHUB fmtlib/fmt/archive/12.2.0.tar.gz
      8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0 include)
  samebit_require(xxhash VERSION 0.8.3 HEADER xxhash.h MACROS "XXH_VERSION_(MAJOR|MINOR|RELEASE)"
    CONDA hec8ed23_1 540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50
    GITHUB Cyan4973/xxHash/archive/v0.8.3.tar.gz
      aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80 .)
  samebit_require(flatbuffers VERSION 25.9.23 HEADER flatbuffers/base.h
    MACROS "FLATBUFFERS_VERSION_(MAJOR|MINOR|REVISION)"
    CONDA hb7d4c21_0 e5f90c2fd61012d6ad332657a5bf5455620f0db8524f0b005d91e1c2737bad69
    GITHUB google/flatbuffers/archive/v25.9.23.tar.gz
      9102253214dea6ae10c2ac966ea1ed2155d22202390b532d1dea64935c518ada include)
  samebit_require(onnxruntime-cpp VERSION 1.24.2 STATED 24 COPY onnxruntime/core/session
    HEADER onnxruntime/core/session/onnxruntime_c_api.h MACROS ORT_API_VERSION
    CONDA hc421db2_0_cpu b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c
    GITHUB microsoft/onnxruntime/archive/refs/tags/v1.24.2.tar.gz
      e4f44579f0bdd06d1cc7abdb2a6740dc06ac10699d502c0f8d9576203550bd4d include)
  samebit_require(fast_float VERSION 8.1.0 HEADER fast_float/float_common.h
    MACROS "FASTFLOAT_VERSION_(MAJOR|MINOR|PATCH)"
    CONDA hb700be7_0 679f35227c29f6d609b70e1bb7c6d0ddebec2e3e49e48f77d9be6fae3c8728a3
    GITHUB fastfloat/fast_float/archive/v8.1.0.tar.gz
      4bfabb5979716995090ce68dce83f88f99629bc17ae280eae79311c5340143e1 include)
  samebit_require(utfcpp VERSION 4.09 HEADER utf8/checked.h
    CONDA ha770c72_0 18f84366d84b83bb4b2a6e0ac4487a5b4ee33c531faa2d822027fddf8225eed5
    GITHUB nemtrif/utfcpp/archive/v4.09.tar.gz
      0902218f606e942ccc10724df8a988fc993c12da4b3adeace28a7f0211970e08 source)
  samebit_require(utf8proc VERSION 2.8.0 HEADER utf8proc/utf8proc_data.c SOURCES
    GITHUB JuliaStrings/utf8proc/archive/v2.8.0.tar.gz
      a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc .
    DEBIAN bookworm a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
  samebit_require(zlib VERSION 1.3.1 HEADER zlib/inflate.c SOURCES
    GITHUB madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
      9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23 .
    DEBIAN trixie 60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb)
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
