#include "cpu/claimer.h"

#include <algorithm>

#include "base/file.h"
#include "base/memory.h"

namespace samebit::cpu {

void Claimer::take(const Claim& claim) {
  for (const NodeId id : claim.nodes) {
    taken_[id] = true;
  }
}

bool Claimer::makes_floats(NodeId id) const {
  return std::ranges::all_of(node(id).outputs, [&](ValueId output) {
    return output == kNoValue || index_.type(output) == ElementType::kFloat32;
  });
}

void Claimer::release(ValueId value) const {
  if (const Tensor* constant = index_.constant(value)) {
    release_mapped_pages(constant->data(), constant->byte_size());
  }
}

bool Claimer::is(NodeId id, std::string_view op_type) const {
  return is_free(id) && node(id).op_type == op_type && node(id).domain.empty() && makes_floats(id);
}

std::optional<float> Claimer::scalar(ValueId value) const {
  const Tensor* constant = index_.constant(value);
  if (constant == nullptr || constant->type() != ElementType::kFloat32 || constant->size() != 1) {
    return std::nullopt;
  }
  return aligned(*constant).elements<float>()[0];
}

}  // namespace samebit::cpu
