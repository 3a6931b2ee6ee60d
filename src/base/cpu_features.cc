#include "base/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__riscv) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace samebit {

CpuFeatures cpu_features() {
  CpuFeatures features;
#if defined(__x86_64__)
  // Clang's __builtin_cpu_supports lacks F16C before release 19.
  unsigned unused = 0;
  unsigned flags = 0;
  __get_cpuid(1, &unused, &unused, &flags, &unused);
  __builtin_cpu_init();
  features.avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  (flags & bit_F16C) != 0 && __builtin_cpu_supports("bmi") &&
                  __builtin_cpu_supports("bmi2");
  features.avx512_vnni = features.avx2 && __builtin_cpu_supports("avx512f") &&
                         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                         __builtin_cpu_supports("avx512vnni");
#elif defined(__riscv) && defined(__linux__)
  features.rvv = (getauxval(AT_HWCAP) & (1UL << ('V' - 'A'))) != 0;
#endif
  return features;
}

}  // namespace samebit
