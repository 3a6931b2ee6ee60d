# libonnxruntime.so.1, which has ONNX Runtime's C ABI. It goes into lib/samebit, where only the
# programs that are pointed at it find it.
set(generated "${PROJECT_BINARY_DIR}/ort_abi")

# The names of the table's slots, in order.
file(READ "${dependency_folder}/include/onnxruntime/core/session/onnxruntime_c_api.h" header)
string(FIND "${header}" "\nstruct OrtApi {" start)
string(SUBSTRING "${header}" ${start} -1 header)
string(FIND "${header}" "\n};" end)
string(SUBSTRING "${header}" 0 ${end} header)
string(REGEX REPLACE "\n  ORT_CLASS_RELEASE\\(" "\n  ORT_API2_STATUS(Release" header "${header}")
set(before_name "ORT_API2_STATUS\\(|ORT_API_T\\([^,]+, *|[A-Za-z][^(\n]*\\(ORT_API_CALL ?\\* ")
string(REGEX MATCHALL "\n  (${before_name})[A-Za-z0-9_]+" slots "${header}")
list(TRANSFORM slots REPLACE "^.*[ (]([A-Za-z0-9_]+)$" "SAMEBIT_SLOT(\\1)\n")
list(JOIN slots "" slots)
file(CONFIGURE OUTPUT "${generated}/ort_slots.inc" CONTENT "${slots}")

# A version node for every release, past or to come. The symbols themselves stay unversioned too.
set(versions "")
set(script "SAMEBIT { local: _Z*; versioned_*; };\n")
foreach(minor RANGE 60)
  foreach(patch RANGE 9)
    string(APPEND versions "SAMEBIT_SYMBOL_VERSION(\"VERS_1.${minor}.${patch}\")\n")
    string(APPEND script "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT "${generated}/ort_versions.inc" CONTENT "${versions}")
file(CONFIGURE OUTPUT "${generated}/versions.map" CONTENT "${script}")

# The table serves the executable and the Python module too, which load custom operators through it.
samebit_list_files(ort_abi)
list(FILTER sources EXCLUDE REGEX "exports\\.cc$")
add_library(samebit_ort_table STATIC ${sources})
target_include_directories(samebit_ort_table PUBLIC "${generated}")
target_link_libraries(samebit_ort_table PUBLIC samebit samebit_options)
target_compile_options(samebit_ort_table PRIVATE ${less_optimisation})
samebit_group_sources(samebit_ort_table)

add_library(samebit_ort SHARED src/ort_abi/exports.cc)
target_link_libraries(samebit_ort PRIVATE samebit_ort_table)
set(folder "${PROJECT_BINARY_DIR}/lib/samebit")
set_target_properties(samebit_ort PROPERTIES OUTPUT_NAME onnxruntime SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${folder}" RUNTIME_OUTPUT_DIRECTORY "${folder}")
if(WIN32)
  set(ort_file onnxruntime.dll)
  set_target_properties(samebit_ort PROPERTIES PREFIX "")
elseif(APPLE)
  set(ort_file libonnxruntime.1.dylib)
else()
  set(ort_file libonnxruntime.so.1)
  # Go's binding unloads the library while its threads may still be on their way out.
  target_link_options(samebit_ort PRIVATE
    "LINKER:--version-script=${generated}/versions.map,--exclude-libs,ALL,-z,nodelete")
endif()
set(destination lib/samebit)
if(SKBUILD)
  set(destination "${SKBUILD_DATA_DIR}/lib/samebit")
  # A wheel cannot hold links.
  install(TARGETS samebit_ort LIBRARY DESTINATION "${destination}" NAMELINK_SKIP)
else()
  install(TARGETS samebit_ort LIBRARY DESTINATION "${destination}" RUNTIME DESTINATION "${destination}")
endif()

# What `samebit exec` gives to the loader, and to Python.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBC__ features.h SAMEBIT_HAS_GLIBC)
if(SAMEBIT_HAS_GLIBC AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_library(samebit_redirect MODULE src/redirect/audit.cc)
  target_link_libraries(samebit_redirect PRIVATE samebit_options ${CMAKE_DL_LIBS})
  target_compile_options(samebit_redirect PRIVATE -fno-exceptions)
  target_link_options(samebit_redirect PRIVATE LINKER:--as-needed)
  set_target_properties(samebit_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  add_dependencies(samebit_ort samebit_redirect)
  configure_file(src/redirect/sitecustomize.py "${folder}/python/sitecustomize.py" COPYONLY)
  install(TARGETS samebit_redirect LIBRARY DESTINATION "${destination}")
  install(FILES src/redirect/sitecustomize.py DESTINATION "${destination}/python")
endif()
