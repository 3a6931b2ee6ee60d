# Fails if an object of one CPU target defines a weak symbol that other code could share. The linker
# keeps any one copy of such a function, and might keep one with instructions that the CPU lacks.
execute_process(COMMAND "${NM}" --demangle --defined-only ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "::${TARGET}::make_kernels")
  message(FATAL_ERROR "These are not the kernels of ${TARGET}: ${OBJECTS}")
endif()
string(REGEX MATCHALL " W [^\n]*" shared "${symbols}")
list(FILTER shared EXCLUDE REGEX "^ W samebit::cpu::${TARGET}::| W DW\\.ref\\.|__clang_call_terminate")
if(shared)
  list(JOIN shared "\n" shared)
  message(FATAL_ERROR "The ${TARGET} kernels define functions that others may call:\n${shared}")
endif()
