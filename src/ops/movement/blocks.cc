// DepthToSpace and SpaceToDepth: square blocks of pixels, moved out of and into the channels.

#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// Whether a channel's number counts first by the place in the block, or by the output's channel.
enum class Mode : std::uint8_t { kBlockMajor, kChannelMajor };

std::int64_t scaled(std::int64_t length, std::int64_t factor) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(length, factor, &product)) {
    fail(ErrorCode::kOutOfMemory, "the length {} times {} is more than 2^63", length, factor);
  }
  return product;
}

/// Either operator is one copy between a deep tensor and a wide one, both seen with the six axes
/// (batch, channel, row, row in block, column, column in block).
class Blocks : public Operator {
 public:
  Blocks(Setup& setup, bool widens)
      : widens_(widens),
        side_(setup.integer_within("blocksize", {.least = 1})),
        mode_(setup.choice<Mode>("mode", {"DCR", "CRD"})) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    expect_rank(input, 4, "the input");
    Shape output = input;
    for (std::size_t axis = 1; axis < 4; ++axis) {
      const std::int64_t factor = axis == 1 ? scaled(side_, side_) : side_;
      const bool shrinks = widens_ == (axis == 1);
      if (shrinks && input[axis] % factor != 0) {
        fail(ErrorCode::kRunFailed, "axis {} has length {}, but blocks of {} need a multiple of {}",
             axis, input[axis], side_, factor);
      }
      output[axis] = shrinks ? input[axis] / factor : scaled(input[axis], factor);
    }
    shapes.set_output(0, output);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    const Shape& deep = widens_ ? input.shape() : output.shape();
    const std::int64_t channels = deep[1] / (side_ * side_);
    const std::int64_t plane = deep[2] * deep[3];
    const bool is_block_major = mode_ == Mode::kBlockMajor;
    const std::int64_t channel_stride = is_block_major ? plane : side_ * side_ * plane;
    const std::int64_t pixel_stride = is_block_major ? channels * plane : plane;
    const Shape shape = {deep[0], channels, deep[2], side_, deep[3], side_};
    const Strides in_deep = {deep[1] * plane, channel_stride, deep[3], side_ * pixel_stride, 1,
                             pixel_stride};
    const Strides in_wide = row_major_strides(shape);
    copy_strided(input.type(), shape, input.data(), widens_ ? in_deep : in_wide, output.data(),
                 widens_ ? in_wide : in_deep, context.threads());
  }

 private:
  bool widens_;
  std::int64_t side_;
  Mode mode_;
};

}  // namespace

void register_blocks(Registry& registry) {
  registry.add<Blocks, true>("DepthToSpace");
  registry.add<Blocks, false>("SpaceToDepth");
}

}  // namespace samebit::ops
