# WebAssembly, with the Emscripten that `make web` installs.
get_filename_component(emscripten "${CMAKE_CURRENT_LIST_DIR}/../../build/web-tools/emscripten" ABSOLUTE)
file(GLOB EMSCRIPTEN_ROOT_PATH "${emscripten}/lib/emscripten-*")
include("${EMSCRIPTEN_ROOT_PATH}/cmake/Modules/Platform/Emscripten.cmake")
# Shared memory needs no isolation until it is sent to a worker, so one build serves all pages.
# Without locales, which nothing of ours uses, a module is smaller.
set(CMAKE_CXX_FLAGS_INIT "-pthread -fwasm-exceptions -msimd128 -DFMT_USE_LOCALE=0")
# Linking a trial program would build the system's libraries for it.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
