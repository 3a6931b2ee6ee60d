# What `cmake --install` puts in place: the executable, the public headers, the library, and the
# files behind find_package(samebit).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/samebit")
if(TARGET samebit_cli)
  install(TARGETS samebit_cli)
endif()
install(DIRECTORY include/samebit TYPE INCLUDE)
install(TARGETS ${public_library} EXPORT samebit INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT samebit NAMESPACE samebit:: FILE samebit-targets.cmake DESTINATION "${package_folder}")

write_basic_package_version_file(samebit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/samebit-config.cmake "${PROJECT_BINARY_DIR}/samebit-config-version.cmake"
  DESTINATION "${package_folder}")
