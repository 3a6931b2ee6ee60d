#include "lower/blocked_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>

#include "base/bends.h"
#include "base/memory.h"
#include "base/stoppable.h"
#include "ops/conv/nchwc.h"
#include "ops/core/arguments.h"

namespace samebit {
namespace {

constexpr std::int64_t kNarrowBlock = 8;
constexpr std::int64_t kWideBlock = 16;

/// An initializer of this name states the block size.
constexpr std::string_view kStatedBlockSize = "nchwc_block_size";

/// By how many standard deviations of chance one reading of the weights must beat the other.
constexpr double kDecisiveMargin = 4;

bool is_nchwc(const Node& node, std::string_view op_type) {
  return node.domain == ops::kNchwcDomain && node.op_type == op_type;
}

const Tensor* initializer(const Graph& graph, ValueId value) {
  return value != kNoValue && graph.values[value].constant ? &*graph.values[value].constant
                                                           : nullptr;
}

/// Has no axes unless all of the sizes are declared.
Shape declared_shape(const Graph& graph, ValueId value) {
  Shape shape;
  if (value != kNoValue && graph.values[value].shape) {
    for (const Dimension& dimension : *graph.values[value].shape) {
      if (!dimension.size) {
        return {};
      }
      shape.push_back(*dimension.size);
    }
  }
  return shape;
}

/// What the shapes in a graph and its subgraphs say, and the filters that may say more.
class BlockEvidence {
 public:
  void gather(const Graph& graph) {
    const BlockedLayout layout(graph);
    // For each blocked value, how many channels it has with its padding. 0 if that is unknown.
    Ints padded(graph.values.size());
    for (const Node& node : stoppable(graph.nodes, 100)) {
      has_blocks = has_blocks || node.domain == ops::kNchwcDomain;
      std::int64_t channels = layout.is_blocked(node.input(0)) ? padded[node.input(0)] : 0;
      if (is_nchwc(node, "Conv")) {
        channels = read_conv(graph, node.input(1), layout.is_blocked(node.input(0)));
      } else if (is_nchwc(node, "ReorderOutput")) {
        const std::int64_t kept = node.attributes.find<std::int64_t>("channels").value_or(0);
        if (kept > 0 && channels - kept >= kNarrowBlock) {
          prove(kWideBlock);
        }
      } else if (node.op_type == "Concat") {
        channels = 0;
      } else if (const std::int64_t shown = layout.block_size_shown_by(node); shown != 0) {
        prove(shown);
      }
      if (node.output(0) != kNoValue) {
        padded[node.output(0)] = channels;
      }
      for (const auto& [name, body] : node.attributes.subgraphs()) {
        gather(*body);
      }
    }
  }

  bool has_blocks = false;
  std::optional<std::int64_t> proven;
  /// Those that fit blocks of either size.
  std::vector<Tensor> filters;
  /// Whether other filters may fit both, but are not float32 initializers and so tell nothing.
  bool has_unread_filters = false;

 private:
  void prove(std::int64_t block_size) { proven = proven.value_or(block_size); }

  /// Returns the number of filters, if it is known.
  std::int64_t read_conv(const Graph& graph, ValueId value, bool reads_blocks) {
    const Tensor* weights = initializer(graph, value);
    const Shape shape = weights != nullptr ? weights->shape() : declared_shape(graph, value);
    if (shape.rank() != 4) {
      has_unread_filters = has_unread_filters || (weights == nullptr && value != kNoValue);
      return 0;
    }
    if (!ops::fills_blocks(shape, kWideBlock)) {
      prove(kNarrowBlock);
    } else if (shape[1] >= kNarrowBlock && shape[1] < kWideBlock) {
      // Only an input of fewer channels than a block is read as it is.
      prove(reads_blocks ? kNarrowBlock : kWideBlock);
    } else if (weights == nullptr || weights->type() != ElementType::kFloat32) {
      has_unread_filters = true;
    } else if (weights->size() > shape[0]) {
      filters.push_back(*weights);
    }
    return shape[0];
  }
};

/// How much sense the filters make when they are read with one block size.
class Reading {
 public:
  Reading(std::span<const Tensor> all_filters, std::int64_t block_size) : block_size_(block_size) {
    ThreadTeam threads(1);
    for (const Tensor& filters : all_filters) {
      add(ops::unblocked_filters(aligned(filters), block_size, threads));
    }
  }

  /// How many last filters and last channels are all zeros, as padding is.
  std::int64_t padding() const { return padding_; }
  /// How far filters, channels and kernel positions differ in the size of their weights. Training
  /// sets them apart, and the wrong block size mixes them up again. For weights that are drawn
  /// independently, this is a chi-squared statistic with about groups() degrees of freedom.
  double contrast() const { return contrast_; }
  double groups() const { return groups_; }

 private:
  void add(const Tensor& filters) {
    const Shape& shape = filters.shape();
    std::vector<double> by_filter(shape[0]);
    std::vector<double> by_channel(shape[1]);
    std::vector<double> by_position(shape[2] * shape[3]);
    double squares = 0;
    const float* weight = filters.elements<float>().data();
    for (double& filter : stoppable(by_filter, filters.size() / shape[0])) {
      for (double& channel : by_channel) {
        for (double& position : by_position) {
          const double size = std::abs(*weight++);
          filter += size;
          channel += size;
          position += size;
          squares += size * size;
        }
      }
    }
    // Where most weights are zeros, a last filter may be all zeros by chance.
    if (std::ranges::count(filters.elements<float>(), 0.0F) <= filters.size() / 4 * 3) {
      padding_ += padding_of(by_filter) + (shape[1] < block_size_ ? 0 : padding_of(by_channel));
    }

    const auto count = static_cast<double>(filters.size());
    const double mean = std::accumulate(by_filter.begin(), by_filter.end(), 0.0) / count;
    const double variance = squares / count - mean * mean;
    if (!std::isfinite(variance) || variance <= 0) {
      return;
    }
    for (const std::vector<double>* sums : {&by_filter, &by_channel, &by_position}) {
      const double members = count / static_cast<double>(sums->size());
      for (const double sum : *sums) {
        const double excess = sum - members * mean;
        contrast_ += excess * excess / (members * variance);
      }
      groups_ += static_cast<double>(sums->size());
    }
  }

