# The two ways to get a package that is not installed. Neither needs root, and neither stops the
# configuration when it fails, so that the caller can try the next way or say what to install.
include_guard()

set(SAMEBIT_GITHUB_URL "https://github.com" CACHE STRING "GitHub, or a mirror of its archives")

# Unpacks conda-forge packages ("name=version") for `platform` into the new folder `prefix`.
function(samebit_unpack_from_conda prefix platform)
  find_program(SAMEBIT_CONDA NAMES micromamba mamba conda)
  if(NOT SAMEBIT_CONDA)
    return()
  endif()
  message(STATUS "Fetching from conda-forge: ${ARGN}")
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "CONDA_SUBDIR=${platform}" CONDA_OVERRIDE_GLIBC=2.34
      "${SAMEBIT_CONDA}" create --yes --quiet --no-deps --override-channels --channel conda-forge
      --prefix "${prefix}" ${ARGN}
    RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    message(STATUS "${SAMEBIT_CONDA} failed:\n${output}")
  endif()
endfunction()

# Unpacks a tagged release of a GitHub repository as the new folder `destination`.
function(samebit_unpack_from_github destination repository tag)
  set(url "${SAMEBIT_GITHUB_URL}/${repository}/archive/refs/tags/${tag}.tar.gz")
  set(scratch "${destination}-download")
  message(STATUS "Fetching ${url}")
  file(REMOVE_RECURSE "${destination}" "${scratch}")
  file(DOWNLOAD "${url}" "${scratch}/source.tar.gz" STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
  if(status MATCHES "^0;")
    file(ARCHIVE_EXTRACT INPUT "${scratch}/source.tar.gz" DESTINATION "${scratch}/contents")
    file(GLOB top_folder "${scratch}/contents/*")
    file(RENAME "${top_folder}" "${destination}")
  else()
    list(GET status 1 reason)
    message(STATUS "The download failed: ${reason}")
  endif()
  file(REMOVE_RECURSE "${scratch}")
endfunction()
