#include "selftest/generated_models.h"

#include <utility>
#include <vector>

#include "base/fork.h"
#include "selftest/families/families.h"

namespace samebit::diagnose {

Sketch ModelFamily::generate(std::uint64_t seed) const {
  for (const char letter : name) {
    seed = seed * 131 + static_cast<unsigned char>(letter);
  }
  Generator generator(seed);
  draw(generator);
  return std::move(generator.sketch());
}

std::span<const ModelFamily> model_families() {
  return made_once([] {
    std::vector<ModelFamily> all;
    for (const std::span<const ModelFamily> list :
         {product_families(), unpacked_families(), plane_families(), integer_families(),
          blockwise_families(), image_families(), sequence_families(), reduction_families(),
          typed_reduction_families(), normalization_families(), attention_families(),
          elementwise_families(), definition_families(), shortcut_families(), forest_families(),
          function_families(), quantized_families(), variant_families(), extreme_families()}) {
      all.insert(all.end(), list.begin(), list.end());
    }
    return all;
  });
}

}  // namespace samebit::diagnose
