// <cfenv> cannot reach flush-to-zero portably, and fegetenv costs more than a small model's run,
// so the registers are read and written directly.

#include "base/float_mode.h"

namespace samebit {

#if defined(__x86_64__)

// No arithmetic here uses the x87 unit, but the C library reads its rounding mode (in strtod and
// the software fma), so that is set too. `control_` is its control word, `status_` is MXCSR.
StandardFloatMode::StandardFloatMode() : status_(__builtin_ia32_stmxcsr()) {
  constexpr std::uint16_t kStandardX87 = 0x037F;
  constexpr unsigned kStandardSse = 0x1F80;
  std::uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control));
  control_ = control;
  asm volatile("fldcw %0" : : "m"(kStandardX87) : "memory");
  __builtin_ia32_ldmxcsr(kStandardSse);
}

StandardFloatMode::~StandardFloatMode() {
  const auto control = static_cast<std::uint16_t>(control_);
  asm volatile("fldcw %0" : : "m"(control) : "memory");
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(status_));
}

#elif defined(__aarch64__)

StandardFloatMode::StandardFloatMode() {
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(control_), "=r"(status_));
  if (control_ != 0) {
    asm volatile("msr fpcr, xzr" : : : "memory");
  }
}

StandardFloatMode::~StandardFloatMode() {
  if (control_ != 0) {
    asm volatile("msr fpcr, %0" : : "r"(control_) : "memory");
  }
  asm volatile("msr fpsr, %0" : : "r"(status_) : "memory");
}

#elif defined(__arm__) && defined(__ARM_FP)

StandardFloatMode::StandardFloatMode() {
  std::uint32_t mode = 0;
  asm volatile("vmrs %0, fpscr\n vmsr fpscr, %1" : "=&r"(mode) : "r"(0) : "memory");
  status_ = mode;
}

StandardFloatMode::~StandardFloatMode() {
  asm volatile("vmsr fpscr, %0" : : "r"(static_cast<std::uint32_t>(status_)) : "memory");
}

#elif defined(__riscv)

StandardFloatMode::StandardFloatMode() {
  asm volatile("frflags %0" : "=r"(status_));
  asm volatile("fsrm %0, zero" : "=r"(control_) : : "memory");
}

StandardFloatMode::~StandardFloatMode() {
  asm volatile("fsrm %0\n fsflags %1" : : "r"(control_), "r"(status_) : "memory");
}

#elif defined(__wasm__)

// WebAssembly has only the standard mode, and no exception flags.
StandardFloatMode::StandardFloatMode() {
  static_cast<void>(control_ + status_);
}

StandardFloatMode::~StandardFloatMode() = default;

#else
#error "samebit does not know how to set this architecture's floating-point mode"
#endif

}  // namespace samebit
