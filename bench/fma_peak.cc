// Keeps one core's FMA units as busy as they can be. gemm.py compiles this for the host and times
// it.

#include <cstdint>

namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

/// More independent chains than latency times units, and few enough for the registers.
constexpr int kChains = kLanes == 8 ? 12 : 24;

using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;

}  // namespace

/// Returns the floating-point operations that it did. `value` is read and written, so that the
/// compiler can leave none out.
extern "C" double run_fma_chains(std::int64_t steps, float* value) {
  const Vector factor = Vector{} + *value;
  Vector chains[kChains];
  for (int chain = 0; chain < kChains; ++chain) {
    chains[chain] = factor + static_cast<float>(chain);
  }
  for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll kChains
    for (Vector& chain : chains) {
      chain = chain * factor + factor;
    }
  }
  for (const Vector& chain : chains) {
    for (int lane = 0; lane < kLanes; ++lane) {
      *value += chain[lane];
    }
  }
  return 2.0 * kLanes * kChains * static_cast<double>(steps);
}
