// The cpu back end: claims float32 and 8-bit work for the tuned kernels of one target.
#pragma once

#include <memory>

#include "cpu/target.h"
#include "plan/backend.h"

namespace samebit::cpu {

std::unique_ptr<Backend> make_backend(const Target& target);

}  // namespace samebit::cpu
