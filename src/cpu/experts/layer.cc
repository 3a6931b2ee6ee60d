#include "cpu/experts/layer.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <tuple>

#include "cpu/blockwise/panel_product.h"
#include "cpu/product/product.h"

namespace samebit::cpu {
namespace {

using ops::MixtureOfExperts;
using Quantization = MixtureOfExperts::Quantization;
using Sizes = ExpertLayer::Sizes;

/// One expert's share of a tensor, as a matrix.
Tensor share_of(const Tensor& tensor, Index expert) {
  const Shape& shape = tensor.shape();
  const Index size = tensor.size() / shape[0];
  return Tensor::borrow(tensor.type(), {shape[1], size / shape[1]},
                        advance(tensor.data(), tensor.type(), expert * size));
}

class FloatLayer final : public ExpertLayer {
 public:
  FloatLayer(const Kernels& kernels, const Sizes& sizes, const Tensor& weights)
      : ExpertLayer(sizes),
        kernels_(kernels),
        expert_words_(packed_size(kernels, sizes.depth, sizes.columns)),
        words_(allocate_words(sizes.experts * expert_words_)) {
    for_pieces([&](Index first, Index columns, Word* packed) {
      pack_floats(kernels, advance(weights.data(), weights.type(), first), 1, sizes.depth,
                  sizes.depth, columns, packed);
    });
  }

  void unpack(Tensor& weights) const {
    for_pieces([&](Index first, Index columns, const Word* packed) {
      unpack_floats(kernels_, packed, sizes().depth, columns,
                    weights.elements<float>().data() + first, 1, sizes().depth);
    });
  }

  void multiply(const Block& block, float* /*scratch*/) const override {
    cpu::multiply(kernels_,
                  {.rows = block.rows,
                   .columns = block.end_column - block.first_column,
                   .depth = sizes().depth,
                   .packed_b = piece(block.expert, block.first_column),
                   .c = block.output + block.first_column,
                   .c_stride = sizes().columns,
                   .epilogue = *block.epilogue,
                   .first_column = block.first_column},
                  LeftRows{block.input, sizes().depth}, nullptr);
  }

 private:
  /// Each kColumnsAtOnce columns are packed as a matrix of their own.
  Word* piece(Index expert, Index column) const {
    return words_.get() + expert * expert_words_ + column * sizes().depth;
  }

  /// Calls `body(first element in the tensor, columns, packed)` for each piece.
  void for_pieces(FunctionRef<void(Index, Index, Word*)> body) const {
    for (Index expert = 0; expert < sizes().experts; ++expert) {
      for (Index column = 0; column < sizes().columns; column += kColumnsAtOnce) {
        check_stop();
        body((expert * sizes().columns + column) * sizes().depth,
             std::min(kColumnsAtOnce, sizes().columns - column), piece(expert, column));
      }
    }
  }

