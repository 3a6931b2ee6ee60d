// MatMulInteger16: MatMul of 16-bit integers, with sums that wrap in 32 bits.

#include "ops/core/expansion.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

void expand_matmul_integer16(Expansion& node) {
  using enum ElementType;
  Setup& setup = node.setup();
  setup.expect_inputs(2);
  const ElementType first = setup.input(0, {kInt16, kUInt16});
  const ElementType second = setup.input(1, {kInt16, kUInt16});
  const ElementType type = first == kUInt16 && second == kUInt16 ? kUInt32 : kInt32;
  setup.set_output(0, type);
  const Attributes widening = {{"to", static_cast<std::int64_t>(type)}};
  node.add("MatMul", {node.add("Cast", {node.input(0)}, widening),
                      node.add("Cast", {node.input(1)}, widening)});
}

}  // namespace

void register_wide_integers(Registry& registry) {
  registry.add("com.microsoft.MatMulInteger16", expand_matmul_integer16);
}

}  // namespace samebit::ops
