# onnxruntime-genai, and others, load ONNX Runtime's library from onnxruntime/capi. A wheel cannot
# hold a link, so this puts there an empty library that depends on samebit's. The loader looks for a
# symbol in a library's dependencies too.
cmake_minimum_required(VERSION 3.25)
project(onnxruntime LANGUAGES NONE)

if(LINUX)
  enable_language(CXX)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  # samebit may not be installed yet, so link with another library of its name.
  add_library(namesake SHARED "${PROJECT_BINARY_DIR}/empty.cc")
  set_target_properties(namesake PROPERTIES OUTPUT_NAME onnxruntime SOVERSION 1)

  add_library(forwarder MODULE "${PROJECT_BINARY_DIR}/empty.cc")
  target_link_libraries(forwarder PRIVATE namesake)
  target_link_options(forwarder PRIVATE LINKER:--no-as-needed)
  # From lib/python3.x/site-packages/onnxruntime/capi to lib/samebit.
  set_target_properties(forwarder PROPERTIES OUTPUT_NAME onnxruntime SUFFIX .so.1.31.0
    INSTALL_RPATH "$ORIGIN/../../../../samebit:$ORIGIN/../../../../../lib/samebit")
  install(TARGETS forwarder LIBRARY DESTINATION onnxruntime/capi)
endif()
