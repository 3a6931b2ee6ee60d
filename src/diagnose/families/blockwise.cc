// Products with weights that are quantized in blocks.

#include "diagnose/families/families.h"

namespace samebit::diagnose {

std::span<const ModelFamily> blockwise_families() {
  return {};
}

}  // namespace samebit::diagnose
