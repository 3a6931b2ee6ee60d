# The Python package. It is also laid out in the build folder, under python/, where tests import it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)

# Sets `variable` to what a line of Python prints.
function(samebit_ask_python variable code)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "${code}" RESULT_VARIABLE failed
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "The Python module needs: ${Python_EXECUTABLE} -m pip install nanobind numpy")
  endif()
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

# Asked at every configuration, because pip builds with a new environment each time.
samebit_ask_python(nanobind_DIR "import nanobind; print(nanobind.cmake_dir())")
samebit_ask_python(numpy_headers "import numpy; print(numpy.get_include())")
find_package(nanobind CONFIG REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/samebit")
# From Python 3.12 on, one module serves all later releases.
nanobind_add_module(samebit_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  native/arrays.cc native/diagnosis.cc native/generation.cc native/interrupts.cc native/module.cc
  native/values.cc)
target_include_directories(samebit_python SYSTEM PRIVATE "${numpy_headers}")
target_link_libraries(samebit_python PRIVATE samebit_ort_table)
if(LINUX)
  # Another module in the process may hold another release of samebit, or of {fmt}.
  target_link_options(samebit_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(samebit_python PROPERTIES
  UNITY_BUILD ${SAMEBIT_GROUP_SOURCES} OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/samebit"
  samebit/*.py)
file(MAKE_DIRECTORY "${package}/_generation")
foreach(name IN LISTS python_files)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/samebit/${name}" "${package}/${name}"
    SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  install(TARGETS samebit_python LIBRARY DESTINATION samebit)
  if(TARGET samebit_cli)
    install(TARGETS samebit_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endif()
endif()
