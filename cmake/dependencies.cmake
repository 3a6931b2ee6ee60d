# The header-only libraries that samebit is built with.
add_library(samebit_dependencies INTERFACE)
target_include_directories(samebit_dependencies SYSTEM INTERFACE "${SAMEBIT_DEPS_DIR}/include")
