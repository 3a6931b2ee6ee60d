// MatMulNBits with constant weights. Threads share out its panels of columns, so that each weight
// is read from memory once.

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/memory.h"
#include "cpu/blockwise/panel_product.h"
#include "cpu/product/product.h"
#include "cpu/step.h"

namespace samebit::cpu {
namespace {

using enum ops::MatMulNBits::Input;

/// From this many quantized rows on, it is cheaper to unpack the weights once.
constexpr Index kFewestRowsToUnpack = 12;

/// The left-hand rows that pass a panel before the next panel is begun, and the columns whose
/// totals are revisited for each block of the depth. Both should stay in the L2 cache.
constexpr Index kRowsAtOnce = 192;
constexpr Index kColumnsAtOnce = 256;

class BlockwiseStep final : public StepWithTail<ops::MatMulNBits> {
 public:
  BlockwiseStep(const Claimer& claimer, const Kernels& kernels, std::vector<NodeId>& nodes,
                std::shared_ptr<const BlockwiseWeights> panels, std::optional<Tensor> bias)
      : StepWithTail(claimer, kernels, nodes),
        panel_kernels_(kernels_for(*kernels.blockwise, op_.format().bits)),
        format_(op_.format()),
        panels_(std::move(panels)),
        bias_(std::move(bias)) {}

  void bind(Binder& binder) const override {
    const ValueId result = node_.outputs[0];
    const Shape& shape = binder.shape(result);
    const RowLayout layout = rows_along(shape, shape.rank() - 1, shape.rank());
    const BoundOutput output = tail_.bind_output(binder, result, layout,
                                                 bias_ ? bias_->elements<float>().data() : nullptr);
    const Address a = binder.read_row_major(node_.inputs[kA]);
    const Index rows = layout.rows;
    const auto emit = [&](const char* name, auto compute) {
      binder.emit(name, Product{rows, format_.columns, format_.depth}.flops(),
                  [=, this](const Frame& frame) {
                    const Epilogue epilogue = output.epilogue(frame);
                    compute(frame,
                            PanelRows{0, rows, frame.at<Word>(a), format_.depth,
                                      frame.at<float>(output.address), format_.columns, &epilogue});
                  });
    };
    if (op_.quantizes_activations()) {
      const Address quantized = binder.scratch(rows * quantized_row_words(format_) * sizeof(Word));
      const bool unpacks =
          rows >= kFewestRowsToUnpack && panel_kernels_.multiply_unpacked != nullptr;
      const Address unpacked =
          unpacks ? binder.scratch(binder.thread_count() * unpacked_words() * sizeof(Word))
                  : Address();
      emit("blockwise integer product", [=, this](const Frame& frame, const PanelRows& all) {
        multiply_quantized(all, frame.at<Word>(quantized), frame.at<Word>(unpacked), frame.threads);
      });
    } else if (rows <= kMostRowsInRegisters && !panels_->has_float_zero_points() &&
               format_.depth * format_.bits % kBitsPerWord == 0) {
      emit("blockwise gemv", [this](const Frame& frame, const PanelRows& all) {
        multiply_panels(panel_kernels_.multiply_floats, all, frame.threads);
      });
    } else {
      const Address panels = binder.scratch(binder.thread_count() * panels_size() * sizeof(float));
      emit("blockwise gemm", [=, this](const Frame& frame, const PanelRows& all) {
        for_regions(all, frame.threads,
                    [&](const PanelRows& band, Index begin, Index end, int worker) {
                      multiply_dequantized(kernels_, panel_kernels_, *panels_, band, begin, end,
                                           frame.at<float>(panels) + worker * panels_size());
                    });
      });
    }
    tail_.bind_rest(binder, output.applied_instructions);
  }

 private:
  Index unpacked_words() const {
    return format_.blocks * (2 + format_.block_size / kBytesPerWord) * kUnpackedVectors *
           kernels_.lanes;
  }
  Index panels_size() const { return dequantized_size(*panels_); }

  /// Shares the product among threads, as calls of `body(rows, first_panel, end_panel, worker)`.
  template <class Body>
  void for_regions(const PanelRows& all, ThreadTeam& threads, const Body& body) const {
    const Index panels = panels_->count();
    const Index panels_at_once = kColumnsAtOnce / panels_->width();
    const Index bands = divide_rounding_up(all.count, kRowsAtOnce);
    // 12 rows are whole tiles for both the float kernel (6 rows) and the integer one (4).
    const Index band_rows = round_up<Index>(divide_rounding_up(all.count, bands), 12);
    const double cost =
        estimate_nanoseconds({std::min(band_rows, all.count), panels_->width(), format_.depth});
    threads.for_ranges(bands * panels, cost, [&](Index begin, Index end, int worker) {
      PanelRows band = all;
      // What follows a thread's panels is another thread's.
      if (threads.size() > 1 && bands == 1) {
        band.prefetch_limit = panels_->start_of(end);
      }
      while (begin < end) {
        band.first = begin / panels * band_rows;
        band.count = std::min(band_rows, all.count - band.first);
        const Index first = begin % panels;
        const Index count = std::min({panels_at_once, panels - first, end - begin});
        body(band, first, first + count, worker);
        begin += count;
      }
    });
  }

