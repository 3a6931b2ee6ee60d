# zlib and utf8proc, the two dependencies that are compiled. Defines samebit_libraries.

# Their functions get names of their own, since a program that links samebit may have other versions.
function(samebit_rename variable header pattern)
  file(READ "${dependency_folder}/include/${header}" text)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names REPLACE "${pattern}" "#define \\1 samebit_\\1\n")
  list(REMOVE_DUPLICATES names)
  list(FILTER names EXCLUDE REGEX "_t\n")  # Types.
  string(APPEND ${variable} ${names})
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()
set(utf8proc_names "#define UTF8PROC_STATIC\n#define utf8proc_utf8class samebit_utf8proc_utf8class\n")
samebit_rename(utf8proc_names utf8proc/utf8proc.h "[ *](utf8proc_[A-Za-z0-9_]+)\\(")
# Z_PREFIX gives all but one of zlib's names a z_, to which ours is then added.
set(zlib_names "#define Z_PREFIX\n#define ZLIB_CONST\n#define z_errmsg samebit_z_errmsg\n")
samebit_rename(zlib_names zlib/zconf.h "define [a-z_][A-Za-z0-9_]+ +(z_[a-z_][A-Za-z0-9_]*)\n")

set(renamed "${PROJECT_BINARY_DIR}/renamed")
# A toolchain may put its own zlib.h first.
foreach(library utf8proc zlib)
  file(CONFIGURE OUTPUT "${renamed}/samebit_${library}.h"
    CONTENT "${${library}_names}#include <${library}/${library}.h>\n")
endforeach()
target_include_directories(samebit_dependencies SYSTEM INTERFACE "${renamed}")

# They are C, which every C++ compiler takes with -xc. So a toolchain need name only that one.
set(library_sources "")
foreach(file utf8proc/utf8proc zlib/adler32 zlib/crc32 zlib/inffast zlib/inflate zlib/inftrees zlib/zutil)
  cmake_path(GET file PARENT_PATH library)
  cmake_path(GET file FILENAME stem)
  file(CONFIGURE OUTPUT "${renamed}/${stem}.cc" CONTENT "${${library}_names}#include <${file}.c>\n")
  list(APPEND library_sources "${renamed}/${stem}.cc")
endforeach()
add_library(samebit_libraries OBJECT ${library_sources})
target_link_libraries(samebit_libraries PRIVATE samebit_dependencies)
set_source_files_properties(${library_sources} PROPERTIES COMPILE_OPTIONS "-xc;-std=gnu99")
foreach(setting CXX_STANDARD CXX_EXTENSIONS VISIBILITY_INLINES_HIDDEN)
  set_property(TARGET samebit_libraries PROPERTY ${setting})
endforeach()
