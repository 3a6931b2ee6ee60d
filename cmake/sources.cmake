# Finds the source files, and groups them into translation units.

# Sets `sources`, `kernel_sources` and `tests` to the files in and below the given folders of src/.
function(samebit_list_files)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "/base/posix/[^/]+$")
  else()
    list(FILTER sources EXCLUDE REGEX "/base/windows/[^/]+$")
  endif()
  set(kernel_sources ${sources})
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_(test|kernel)\\.cc$")
  list(FILTER kernel_sources INCLUDE REGEX "_kernel\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  set(sources ${sources} PARENT_SCOPE)
  set(kernel_sources ${kernel_sources} PARENT_SCOPE)
  set(tests ${tests} PARENT_SCOPE)
endfunction()

# Makes each folder's files one translation unit, and its tests another. Over half of a typical
# file's compile time goes into the standard library, which is then paid once. In return, private
# names must differ within a folder. A file with flags of its own is always compiled alone.
function(samebit_group_sources target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${SAMEBIT_GROUP_SOURCES} UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    if(file MATCHES ".*/src/(.+)/[^/]+$")
      string(REPLACE "/" "_" group ${CMAKE_MATCH_1})
      if(file MATCHES "_test\\.cc$")
        string(APPEND group _tests)
      endif()
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
