# What find_package(samebit) reads. It defines samebit::samebit.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/samebit-targets.cmake")
