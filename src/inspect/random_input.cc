#include "inspect/random_input.h"

#include "base/format.h"
#include "base/split_mix.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

Shape choose_shape(const std::vector<Dimension>& declared,
                   const std::map<std::string, std::int64_t>& sizes) {
  Shape shape;
  for (const Dimension& dimension : declared) {
    const auto given = sizes.find(dimension.name);
    shape.push_back(dimension.size.value_or(given == sizes.end() ? 1 : given->second));
  }
  return shape;
}

}  // namespace

Value random_input(const ValueInfo& input, const std::map<std::string, std::int64_t>& sizes,
                   std::uint64_t seed) {
  if (input.type.kind == Type::Kind::kOptional) {
    return {};
  }
  if (!input.type.is_tensor() || !input.shape) {
    fail(ErrorCode::kInvalidArgument,
         "cannot make up input {}, of type {}: the model declares no shape for it; give its value",
         quote(input.name), input.type);
  }
  std::uint64_t state = seed;
  for (const char letter : input.name) {
    state = split_mix(state, 0) ^ static_cast<unsigned char>(letter);
  }
  const Tensor tensor(input.type.element, choose_shape(*input.shape, sizes));
  Tensor parts = formats::split_complex(tensor);
  for (std::int64_t index = 0; index < parts.size(); ++index) {
    const std::uint64_t bits = split_mix(state, index);
    if (formats::is_float(parts.type())) {
      // A multiple of 2^-23, so that no step rounds.
      formats::store_float(parts, index, static_cast<double>(bits >> 40U) * 0x1p-23 - 1);
    } else {
      formats::parse_element(bits >> 63U == 0 ? "0" : "1", parts, index);
    }
  }
  return tensor;
}

}  // namespace samebit::diagnose
