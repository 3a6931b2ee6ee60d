#include "base/cpu_features.h"

#include <cstddef>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace samebit {

bool has_ratified_vectors(std::uint64_t capabilities,
                          FunctionRef<std::uint64_t()> try_vector_type) {
  constexpr std::uint64_t kVectors = 1U << unsigned{'V' - 'A'};
  constexpr std::uint64_t kTypeIsIllegal = std::uint64_t{1} << 63U;
  return (capabilities & kVectors) != 0 && (try_vector_type() & kTypeIsIllegal) == 0;
}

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
  // The same goes for AVX-VNNI, which is a bit of leaf 7's first subleaf.
  constexpr unsigned kAvxVnni = 1U << 4U;
  unsigned last_subleaf = 0;
  __get_cpuid_count(7, 0, &last_subleaf, &unused, &unused, &unused);
  features.avx_vnni = features.avx2 && last_subleaf >= 1 &&
                      __get_cpuid_count(7, 1, &flags, &unused, &unused, &unused) != 0 &&
                      (flags & kAvxVnni) != 0;
  features.avx512_vnni = features.avx2 && __builtin_cpu_supports("avx512f") &&
                         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                         __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__) && defined(__linux__)
  // HWCAP_ASIMDDP and HWCAP2_I8MM, which older C libraries do not name.
  features.dotprod = (getauxval(AT_HWCAP) & (1UL << 20U)) != 0;
  features.i8mm = features.dotprod && (getauxval(AT_HWCAP2) & (1UL << 13U)) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    std::size_t size = sizeof(value);
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  features.dotprod = has("hw.optional.arm.FEAT_DotProd");
  features.i8mm = features.dotprod && has("hw.optional.arm.FEAT_I8MM");
#elif defined(__arm__) && defined(__linux__)
  features.vfpv4 = (getauxval(AT_HWCAP) & (1UL << 16U)) != 0;  // HWCAP_VFPv4
#elif defined(__riscv) && defined(__linux__)
  features.rvv = has_ratified_vectors(getauxval(AT_HWCAP), [] {
    // vsetvli t0, zero, e8, m1, ta, ma, and then vtype. As numbers, since this file is assembled
    // without vectors. The bits for ta and ma are reserved in 0.7.
    std::uint64_t type = 0;
    asm volatile(".4byte 0x0c0072d7\n csrr %0, 0xc21" : "=r"(type) : : "t0");
    return type;
  });
#endif
  return features;
}

}  // namespace samebit
