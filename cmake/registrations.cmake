# Lists the functions with which the files of src/ops register their operators, for
# standard_operators.cc. It is also run as a script whenever one of those files changes.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(OUTPUT "${PROJECT_BINARY_DIR}/ops/registrations.inc")
endif()
file(GLOB operator_files "${CMAKE_CURRENT_LIST_DIR}/../src/ops/*/*.cc")
set(calls "")
foreach(file IN LISTS operator_files)
  file(STRINGS "${file}" found REGEX "^void register_[a-z0-9_]+\\(Registry& registry\\) {")
  list(TRANSFORM found REPLACE "^void ([a-z0-9_]+).*" "SAMEBIT_CALL(\\1)\n")
  string(APPEND calls ${found})
endforeach()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "${calls}")

if(NOT CMAKE_SCRIPT_MODE_FILE)
  add_custom_command(OUTPUT "${OUTPUT}.stamp" BYPRODUCTS "${OUTPUT}" DEPENDS ${operator_files}
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${OUTPUT}" -P "${CMAKE_CURRENT_LIST_FILE}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${OUTPUT}.stamp" COMMENT "Listing the operators")
  target_sources(samebit PRIVATE "${OUTPUT}.stamp")
  set_source_files_properties(src/ops/standard_operators.cc PROPERTIES
    INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/ops" OBJECT_DEPENDS "${OUTPUT}")
endif()
