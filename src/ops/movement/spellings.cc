// ONNX Runtime's ExpandDims, Pad and Range: forerunners of standard operators,
// whose inputs differ a little from those that ONNX settled on.

#include "ops/core/expansion.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

ValueId as_list(Expansion& node, ValueId value, std::int64_t length) {
  return node.add("Reshape", {value, node.constant(Tensor::of<std::int64_t>({1}, {length}))});
}

void expand_expand_dims(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(2);
  setup.input(1, kIndexTypes);
  setup.set_output(0, setup.input(0));
  node.add("Unsqueeze", {node.input(0), as_list(node, node.input(1), 1)});
}

void expand_early_pad(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(2, 3);
  setup.input(1, kIndexTypes);
  setup.set_output(0, setup.input(0));
  node.add("Pad", {node.input(0), as_list(node, node.input(1), -1), node.input(2)},
           node.pass_on({"mode"}));
}

void expand_early_range(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(2, 3);
  setup.set_output(0, setup.common_type(kNumberTypes));
  const ValueId delta = setup.has_input(2) ? node.input(2) : node.scalar(1, node.input(0));
  node.add("Range", {node.input(0), node.input(1), delta});
}

}  // namespace

void register_spellings(Registry& registry) {
  registry.add("com.microsoft.ExpandDims", expand_expand_dims);
  registry.add("com.microsoft.Pad", expand_early_pad);
  registry.add("com.microsoft.Range", expand_early_range);
}

}  // namespace samebit::ops
