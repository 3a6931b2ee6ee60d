#include "cpu/target.h"

#include "base/cpu_features.h"
#include "base/fork.h"
#include "base/format.h"
#include "base/system.h"

namespace samebit::cpu {

// Each is table_kernel.cc, as cmake/kernels.cmake builds it for that target, or avxvnni_kernel.cc.
// clang-format off
namespace avx512 { Kernels make_kernels(); }
namespace avxvnni { Kernels make_kernels(); }
namespace avx2 { Kernels make_kernels(); }
namespace sse2 { Kernels make_kernels(); }
namespace i8mm { Kernels make_kernels(); }
namespace dotprod { Kernels make_kernels(); }
namespace neon { Kernels make_kernels(); }
namespace rvv { Kernels make_kernels(); }
namespace vfpv4 { Kernels make_kernels(); }
namespace wasm_fma { Kernels make_kernels(); }
namespace wasm { Kernels make_kernels(); }
namespace portable { Kernels make_kernels(); }
// clang-format on

namespace {

std::vector<Target> find_runnable_targets() {
  std::vector<Target> targets;
  const auto add = [&](const char* name, Kernels (*make_kernels)(), bool is_runnable) {
    if (is_runnable) {
      targets.push_back({name, make_kernels()});
    }
  };
#ifdef SAMEBIT_HAS_AVX512
  add("avx512", avx512::make_kernels, cpu_features().avx512_vnni);
#endif
#ifdef SAMEBIT_HAS_AVXVNNI
  add("avxvnni", avxvnni::make_kernels, cpu_features().avx_vnni);
#endif
#ifdef SAMEBIT_HAS_AVX2
  add("avx2", avx2::make_kernels, cpu_features().avx2);
#endif
#ifdef SAMEBIT_HAS_SSE2
  add("sse2", sse2::make_kernels, true);
#endif
#ifdef SAMEBIT_HAS_I8MM
  add("i8mm", i8mm::make_kernels, cpu_features().i8mm);
#endif
#ifdef SAMEBIT_HAS_DOTPROD
  add("dotprod", dotprod::make_kernels, cpu_features().dotprod);
#endif
#ifdef SAMEBIT_HAS_NEON
  add("neon", neon::make_kernels, true);
#endif
#ifdef SAMEBIT_HAS_RVV
  add("rvv", rvv::make_kernels, cpu_features().rvv);
#endif
#ifdef SAMEBIT_HAS_VFPV4
  add("vfpv4", vfpv4::make_kernels, cpu_features().vfpv4);
#endif
#ifdef SAMEBIT_HAS_WASM_FMA
  add("wasm_fma", wasm_fma::make_kernels, true);  // The module is loaded only after a probe.
#endif
#ifdef SAMEBIT_HAS_WASM
  add("wasm", wasm::make_kernels, true);
#endif
#ifdef SAMEBIT_HAS_PORTABLE
  add("portable", portable::make_kernels, true);
#endif
  return targets;
}

const std::vector<Target>& runnable_targets() {
  return made_once([] { return find_runnable_targets(); });
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Target& target : runnable_targets()) {
    names.emplace_back(target.name);
  }
  return names;
}

const Target& choose_target(std::string_view name) {
  const std::string wanted =
      name.empty() ? environment_variable("SAMEBIT_TARGET").value_or("") : std::string(name);
  for (const Target& target : runnable_targets()) {
    if (wanted.empty() || wanted == target.name) {
      return target;
    }
  }
  fail(ErrorCode::kInvalidArgument, "{} {} is not one that this machine can run; choose one of {}",
       name.empty() ? "SAMEBIT_TARGET" : "the target", quote(wanted), join(target_names()));
}

}  // namespace samebit::cpu
