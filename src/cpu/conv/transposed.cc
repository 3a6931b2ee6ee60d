// ConvTranspose with constant weights and up to two spatial axes. A product computes each input
// pixel's contribution through each tap, and each output pixel then adds up those that fall on it.

#include "ops/conv/conv_transpose.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/job.h"
#include "base/memory.h"
#include "base/plane_copy.h"
#include "cpu/conv/kernels.h"
#include "cpu/conv/window.h"
#include "cpu/product/product.h"
#include "cpu/step.h"

namespace samebit::cpu {
namespace {

/// For each group, the packed matrix of channels by taps and filters.
struct TransposedWeights {
  std::shared_ptr<Word> packed;
  Index group_size;
};

TransposedWeights pack_weights(const Kernels& kernels, const Tensor& weights, Index groups) {
  const Index channels = weights.shape()[0] / groups;
  const Index filters = weights.shape()[1];
  const Index taps = ops::channel_size(weights.shape());
  const Index columns = taps * filters;
  const Index group_size = packed_size(kernels, channels, columns);
  TransposedWeights result{allocate_words(groups * group_size), group_size};
  Tensor matrix(weights.type(), {channels, columns});
  ThreadTeam alone(1);
  for (Index group = 0; group < groups; ++group) {
    copy_strided(weights.type(), {channels, taps, filters},
                 advance(weights.data(), weights.type(), group * matrix.size()), {columns, 1, taps},
                 matrix.data(), {columns, filters, 1}, alone);
    pack_floats(kernels, matrix.data(), columns, 1, channels, columns,
                result.packed.get() + group * group_size);
  }
  return result;
}

void unpack_weights(const Kernels& kernels, const TransposedWeights& weights, Index groups,
                    Tensor& original) {
  const Index channels = original.shape()[0] / groups;
  const Index filters = original.shape()[1];
  const Index taps = ops::channel_size(original.shape());
  const Index columns = taps * filters;
  for (Index group = 0; group < groups; ++group) {
    for_packed_rows(
        kernels, channels, columns, [&](Index channel, Index first, Index count, Index place) {
          float* row = &original.elements<float>()[(group * channels + channel) * columns];
          for (Index column = first; column < first + count; ++column) {
            row[column % filters * taps + column / filters] =
                std::bit_cast<float>(weights.packed.get()[group * weights.group_size + place++]);
          }
        });
  }
}

/// For each output position along one axis, where its contributions lie, by ascending tap.
class AxisTaps {
 public:
  /// In `slide`, the roles of input and output are those of the forward convolution.
  AxisTaps(const Slide& slide, Index pixel_stride, Index tap_stride) : starts_{0} {
    expect_memory(sizeof(Index) *
                  (static_cast<double>(slide.input) +
                   static_cast<double>(slide.output) * static_cast<double>(slide.kernel)));
    for (Index position = 0; position < slide.input; ++position) {
      check_stop();
      for (Index tap = 0; tap < slide.kernel; ++tap) {
        const Index reach = position + slide.pad_begin - tap * slide.dilation;
        if (reach >= 0 && reach % slide.stride == 0 && reach / slide.stride < slide.output) {
          offsets_.push_back(reach / slide.stride * pixel_stride + tap * tap_stride);
        }
      }
      starts_.push_back(std::ssize(offsets_));
    }
  }

  TapTable table() const { return {std::ssize(starts_) - 1, starts_.data(), offsets_.data()}; }

 private:
  std::vector<Index> starts_;
  std::vector<Index> offsets_;
};

/// Whether the windows lie side by side, and fill the output.
bool tiles_output(const Slide& slide) {
  return slide.stride == slide.kernel && slide.dilation == 1 && slide.pad_begin == 0 &&
         slide.output > 0 && slide.input == slide.output * slide.kernel;
}

class ConvTransposeStep final : public StepWithTail<ops::ConvTranspose> {
 public:
  ConvTransposeStep(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes,
                    std::shared_ptr<const TransposedWeights> weights)
      : StepWithTail(claimer, kernels, nodes), weights_(std::move(weights)) {}

  void bind(Binder& binder) const override {
    const Shape shape = binder.shape(node_.inputs[0]);
    const RowLayout input_rows = pixel_rows(shape);
    const RowLayout rows = pixel_rows(binder.shape(node_.outputs[0]));
    const Images window = images_of(op_.window(shape, binder.shape(node_.inputs[1])), shape[1]);
    if (op_.groups() == 1 && tiles_output(window.y) && tiles_output(window.x)) {
      bind_tiling(binder, window, input_rows, rows);
    } else {
      bind_sums(binder, window, input_rows, rows);
    }
  }

