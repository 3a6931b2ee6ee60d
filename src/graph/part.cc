#include "graph/part.h"

#include <string_view>

namespace samebit {
namespace {

constexpr std::string_view kPartOf = "samebit.part_of";

}  // namespace

void mark_as_part(Node& part, const Node& whole) {
  part.source = whole.source;
  part.attributes.set(kPartOf, source_op_type(whole));
}

std::string source_op_type(const Node& node) {
  const bool is_part = node.source != kNoNode && node.attributes.contains(kPartOf);
  return is_part ? node.attributes.find<std::string>(kPartOf).value() : qualified_op_type(node);
}

}  // namespace samebit
