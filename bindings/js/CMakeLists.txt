# The two WebAssembly modules. build.ts makes the npm package of them.
add_library(samebit_js OBJECT native/calls.cc native/exports.cc native/values.cc)
target_link_libraries(samebit_js PUBLIC samebit samebit_options)
target_compile_options(samebit_js PRIVATE ${less_optimisation})
set_target_properties(samebit_js PROPERTIES UNITY_BUILD ${SAMEBIT_GROUP_SOURCES})

# The Binaryen that comes with this Emscripten is too old to optimise what it links.
set(binaryen "${PROJECT_SOURCE_DIR}/build/web-tools/binaryen/bin")

add_custom_command(OUTPUT probe.wasm DEPENDS src/probe.wat COMMAND "${binaryen}/wasm-as"
  --enable-simd --enable-relaxed-simd "${CMAKE_CURRENT_SOURCE_DIR}/src/probe.wat" -o probe.wasm)
add_custom_target(probe ALL DEPENDS probe.wasm)

# Makes TARGET.js and TARGET.small.wasm. TARGET.wasm keeps its functions' names, for profilers.
function(samebit_add_module target)
  add_executable(${target} native/fma.cc "${PROJECT_SOURCE_DIR}/src/cpu/target.cc")
  string(TOUPPER ${target} upper_name)
  target_compile_definitions(${target} PRIVATE SAMEBIT_HAS_${upper_name})
  target_compile_options(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE samebit_js)
  set(library "${CMAKE_CURRENT_SOURCE_DIR}/native/host.js")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${library}")
  target_link_options(${target} PRIVATE
    -O1 --profiling-funcs -sASSERTIONS=0
    --no-entry LINKER:--wrap=fma,--wrap=fmaf "--js-library=${library}"
    -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sDYNAMIC_EXECUTION=0 -sFORCE_FILESYSTEM
    -sEXPORTED_FUNCTIONS=_malloc,_free,_samebit_call,_samebit_forget
    -sEXPORTED_RUNTIME_METHODS=FS,PThread,UTF8ToString
    -sINCOMING_MODULE_JS_API=instantiateWasm,mainScriptUrlOrBlob,wasmMemory
    # src/instance.ts makes the memory, and has the same initial size.
    -sINITIAL_MEMORY=16MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -Wno-pthreads-mem-growth
    -sSTACK_SIZE=4MB -sDEFAULT_PTHREAD_STACK_SIZE=2MB
    -sPTHREAD_POOL_SIZE=Module.threads-1)
  add_custom_command(OUTPUT ${target}.small.wasm DEPENDS ${target}
    COMMAND "${binaryen}/wasm-opt" -Os --low-memory-unused --zero-filled-memory
      --strip-debug --strip-target-features ${target}.wasm -o ${target}.small.wasm)
  add_custom_target(${target}_small ALL DEPENDS ${target}.small.wasm)
endfunction()

samebit_add_module(wasm_fma -mrelaxed-simd)
samebit_add_module(wasm)