  const Kernels& kernels_;
  Index expert_words_;
  std::shared_ptr<Word> words_;
};

bool has_blocks(const Quantization& quantization, const Tensor& scales) {
  return quantization.block_size != 0 && scales.shape().rank() == 3;
}

/// A column with one scale is cut into blocks that all have that scale, which changes no weight.
BlockwiseWeights::Format format_of(const Quantization& quantization, const Sizes& sizes,
                                   const Tensor& scales) {
  constexpr Index kLongestBlock = 256;
  constexpr Index kShortestBlock = 16;
  const Index block_size = has_blocks(quantization, scales)
                               ? quantization.block_size
                               : std::max(std::gcd(sizes.depth, kLongestBlock), kShortestBlock);
  return {.depth = sizes.depth,
          .columns = sizes.columns,
          .bits = quantization.bits,
          .block_size = block_size,
          .blocks = sizes.depth / block_size};
}

Tensor scales_for_blocks(const BlockwiseWeights::Format& format, const Tensor& scales) {
  Tensor repeated(ElementType::kFloat32, {format.columns, format.blocks});
  for (const Index index : stoppable(repeated.size())) {
    std::memcpy(&repeated.elements<float>()[index],
                advance(scales.data(), scales.type(), index / format.blocks), sizeof(float));
  }
  return repeated;
}

Tensor zero_points_for_blocks(const BlockwiseWeights::Format& format, const Tensor& points) {
  Tensor repeated(ElementType::kUInt8, {format.columns, format.zero_point_bytes()});
  // A byte that holds 1 in each of its places.
  const int ones = 0xFF / ((1 << format.bits) - 1);
  for (const Index index : stoppable(repeated.size())) {
    repeated.elements<std::uint8_t>()[index] = static_cast<std::uint8_t>(
        ones * ops::unpack_bits(points.elements<std::uint8_t>().data(),
                                index / format.zero_point_bytes(), format.bits));
  }
  return repeated;
}

class QuantizedLayer final : public ExpertLayer {
 public:
  QuantizedLayer(const Kernels& kernels, const Sizes& sizes, const Quantization& quantization,
                 const Tensor& weights, const Tensor& scales, const Tensor* zero_points)
      : ExpertLayer(sizes),
        kernels_(kernels),
        panel_kernels_(kernels_for(*kernels.blockwise, quantization.bits)),
        format_(format_of(quantization, sizes, scales)),
        quantizes_(quantization.allows_integers && has_blocks(quantization, scales)) {
    experts_.reserve(sizes.experts);
    for (Index expert = 0; expert < sizes.experts; ++expert) {
      Tensor own_scales = share_of(scales, expert);
      Tensor points = zero_points == nullptr ? Tensor() : share_of(*zero_points, expert);
      if (!has_blocks(quantization, scales)) {
        own_scales = scales_for_blocks(format_, own_scales);
        points = zero_points == nullptr ? Tensor() : zero_points_for_blocks(format_, points);
      }
      experts_.emplace_back(kernels, format_, share_of(weights, expert), own_scales,
                            zero_points == nullptr ? nullptr : &points);
    }
  }

  /// `part` is BlockwiseWeights::unpack_weights or unpack_scales.
  void unpack(void (BlockwiseWeights::*part)(Tensor&) const, Tensor& tensor) const {
    for (Index expert = 0; expert < sizes().experts; ++expert) {
      Tensor share = share_of(tensor, expert);
      (experts_[expert].*part)(share);
    }
  }

  Index row_words() const override {
    return quantizes_ ? quantized_row_words(format_) : format_.depth;
  }

  void prepare_row(const float* row, Word* prepared) const override {
    if (quantizes_) {
      panel_kernels_.quantize_row(row, format_.depth, format_.block_size, prepared);
    } else {
      ExpertLayer::prepare_row(row, prepared);
    }
  }

  Index scratch_size() const override { return quantizes_ ? 0 : dequantized_size(experts_[0]); }

  void multiply(const Block& block, float* scratch) const override {
    const BlockwiseWeights& panels = experts_[block.expert];
    const PanelRows rows{
        0, block.rows, block.input, row_words(), block.output, format_.columns, block.epilogue};
    const Index begin = block.first_column / panels.width();
    const Index end = divide_rounding_up(block.end_column, panels.width());
    if (!quantizes_ && block.rows > kMostRowsInRegisters) {
      multiply_dequantized(kernels_, panel_kernels_, panels, rows, begin, end, scratch);
      return;
    }
    for (Index index = begin; index < end; ++index) {
      (quantizes_ ? panel_kernels_.multiply_quantized : panel_kernels_.multiply_floats)(
          panels[index], rows);
    }
  }

