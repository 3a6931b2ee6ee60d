// ConvTransposeWithDynamicPads: ConvTranspose without pads, from whose result they are then cut.

#include <string>

#include "ops/core/expansion.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

void expand_dynamic_pads(Expansion& node) {
  Setup& setup = node.setup();
  setup.expect_inputs(2, 4);
  setup.optional_input(2, {ElementType::kInt64});
  const ElementType type = setup.input(1, {setup.input(0, kFloatTypes)});
  setup.optional_input(3, {type});
  setup.set_output(0, type);
  const ValueId whole = node.add("ConvTranspose", {node.input(0), node.input(1), node.input(3)},
                                 node.pass_on({"auto_pad", "dilations", "group", "kernel_shape",
                                               "output_padding", "strides"}));
  if (!setup.has_input(2) || setup.find<std::string>("auto_pad").value_or("").starts_with("SAME")) {
    return;
  }
  const auto list = [&](const Ints& numbers) {
    return node.constant(Tensor::of({std::ssize(numbers)}, numbers));
  };
  // A row for the starts and one for the ends, each with zeros for the batch and the channels.
  const ValueId spatial = node.add("Reshape", {node.input(2), list({2, -1})});
  const ValueId rows = node.add("Pad", {spatial, list({0, 2, 0, 0})});
  node.add("Pad", {whole, node.add("Neg", {node.add("Reshape", {rows, list({-1})})})});
}

}  // namespace

void register_dynamic_pads(Registry& registry) {
  registry.add("com.microsoft.ConvTransposeWithDynamicPads", expand_dynamic_pads);
}

}  // namespace samebit::ops
