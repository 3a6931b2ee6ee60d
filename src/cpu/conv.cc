// Convolution with constant weights, as a product with a row for each output pixel or, if each
// channel has its own filter, as a sliding window.

#include "ops/conv.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/memory.h"
#include "cpu/product.h"
#include "cpu/window.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

/// Gathered rows start on cache lines, an odd number apart so that they fall into different sets.
constexpr Index patch_stride(Index terms) {
  constexpr Index kLine = kAlignment / sizeof(float);
  return round_up(terms, kLine) | kLine;
}

struct ConvWeights {
  /// For each group, the packed matrix of terms by output channels. If depthwise, taps by channels.
  std::shared_ptr<Word> packed;
  Index group_size = 0;
  bool is_depthwise = false;
};

ConvWeights pack_weights(const Kernels& kernels, const Tensor& weights, Index groups) {
  const Index outputs = weights.shape()[0];
  const Index channels = weights.shape()[1];
  const Index depth = weights.size() / outputs;
  const Index taps = depth / channels;
  // By tap, then input channel, then output channel. Copying also aligns them.
  std::shared_ptr<Word> terms = allocate_words(weights.size());
  const auto* matrix = reinterpret_cast<const float*>(terms.get());
  ThreadPool alone(1);
  copy_strided(ElementType::kFloat32, {outputs, channels, taps}, weights.data(), {depth, taps, 1},
               terms.get(), {1, outputs, channels * outputs}, alone);

  // The window kernel has one chain and skips padded taps, which is the same only if 0 * weight is
  // 0.
  if (groups == outputs && channels == 1 && taps <= numerics::kDotBlock &&
      std::all_of(matrix, matrix + weights.size(),
                  [](float weight) { return std::isfinite(weight); })) {
    return {std::move(terms), 0, true};
  }
  const Index columns = outputs / groups;
  const Index group_size = packed_size(kernels, depth, columns);
  ConvWeights result{allocate_words(groups * group_size), group_size};
  for (Index group = 0; group < groups; ++group) {
    pack_floats(kernels, matrix + group * columns, outputs, 1, depth, columns,
                result.packed.get() + group * group_size);
  }
  return result;
}

bool is_pointwise(const Slide& slide) {
  return slide.kernel == 1 && slide.stride == 1 && slide.input == slide.output;
}

class ConvStep final : public Step {
 public:
  ConvStep(const Kernels& kernels, const Node& node, const ops::Conv& conv,
           std::shared_ptr<const ConvWeights> weights, Tensor bias, Chain tail)
      : kernels_(kernels),
        node_(node),
        conv_(conv),
        weights_(std::move(weights)),
        bias_(std::move(bias)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const std::vector<ops::WindowAxis> axes = conv_.window(shape, binder.shape(node_.inputs[1]));
    const auto* bias = static_cast<const float*>(bias_.data());
    if (weights_->is_depthwise) {
      bind_window(kernels_, binder, node_, WindowOperation::kDepthwise, axes, tail_,
                  reinterpret_cast<const float*>(weights_->packed.get()), bias);
      return;
    }
    const Index groups = conv_.groups();
    const RowLayout layout = pixel_rows(binder.shape(node_.outputs[0]));
    const Address input = binder.read(node_.inputs[0], pixel_rows(shape).strides);
    const BoundOutput output = tail_.bind_output(binder, node_.outputs[0], layout, bias);
    Images sizes = images_of(axes, shape[1]);
    sizes.channels /= groups;
    const Product first_group{layout.rows,
                              layout.columns / groups,
                              sizes.y.kernel * sizes.x.kernel * sizes.channels,
                              weights_->packed.get(),
                              nullptr,
                              layout.columns};
    const bool gathers = !is_pointwise(sizes.y) || !is_pointwise(sizes.x);
    const Index patches_size =
        std::min(layout.rows, kMostPartRows) * patch_stride(numerics::kDotBlock);
    const Address patches =
        gathers ? binder.scratch(binder.thread_count() * patches_size * sizeof(float)) : Address();

    binder.emit(gathers ? "conv" : "pointwise conv",
                first_group.flops() * static_cast<double>(groups), [=, this](const Frame& frame) {
                  Images images = sizes;
                  images.data = frame.at<float>(input);
                  Product product = first_group;
                  product.epilogue = output.epilogue(frame);
                  const auto left = [&](Index first_row, Index rows, Index first_term, Index terms,
                                        int worker) {
                    if (!gathers) {
                      return LeftRows{images.data + first_row * images.pixel_stride + first_term,
                                      images.pixel_stride};
                    }
                    float* gathered = frame.at<float>(patches) + worker * patches_size;
                    kernels_.gather_patches(images, first_row, rows, first_term, terms, gathered,
                                            patch_stride(terms));
                    return LeftRows{gathered, patch_stride(terms)};
                  };
                  for (Index group = 0; group < groups; ++group) {
                    product.c = frame.at<float>(output.address) + product.first_column;
                    multiply(kernels_, product, left, &frame.threads);
                    images.data += images.channels;
                    product.packed_b += weights_->group_size;
                    product.first_column += product.columns;
                  }
                });
    tail_.bind_links(binder, output.links);
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
  const ops::Conv& conv_;
  std::shared_ptr<const ConvWeights> weights_;
  /// No tensor if there is no bias.
  Tensor bias_;
  Chain tail_;
};

}  // namespace

std::optional<Claim> claim_conv(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* conv = claimer.float_operator<ops::Conv>(id);
  const Tensor* weights = claimer.index().constant(node.input(1));
  const Tensor* bias = claimer.index().constant(node.input(2));
  if (conv == nullptr || weights == nullptr || (node.input(2) != kNoValue && bias == nullptr)) {
    return std::nullopt;
  }
  if ((weights->rank() != 3 && weights->rank() != 4) || weights->size() == 0 ||
      weights->shape()[0] % conv->groups() != 0) {
    return std::nullopt;
  }
  Claim claim{.nodes = {id}, .packed_inputs = {1}};
  auto packed = claimer.packed(node.inputs[1], kNoValue, conv->groups(), [&] {
    return pack_weights(claimer.kernels(), *weights, conv->groups());
  });
  claim.step =
      std::make_unique<ConvStep>(claimer.kernels(), node, *conv, std::move(packed),
                                 bias ? aligned(*bias) : Tensor(), Chain(claimer, claim.nodes));
  if (bias != nullptr) {
    claim.packed_inputs.push_back(2);
  }
  return claim;
}

}  // namespace samebit::cpu
