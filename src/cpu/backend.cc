#include "cpu/backend.h"

namespace samebit::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::vector<Claim> claim(const GraphIndex& /*index*/) override { return {}; }
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Target& /*target*/) {
  return std::make_unique<CpuBackend>();
}

}  // namespace samebit::cpu