  void multiply_panels(void (*kernel)(const BlockwisePanel&, const PanelRows&),
                       const PanelRows& all, ThreadTeam& threads) const {
    for_regions(all, threads, [&](const PanelRows& rows, Index begin, Index end, int /*worker*/) {
      for (Index index = begin; index < end; ++index) {
        kernel((*panels_)[index], rows);
      }
    });
  }

  /// `unpacked` may be null.
  void multiply_quantized(PanelRows all, Word* quantized, Word* unpacked,
                          ThreadTeam& threads) const {
    const Index stride = quantized_row_words(format_);
    threads.for_ranges(
        all.count, 0.4 * static_cast<double>(format_.depth), [&](Index begin, Index end, int) {
          for (Index row = begin; row < end; ++row) {
            panel_kernels_.quantize_row(reinterpret_cast<const float*>(all.a) + row * all.a_stride,
                                        format_.depth, format_.block_size,
                                        quantized + row * stride);
          }
        });
    all.a = quantized;
    all.a_stride = stride;
    for_regions(all, threads, [&](const PanelRows& rows, Index begin, Index end, int worker) {
      for (Index index = begin; index < end; ++index) {
        if (unpacked != nullptr && rows.count >= kUnpackedTileRows) {
          panel_kernels_.multiply_unpacked((*panels_)[index], rows,
                                           unpacked + worker * unpacked_words());
        } else {
          panel_kernels_.multiply_quantized((*panels_)[index], rows);
        }
      }
    });
  }

  const PanelKernels& panel_kernels_;
  BlockwiseWeights::Format format_;
  std::shared_ptr<const BlockwiseWeights> panels_;
  std::optional<Tensor> bias_;
};

/// Packed once for all the nodes that read the same constants in the same way.
std::shared_ptr<const BlockwiseWeights> share_panels(Claimer& claimer, const Kernels& kernels,
                                                     const Node& node,
                                                     const BlockwiseWeights::Format& format) {
  using Key = std::tuple<const GraphValue*, Index, Index, Index>;
  struct Packings {
    mutable std::map<Key, BlockwiseWeights> by_key;
  };
  const GraphIndex& index = claimer.index();
  const auto packings =
      claimer.packed(node.inputs[kWeights], node.inputs[kScales], 0, [] { return Packings(); });
  const Key key{index.origin(node.input(kZeroPoints)), format.depth, format.bits,
                format.block_size};
  if (!packings->by_key.contains(key)) {
    packings->by_key.try_emplace(key, kernels, format, *index.constant(node.inputs[kWeights]),
                                 *index.constant(node.inputs[kScales]),
                                 index.constant(node.input(kZeroPoints)));
  }
  const std::shared_ptr<const BlockwiseWeights> panels(packings, &packings->by_key.at(key));
  claimer.replace(node.inputs[kWeights],
                  std::bind_front(&BlockwiseWeights::unpack_weights, panels));
  claimer.replace(node.inputs[kScales], std::bind_front(&BlockwiseWeights::unpack_scales, panels));
  return panels;
}

}  // namespace

std::optional<Claim> claim_blockwise(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const auto* op = claimer.float_operator<ops::MatMulNBits>(id);
  const Node& node = claimer.node(id);
  if (op == nullptr || node.input(kBlockIndices) != kNoValue) {
    return std::nullopt;
  }
  const auto outline = [&](std::size_t input) {
    return claimer.index().outline(node.input(input));
  };
  Claim claim{{id}};
  for (const std::size_t input : {kWeights, kScales, kZeroPoints, kBias}) {
    if (outline(input) != nullptr) {
      claim.packed_weights.push_back(node.inputs[input]);
    } else if (node.input(input) != kNoValue) {
      return std::nullopt;
    }
  }
  const BlockwiseWeights::Format& format = op->format();
  if (!BlockwiseWeights::can_pack(format, *outline(kWeights), *outline(kScales),
                                  outline(kZeroPoints))) {
    return std::nullopt;
  }
  auto panels = share_panels(claimer, kernels, node, format);
  const Tensor* bias = claimer.index().constant(node.input(kBias));
  claim.step = std::make_unique<BlockwiseStep>(
      claimer, kernels, claim.nodes, std::move(panels),
      bias == nullptr ? std::nullopt : std::optional(bias->clone()));
  return claim;
}

}  // namespace samebit::cpu
