# Refuses compiler flags that would change results. They may come from CXXFLAGS, from the cache, or
# from the add_compile_options of an enclosing project. At link time, some of them add start-up code
# that turns on flush-to-zero for the whole process.
block()
  set(inexact_flags
    -Ofast -ffast-math -funsafe-math-optimizations -fassociative-math -freciprocal-math
    -ffinite-math-only -fno-signed-zeros -fno-honor-nans -fno-honor-infinities -fapprox-func
    -fsingle-precision-constant -ffp-model=fast -ffp-model=aggressive -mdaz-ftz -mfpmath=387)

  get_directory_property(inherited_compile COMPILE_OPTIONS)
  get_directory_property(inherited_link LINK_OPTIONS)
  set(given "${CMAKE_CXX_COMPILER_ARG1} ${inherited_compile} ${inherited_link}")
  foreach(variable IN ITEMS CXX EXE_LINKER SHARED_LINKER MODULE_LINKER)
    string(APPEND given " ${CMAKE_${variable}_FLAGS}")
    foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
      string(TOUPPER "${configuration}" configuration)
      string(APPEND given " ${CMAKE_${variable}_FLAGS_${configuration}}")
    endforeach()
  endforeach()

  foreach(flag IN LISTS inexact_flags)
    if("${given}" MATCHES "${flag}")
      message(FATAL_ERROR "samebit cannot be built with ${flag}, which lets the compiler change "
        "results. Remove it from the compiler and linker flags.")
    endif()
  endforeach()
endblock()
