# The ways to get a package that is not installed. None needs root. Each download must have the SHA-256
# that the caller gives, or the configuration stops. A download that merely fails leaves nothing
# behind, so that the caller can try the next way or say what to install.
include_guard()

set(SAMEBIT_GITHUB_URL "https://github.com" CACHE STRING "GitHub, or a mirror of its archives")

function(samebit_expect_checksum download found expected folder)
  if(NOT found STREQUAL expected)
    file(REMOVE_RECURSE "${folder}")
    message(FATAL_ERROR "${download} has the SHA-256 ${found}, but should have ${expected}.")
  endif()
endfunction()

# Unpacks a conda-forge package ("name=version=build") for x86-64 Linux as the new folder `prefix`.
function(samebit_unpack_from_conda prefix package checksum)
  find_program(SAMEBIT_CONDA NAMES micromamba mamba conda)
  if(NOT SAMEBIT_CONDA)
    return()
  endif()
  message(STATUS "Fetching from conda-forge: ${package}")
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env CONDA_SUBDIR=linux-64 CONDA_OVERRIDE_GLIBC=2.34
      "${SAMEBIT_CONDA}" create --yes --quiet --no-deps --override-channels --channel conda-forge
      --prefix "${prefix}" ${package}
    RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    message(STATUS "${SAMEBIT_CONDA} failed:\n${output}")
    return()
  endif()
  # conda has checked the package against this record.
  string(REPLACE "=" "-" record "${package}")
  file(READ "${prefix}/conda-meta/${record}.json" record)
  string(JSON found GET "${record}" sha256)
  samebit_expect_checksum(${package} ${found} ${checksum} "${prefix}")
endfunction()

# Makes the one folder in an archive the new folder `destination`, and removes the archive's folder.
function(samebit_unpack_archive archive destination checksum)
  cmake_path(GET archive PARENT_PATH scratch)
  file(SHA256 "${archive}" found)
  samebit_expect_checksum("${archive}" ${found} ${checksum} "${scratch}")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${scratch}/contents")
  file(GLOB top_folder "${scratch}/contents/*")
  file(REMOVE_RECURSE "${destination}")
  file(RENAME "${top_folder}" "${destination}")
  file(REMOVE_RECURSE "${scratch}")
endfunction()

# `path` is that of an archive on GitHub, from the repository's owner on.
function(samebit_unpack_from_github destination path checksum)
  cmake_path(GET path FILENAME name)
  set(archive "${destination}-download/${name}")
  message(STATUS "Fetching ${SAMEBIT_GITHUB_URL}/${path}")
  file(DOWNLOAD "${SAMEBIT_GITHUB_URL}/${path}" "${archive}" STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
  if(status MATCHES "^0;")
    samebit_unpack_archive("${archive}" "${destination}" ${checksum})
  else()
    list(GET status 1 reason)
    message(STATUS "The download failed: ${reason}")
    file(REMOVE_RECURSE "${destination}-download")
  endif()
endfunction()

# Takes the upstream archive of a source package in a release of Debian, from the mirror that this
# machine's apt uses. apt works in a folder of its own, and its settings stay as they are.
function(samebit_unpack_from_debian destination package release checksum)
  find_program(SAMEBIT_APT apt-get)
  if(NOT SAMEBIT_APT)
    return()
  endif()
  execute_process(COMMAND "${SAMEBIT_APT}" --print-uris update OUTPUT_VARIABLE indexes ERROR_QUIET)
  if(NOT indexes MATCHES "'([^']+/debian/)dists/")
    return()
  endif()
  message(STATUS "Fetching the source of ${package} from Debian ${release}")
  set(scratch "${destination}-download")
  file(MAKE_DIRECTORY "${scratch}/lists/partial")
  # The checksum does the work of Debian's keys, which an older system lacks.
  file(WRITE "${scratch}/sources.list" "deb-src [trusted=yes] ${CMAKE_MATCH_1} ${release} main\n")
  file(WRITE "${scratch}/status" "")
  foreach(action "update" "source;--download-only;${package}")
    execute_process(COMMAND "${SAMEBIT_APT}" -o "Dir::Etc::SourceList=${scratch}/sources.list"
        -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=${scratch}/lists"
        -o "Dir::State::status=${scratch}/status" -o "Dir::Cache=${scratch}" ${action}
      WORKING_DIRECTORY "${scratch}" OUTPUT_VARIABLE output ERROR_VARIABLE output)
  endforeach()
  file(GLOB archive "${scratch}/*.orig.tar.gz")
  if(archive)
    samebit_unpack_archive("${archive}" "${destination}" ${checksum})
  else()
    message(STATUS "${SAMEBIT_APT} failed:\n${output}")
    file(REMOVE_RECURSE "${scratch}")
  endif()
endfunction()