 private:
  const Kernels& kernels_;
  const PanelKernels& panel_kernels_;
  BlockwiseWeights::Format format_;
  bool quantizes_;
  std::vector<BlockwiseWeights> experts_;
};

const MixtureOfExperts& operator_of(const Claimer& claimer, NodeId id) {
  return *claimer.index().graph().operator_as<MixtureOfExperts>(id);
}

}  // namespace

void ExpertLayer::prepare_row(const float* row, Word* prepared) const {
  std::memcpy(prepared, row, sizes_.depth * sizeof(float));
}

bool can_pack_layer(const Claimer& claimer, NodeId id, MixtureOfExperts::Layer layer,
                    const Sizes& sizes) {
  // Longer rows or blocks would keep a run from stopping, or overflow a block's integer sum.
  constexpr Index kLongestRow = 1 << 16;
  const MixtureOfExperts& op = operator_of(claimer, id);
  const Node& node = claimer.node(id);
  const auto has_shape = [&](std::size_t input, const Shape& shape) {
    const Tensor* outline = claimer.index().outline(node.input(input));
    return outline != nullptr && outline->shape() == shape;
  };
  if (std::max(sizes.depth, sizes.columns) > kLongestRow) {
    return false;
  }
  const std::optional<Quantization> quantization = op.quantization(layer);
  if (!quantization) {
    return has_shape(op.inputs_of(layer).weights, {sizes.experts, sizes.columns, sizes.depth});
  }
  const Tensor* scales = claimer.index().outline(node.input(quantization->scales));
  if (scales == nullptr || quantization->bits == 3) {
    return false;
  }
  const BlockwiseWeights::Format format = format_of(*quantization, sizes, *scales);
  Shape scale_shape = {sizes.experts, sizes.columns};
  Shape point_shape = {sizes.experts, divide_rounding_up<Index>(sizes.columns * format.bits, 8)};
  if (has_blocks(*quantization, *scales)) {
    scale_shape.push_back(format.blocks);
    point_shape = {sizes.experts, sizes.columns, format.zero_point_bytes()};
  }
  return sizes.depth % format.block_size == 0 && scales->shape() == scale_shape &&
         has_shape(op.inputs_of(layer).weights,
                   {sizes.experts, sizes.columns, format.blocks * format.block_bytes()}) &&
         (node.input(quantization->zero_points) == kNoValue ||
          has_shape(quantization->zero_points, point_shape));
}

std::shared_ptr<const ExpertLayer> pack_layer(Claimer& claimer, const Kernels& kernels, NodeId id,
                                              MixtureOfExperts::Layer layer, const Sizes& sizes,
                                              std::vector<ValueId>& packed) {
  const MixtureOfExperts& op = operator_of(claimer, id);
  const GraphIndex& index = claimer.index();
  const Node& node = claimer.node(id);
  const ValueId weights = node.inputs[op.inputs_of(layer).weights];
  packed.push_back(weights);
  const std::optional<Quantization> quantization = op.quantization(layer);
  if (!quantization) {
    const auto owner = claimer.packed(weights, kNoValue, 0, [&] {
      return std::make_unique<FloatLayer>(kernels, sizes, *index.constant(weights));
    });
    const std::shared_ptr<const FloatLayer> floats(owner, owner->get());
    claimer.replace(weights, std::bind_front(&FloatLayer::unpack, floats));
    return floats;
  }

  using Key = std::tuple<const GraphValue*, Index, Index, bool>;
  struct Packings {
    mutable std::map<Key, QuantizedLayer> by_key;
  };
  const ValueId scales = node.inputs[quantization->scales];
  const ValueId zero_points = node.input(quantization->zero_points);
  const auto packings = claimer.packed(weights, scales, 0, [] { return Packings(); });
  const Key key{index.origin(zero_points), quantization->bits, quantization->block_size,
                quantization->allows_integers};
  if (!packings->by_key.contains(key)) {
    packings->by_key.try_emplace(key, kernels, sizes, *quantization, *index.constant(weights),
                                 *index.constant(scales), index.constant(zero_points));
  }
  const std::shared_ptr<const QuantizedLayer> integers(packings, &packings->by_key.at(key));
  claimer.replace(weights, std::bind_front(&QuantizedLayer::unpack, integers,
                                           &BlockwiseWeights::unpack_weights));
  if (has_blocks(*quantization, *index.outline(scales))) {
    packed.push_back(scales);
    claimer.replace(scales, std::bind_front(&QuantizedLayer::unpack, integers,
                                            &BlockwiseWeights::unpack_scales));
  }
  return integers;
}

}  // namespace samebit::cpu