  std::int64_t padding_of(const std::vector<double>& sums) const {
    const auto last = std::find_if(sums.rbegin(), sums.rend(), [](double sum) { return sum != 0; });
    const std::int64_t zeros = last - sums.rbegin();
    return zeros < block_size_ ? zeros : 0;
  }

  std::int64_t block_size_;
  std::int64_t padding_ = 0;
  double contrast_ = 0;
  double groups_ = 0;
};

std::optional<std::int64_t> stated_block_size(const Graph& graph) {
  const auto value = std::ranges::find(graph.values, kStatedBlockSize, &GraphValue::name);
  if (value == graph.values.end() || !value->constant) {
    return std::nullopt;
  }
  const auto size = ops::only_element<std::int64_t>(aligned(*value->constant), kStatedBlockSize);
  if (size != kNarrowBlock && size != kWideBlock) {
    fail(ErrorCode::kInvalidModel, "{} is {}, but must be 8 or 16", quote(kStatedBlockSize), size);
  }
  return size;
}

bool reads_alike_with_either_size(const Tensor& filters) {
  ThreadTeam threads(1);
  const Tensor narrow = ops::unblocked_filters(aligned(filters), kNarrowBlock, threads);
  const Tensor wide = ops::unblocked_filters(aligned(filters), kWideBlock, threads);
  return std::ranges::equal(narrow.elements<float>(), wide.elements<float>());
}

/// Absent if neither the zeros nor the contrast are decisive, or if they contradict each other.
std::optional<std::int64_t> block_size_of_weights(std::span<const Tensor> filters) {
  const Reading narrow(filters, kNarrowBlock);
  const Reading wide(filters, kWideBlock);
  // The difference of two chi-squared statistics has a variance of four times their freedom.
  const double margin = kDecisiveMargin * 2 * std::sqrt(wide.groups());
  const auto beats = [&](const Reading& one, const Reading& other) {
    // Weights that are more even than chance, as an identity's are, gain contrast when mixed up.
    return one.padding() > other.padding() ||
           one.contrast() > std::max(other.contrast(), other.groups()) + margin;
  };
  if (beats(wide, narrow) == beats(narrow, wide)) {
    return std::nullopt;
  }
  return beats(wide, narrow) ? kWideBlock : kNarrowBlock;
}

}  // namespace

std::int64_t infer_block_size(const Graph& graph) {
  BlockEvidence evidence;
  evidence.gather(graph);
  if (!evidence.has_blocks) {
    return kNarrowBlock;
  }
  if (const std::optional<std::int64_t> stated = stated_block_size(graph)) {
    return *stated;
  }
  if (evidence.proven) {
    return *evidence.proven;
  }
  if (!evidence.has_unread_filters &&
      std::ranges::all_of(evidence.filters, reads_alike_with_either_size)) {
    return kNarrowBlock;
  }
  const std::optional<std::int64_t> shown = block_size_of_weights(evidence.filters);
  if (!shown) {
    fail(ErrorCode::kUnsupported,
         "ONNX Runtime saved this model with the weights of {} in blocks of 8 or of 16 channels, "
         "and nothing in the file shows which. The wrong size would give wrong results. Load the "
         "original model instead, or add an int64 initializer {}: 16 if the file was saved on a "
         "CPU with AVX-512, and otherwise 8",
         ops::kNchwcDomain, quote(kStatedBlockSize));
  }
  note_bend("the file does not state the block size of {}; its weights show it to be {}",
            ops::kNchwcDomain, *shown);
  return *shown;
}

BlockedLayout::BlockedLayout(const Graph& graph) : graph_(graph), is_blocked_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    // Between the domain's own nodes lie elementwise ones, Concat and Reshape.
    const bool writes_blocks =
        node.domain == ops::kNchwcDomain
            ? node.op_type != "ReorderOutput"
            : std::ranges::any_of(node.inputs, [&](ValueId input) { return is_blocked(input); });
    if (writes_blocks && node.output(0) != kNoValue) {
      is_blocked_[node.output(0)] = true;
    }
  }
}

std::int64_t BlockedLayout::block_size_shown_by(const Node& node) const {
  if (!is_blocked(node.input(0)) || qualified_op_type(node) != "Reshape") {
    return 0;
  }
  const Tensor* shape = initializer(graph_, node.input(1));
  if (shape == nullptr || shape->type() != ElementType::kInt64 || shape->size() != 5) {
    return 0;
  }
  const std::int64_t last = aligned(*shape).elements<std::int64_t>()[4];
  return last == kNarrowBlock || last == kWideBlock ? last : 0;
}

void BlockedLayout::adapt(Node& node, std::int64_t block_size) const {
  if (node.domain == ops::kNchwcDomain) {
    node.attributes.set(ops::kNchwcBlockSize, block_size);
  } else if (block_size_shown_by(node) != 0) {
    // Plain tensors broadcast as they are. The Reshape back to four axes then changes nothing.
    node.op_type = "Identity";
    node.inputs.resize(1);
    node.attributes = {};
  }
}

}  // namespace samebit