 private:
  /// For windows that tile the output, so that each output pixel has one contribution. The product
  /// of some adjacent input pixels is copied to its few output rows while it is still in the cache.
  void bind_tiling(Binder& binder, const Images& window, const RowLayout& input_rows,
                   const RowLayout& rows) const {
    constexpr Index kFloatsInCache = 16'384;
    const Index line = window.x.kernel * rows.columns;
    const Index width = window.y.kernel * line;
    const Cuts runs{window.x.output, kernels_.tile_rows,
                    divide_rounding_up(window.x.output,
                                       std::max<Index>(kFloatsInCache / width, kMostRegionRows))};
    const Product whole{.rows = input_rows.rows,
                        .columns = width,
                        .depth = window.channels,
                        .packed_b = weights_->packed.get(),
                        .c_stride = width};
    const Index tasks = input_rows.rows / window.x.output * runs.count;
    const Address input = binder.read(node_.inputs[0], input_rows.strides);
    const Index room = round_up<Index>(runs.longest() * width, kAlignment);
    const Address scratch = binder.scratch(binder.thread_count() * room * sizeof(float));
    const FusedOutput output = tail_.bind_plain_output(binder, node_.outputs[0], rows);
    const auto compute = [=, this, filters = rows.columns](const Frame& frame, Index task,
                                                           int worker) {
      const Index y = task / runs.count;
      const Index x = runs.start(task % runs.count);
      float* const products = frame.at<float>(scratch) + worker * room;
      Product product = whole;
      product.rows = runs.start(task % runs.count + 1) - x;
      product.c = products;
      const float* const pixels =
          frame.at<float>(input) + (y * window.x.output + x) * product.depth;
      multiply(kernels_, product, LeftRows{pixels, product.depth}, nullptr);
      for (Index tap = 0; tap < window.y.kernel; ++tap) {
        const Index first = (y * window.y.kernel + tap) * window.x.input + x * window.x.kernel;
        plane_copier(ElementType::kFloat32)({product.rows, line, width, 1, line, 1},
                                            products + tap * line,
                                            frame.at<float>(output.address) + first * filters);
        output.complete(kernels_, frame, {first, product.rows * window.x.kernel, 0, filters});
      }
    };
    binder.emit("transposed conv", whole.flops(), [=](const Frame& frame) {
      const double cost = 2 * estimate_nanoseconds(whole) / static_cast<double>(tasks);
      frame.threads.for_ranges(tasks, cost, [&](Index begin, Index end, int worker) {
        for (Index task = begin; task < end; ++task) {
          compute(frame, task, worker);
        }
      });
    });
    tail_.bind_rest(binder, output.applied_instructions);
  }

  void bind_sums(Binder& binder, const Images& window, const RowLayout& input_rows,
                 const RowLayout& rows) const {
    const Index groups = op_.groups();
    const Index taps = window.y.kernel * window.x.kernel;
    const Index filters = rows.columns / groups;
    // An input pixel's contributions are ordered by group, then tap, then filter.
    const Index width = taps * rows.columns;
    const AxisTaps down(window.y, window.x.output * width, window.x.kernel * filters);
    const AxisTaps across(window.x, width, filters);
    const Product first_group{.rows = input_rows.rows,
                              .columns = taps * filters,
                              .depth = window.channels / groups,
                              .c_stride = width};

    const Address input = binder.read(node_.inputs[0], input_rows.strides);
    const Address scratch =
        binder.scratch(Shape{input_rows.rows, width, sizeof(float)}.element_count());
    const FusedOutput output = tail_.bind_fused_output(binder, node_.outputs[0], rows);
    const auto kernel = [=, this, pixels = rows.rows](const Frame& frame) {
      Product product = first_group;
      for (Index group = 0; group < groups && product.rows > 0; ++group) {
        product.packed_b = weights_->packed.get() + group * weights_->group_size;
        product.c = frame.at<float>(scratch) + group * product.columns;
        multiply(kernels_, product,
                 LeftRows{frame.at<float>(input) + group * product.depth, window.channels},
                 &frame.threads);
      }
      const TapSums sums{.data = frame.at<float>(scratch),
                         .image_stride = window.y.output * window.x.output * width,
                         .y = down.table(),
                         .x = across.table(),
                         .groups = groups,
                         .group_stride = product.columns,
                         .filters = filters};
      const Epilogue epilogue = output.epilogue(frame);
      for_pixels(
          kernels_, frame, output, pixels, groups * filters, 8, [&](Index first, Index count) {
            kernels_.image->add_taps(sums, epilogue, first, count, frame.at<float>(output.address));
          });
    };
    binder.emit("transposed conv", first_group.flops() * static_cast<double>(groups), kernel);
    tail_.bind_rest(binder, output.applied_instructions);
  }

  std::shared_ptr<const TransposedWeights> weights_;
};

}  // namespace

std::optional<Claim> claim_conv_transpose(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* op = claimer.float_operator<ops::ConvTranspose>(id);
  const Tensor* weights = op == nullptr ? nullptr : claimer.index().outline(node.inputs[1]);
  if (weights == nullptr || (weights->rank() != 3 && weights->rank() != 4) ||
      weights->size() == 0 || weights->shape()[0] % op->groups() != 0) {
    return std::nullopt;
  }
  Claim claim{.nodes = {id}, .packed_weights = {node.inputs[1]}};
  auto packed = claimer.packed(node.inputs[1], kNoValue, op->groups(), [&] {
    return pack_weights(kernels, *claimer.index().constant(node.inputs[1]), op->groups());
  });
  claimer.replace(node.inputs[1], [&kernels, packed, op](Tensor& original) {
    unpack_weights(kernels, *packed, op->groups(), original);
  });
  claim.step =
      std::make_unique<ConvTransposeStep>(claimer, kernels, claim.nodes, std::move(packed));
  return claim;
}

}  // namespace samebit::cpu
