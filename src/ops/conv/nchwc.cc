#include "ops/conv/nchwc.h"

#include <string>
#include <vector>

#include "ops/core/expansion.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/linear/fused_products.h"

namespace samebit::ops {
namespace {

class UnblockFilters : public Operator {
 public:
  explicit UnblockFilters(Setup& setup)
      : block_size_(setup.required<std::int64_t>(kNchwcBlockSize)) {
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    if (!fills_blocks(shapes.input(0), block_size_)) {
      fail(ErrorCode::kRunFailed, "weights of shape {} cannot lie in blocks of {} channels",
           shapes.input(0), block_size_);
    }
    shapes.set_output(0, shapes.input(0));
  }

  void run(Context& context) const override {
    copy_tensor(unblocked_filters(context.input(0), block_size_, context.threads()),
                context.output(0), context.threads());
  }

 private:
  std::int64_t block_size_;
};

/// Checks what all the operators share, and returns the block size.
std::int64_t read_blocked_node(Setup& setup, std::size_t least_inputs = 1,
                               std::size_t most_inputs = 1) {
  setup.expect_inputs(least_inputs, most_inputs);
  setup.set_output(0, setup.common_type(kNarrowFloatTypes));
  return setup.integer_within(kNchwcBlockSize, {.least = 8, .most = 16});
}

ValueId constant_list(Expansion& node, const Ints& numbers) {
  return node.constant(Tensor::of({std::ssize(numbers)}, numbers));
}

void expand_reorder_input(Expansion& node) {
  const std::int64_t block_size = read_blocked_node(node.setup());
  ValueId x = node.input(0);
  if (node.setup().flag("channels_last")) {
    x = node.move_axis(x, -1, 1);
  }
  const ValueId channels =
      node.add("Shape", {x}, {{"start", std::int64_t{1}}, {"end", std::int64_t{2}}});
  const ValueId missing =
      node.add("Mod", {node.add("Neg", {channels}), constant_list(node, {block_size})});
  node.add("Pad", {x, node.add("Mul", {missing, constant_list(node, {0, 0, 0, 0, 0, 1, 0, 0})})});
}

void expand_reorder_output(Expansion& node) {
  Setup& setup = node.setup();
  read_blocked_node(setup);
  const ValueId end = constant_list(node, {setup.integer_within("channels", {.least = 1})});
  const ValueId y =
      node.add("Slice", {node.input(0), constant_list(node, {0}), end, constant_list(node, {1})});
  if (setup.flag("channels_last")) {
    node.move_axis(y, 1, -1);
  }
}

void expand_blocked_conv(Expansion& node) {
  read_blocked_node(node.setup(), 2, 4);
  add_fused_conv(node, node.add_own<UnblockFilters>("UnblockFilters", {node.input(1)},
                                                    node.pass_on({kNchwcBlockSize})));
}

void expand_blocked_pool(Expansion& node) {
  read_blocked_node(node.setup());
  node.add(node.setup().node().op_type, {node.input(0)},
           node.pass_on({"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape",
                         "pads", "storage_order", "strides"}));
}

void expand_blocked_upsample(Expansion& node) {
  Setup& setup = node.setup();
  read_blocked_node(setup);
  const Ints& factors = setup.required<Ints>("scales");
  if (factors.size() != 4 || factors[0] != 1 || factors[1] != 1) {
    fail(ErrorCode::kInvalidModel, "attribute 'scales' must be 1, 1 and two more numbers");
  }
  constexpr std::string_view kCoordinates = "coordinate_transformation_mode";
  Attributes attributes = node.pass_on({"mode"});
  attributes.set(kCoordinates, setup.find<std::string>(kCoordinates).value_or("asymmetric"));
  attributes.set("nearest_mode", std::string("floor"));
  const Tensor scales = Tensor::of({4}, std::vector<float>(factors.begin(), factors.end()));
  node.add("Resize", {node.input(0), kNoValue, node.constant(scales)}, std::move(attributes));
}

}  // namespace

bool fills_blocks(const Shape& filters, std::int64_t block_size) {
  return filters.rank() == 4 && filters[0] % block_size == 0 &&
         (filters[1] < block_size || filters[1] % block_size == 0);
}

Tensor unblocked_filters(const Tensor& filters, std::int64_t block_size, ThreadTeam& threads) {
  const Shape& shape = filters.shape();
  // Channels that are fewer than a block, as in a first or a depthwise layer, are not blocked.
  const std::int64_t channel_block = shape[1] < block_size ? 1 : block_size;
  const Shape stored{shape[0] / block_size, shape[1] / channel_block, shape[2] * shape[3],
                     channel_block, block_size};
  return transposed(filters.reshaped(stored), {0, 4, 1, 3, 2}, threads).reshaped(shape);
}

void register_nchwc(Registry& registry) {
  registry.add("com.microsoft.nchwc.AveragePool", expand_blocked_pool);
  registry.add("com.microsoft.nchwc.Conv", expand_blocked_conv);
  registry.add("com.microsoft.nchwc.GlobalAveragePool", expand_blocked_pool);
  registry.add("com.microsoft.nchwc.GlobalMaxPool", expand_blocked_pool);
  registry.add("com.microsoft.nchwc.MaxPool", expand_blocked_pool);
  registry.add("com.microsoft.nchwc.ReorderInput", expand_reorder_input);
  registry.add("com.microsoft.nchwc.ReorderOutput", expand_reorder_output);
  registry.add("com.microsoft.nchwc.Upsample", expand_blocked_upsample);
}

}  // namespace samebit::ops
