#include "cpu/attention/attend.h"

#include <algorithm>
#include <array>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "base/memory.h"
#include "base/stoppable.h"
#include "cpu/attention/packed_matrix.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

using numerics::kDotBlock;

/// The queries of a block share one fetch of each packed key and value from a far cache. This many
/// rows of scores stay in the L2 cache up to a few thousand keys.
constexpr Index kMostBlockRows = 24;

/// Scores go through adjustments and softmax about this many at a time, to stay in the L1 cache.
constexpr Index kGroupSize = 2048;

/// Keys that are not kept are packed this many vectors at a time: one tile's worth for one query.
constexpr Index kStreamedVectors = 8;

/// The keys between two checks for a stop. A multiple of every panel's width.
constexpr Index kMostKeysAtOnce = 8192;

/// In floats: about half of an L2 cache.
constexpr Index kMostPrefetchedValues = Index{160} << 10U;

constexpr Index kStagingStride = kDotBlock + kMostBlockRows;

/// What a thread has packed. It lies in the thread's scratch memory, and lasts from one of its
/// ranges of blocks to the next, which mostly belongs to the same head.
struct PackedHead {
  PackedMatrix keys;
  PackedMatrix values;
};
static_assert(std::is_trivially_destructible_v<PackedHead>);

}  // namespace

/// Computes one block after another, on one thread.
class BoundAttention::Worker {
 public:
  Worker(const BoundAttention& bound, const ScratchLayout& layout, const Frame& frame,
         float* scratch)
      : bound_(bound),
        layout_(layout),
        attention_(bound.attention_),
        kernels_(*bound.kernels_.attention),
        frame_(frame),
        scores_(scratch),
        staging_(scratch + layout.staging_offset),
        keys_(head_in(scratch).keys),
        values_(head_in(scratch).values) {}

  /// Makes a thread's scratch memory ready for a run, with nothing packed.
  static void prepare(const BoundAttention& bound, const ScratchLayout& layout, float* scratch) {
    const auto matrix = [&](const Matrices& source, float factor, Index offset) {
      return PackedMatrix(bound.kernels_, source.row_stride(), source.column_stride(), factor,
                          scratch + offset);
    };
    new (scratch + layout.head_offset)
        PackedHead{matrix(bound.attention_.keys, bound.attention_.key_factor, layout.keys_offset),
                   matrix(bound.attention_.values, 1, layout.values_offset)};
  }

  void compute(Index block, VisibleKeys visible) {
    matrix_ = block / bound_.blocks_;
    first_row_ = block % bound_.blocks_ * bound_.block_rows_;
    rows_ = std::min(bound_.block_rows_, attention_.rows.back() - first_row_);
    for (Index row = 0; row < rows_; ++row) {
      ranges_[row] = visible(matrix_ * attention_.rows.back() + first_row_ + row);
    }
    const KeyRange seen = hull(ranges());
    is_ragged_ = std::ranges::count(ranges(), seen) != rows_;
    if (seen.count() > 0) {
      score(seen);
      const Index group = std::max<Index>(kGroupSize / seen.count(), 1);
      StopMeter meter;
      for (Index row = 0; row < rows_; row += group) {
        meter.add(group * seen.count());
        adjust(row, std::min(group, rows_ - row), seen);
        to_weights(row, std::min(group, rows_ - row), seen);
      }
    }
    weigh(seen);
  }

 private:
  PackedHead& head_in(float* scratch) const {
    return *std::launder(reinterpret_cast<PackedHead*>(scratch + layout_.head_offset));
  }

  std::span<const KeyRange> ranges() const { return std::span(ranges_).first(rows_); }
  float* scores(Index row) const { return scores_ + row * layout_.score_stride; }

  /// The least range that holds all of these that are not empty.
  static KeyRange hull(std::span<const KeyRange> ranges) {
    KeyRange all;
    for (const KeyRange& range : ranges) {
      if (range.count() > 0) {
        all = {all.count() > 0 ? std::min(all.begin, range.begin) : range.begin,
               std::max(all.end, range.end)};
      }
    }
    return all;
  }

  /// Points to an element of the matrix that the current block belongs to.
  template <class T = const float>
  T* find(const Matrices& matrices, Index row, Index column) const {
    return frame_.at<T>(matrices.address) + offset_of(matrix_, bound_.batch_, matrices.strides) +
           row * matrices.row_stride() + column * matrices.column_stride();
  }

  /// An adjustment's operand, from row `row` of the block on.
  Rows rows_of(const std::optional<Matrices>& operand, Index row, Index column) const {
    if (!operand) {
      return {scores(row) + column, layout_.score_stride};
    }
    if (operand->address.buffer < 0) {
      return {&operand->number, 0, true};
    }
    return {find(*operand, first_row_ + row, column), operand->row_stride(),
            operand->column_stride() == 0};
  }

  Panels keep_keys(const float* keys, Index first, Index count) {
    keys_.assign(keys, attention_.key_size, layout_.keys);
    return keys_.columns(first, first + count);
  }

  /// Packs keys that no other block reads. While a dense cache's keys come from memory, its values
  /// are fetched too, as far as the L2 cache can hold them.
  Panels stream_keys(const float* keys, Index first, Index count, KeyRange seen) {
    const Index size = attention_.key_size;
    const float* const start = keys + first * attention_.keys.column_stride();
    keys_.assign(start, size, count);
    const Index whole = count / bound_.kernels_.panel_width * bound_.kernels_.panel_width;
    if (kernels_.pack_streamed != nullptr && attention_.keys.row_stride() == 1 &&
        attention_.keys.column_stride() == size && size % 4 == 0) {
      const bool fetches_values = attention_.values.row_stride() == size &&
                                  (first - seen.begin) * size < kMostPrefetchedValues;
      keys_.pack_columns_with(whole, [&](float* panels) {
        kernels_.pack_streamed(
            {.keys = start,
             .size = size,
             .count = whole,
             .panels = panels,
             .keys_end = keys + seen.end * size,
             .values = fetches_values ? find(attention_.values, first, 0) : nullptr});
      });
    }
    return keys_.columns(0, count);
  }

  /// Multiplies the block's queries by the keys in `seen`, rounded out to whole panels.
  void score(KeyRange seen) {
    const Index width = bound_.kernels_.panel_width;
    const Index size = attention_.key_size;
    const Index end = std::min(round_up(seen.end, width), layout_.keys);
    const Index step = bound_.streams_ ? kStreamedVectors * bound_.kernels_.lanes : kMostKeysAtOnce;
    const float* const queries = find(attention_.queries, first_row_, 0);
    const float* const keys = find(attention_.keys, 0, 0);
    StopMeter meter;
    for (Index key = seen.begin / width * width; key < end; key += step) {
      meter.add(std::min(step, end - key) * size);
      const Index count = std::min(step, end - key);
      const Panels panels =
          bound_.streams_ ? stream_keys(keys, key, count, seen) : keep_keys(keys, key, count);
      for (Index term = 0; term < std::max<Index>(size, 1); term += kDotBlock) {
        kernels_.multiply(
            {rows_, round_up(count, bound_.kernels_.lanes), std::min(kDotBlock, size - term),
             queries + term, attention_.queries.row_stride(), panels, term, scores_ + key,
             layout_.score_stride, term == 0, term + kDotBlock >= size ? attention_.scale : 1});
      }
    }
  }

  void adjust(Index row, Index rows, KeyRange seen) const {
    float* const own = scores(row) + seen.begin;
    for (const Adjustment& adjustment : attention_.adjustments) {
      const Rows second = rows_of(adjustment.second, row, seen.begin);
      if (const std::optional<Matrices>& flags = adjustment.flags) {
        kernels_.replace({find<const std::uint8_t>(*flags, first_row_ + row, seen.begin),
                          flags->row_stride(), flags->column_stride() == 0},
                         adjustment.when, second, rows, seen.count(), own, layout_.score_stride);
      } else {
        bound_.kernels_.map(adjustment.operation, rows_of(adjustment.first, row, seen.begin),
                            second, rows, seen.count(), own, layout_.score_stride);
      }
    }
  }

  /// A key that only other queries of the block see gets a weight of 0.
  void to_weights(Index first, Index rows, KeyRange seen) const {
    const auto softmax = [&](float* start, Index count, Index length) {
      kernels_.softmax_rows(
          {start, start, count, length, layout_.score_stride, attention_.zeroing});
    };
    if (!is_ragged_ && !attention_.sinks) {
      softmax(scores(first) + seen.begin, rows, seen.count());
      return;
    }
    for (Index row = first; row < first + rows; ++row) {
      float* const own = scores(row);
      const KeyRange range = ranges_[row].count() > 0 ? ranges_[row] : KeyRange{seen.end, seen.end};
      if (attention_.sinks) {
        own[range.end] = *rows_of(attention_.sinks, row, 0).data;
      }
      if (range.count() > 0) {
        softmax(own + range.begin, 1, range.count() + (attention_.sinks ? 1 : 0));
      }
      std::fill(own + seen.begin, own + range.begin, 0.0F);
      std::fill(own + range.end, own + seen.end, 0.0F);
    }
  }

  /// Multiplies the weights by the values. A weight of 0 changes no sum unless its value is not
  /// finite, so queries that see different keys share tiles, and are redone singly after a NaN.
  void weigh(KeyRange seen) {
    const Index stride = attention_.values.row_stride();
    Panels values{find(attention_.values, 0, 0), bound_.kernels_.panel_width, stride, stride};
    if (bound_.packs_values_) {
      values_.assign(values.data, layout_.keys, attention_.value_size);
      values_.pack_rows(seen.end);
      values = values_.panels(0);
    }
    weigh_rows(0, rows_, values);
    for (Index row = 0; is_ragged_ && row < rows_; ++row) {
      if (bound_.kernels_.has_nan(find(attention_.result, first_row_ + row, 0),
                                  attention_.value_size)) {
        weigh_rows(row, 1, values);
      }
    }
  }

  /// Each query counts the blocks of rule 2 from its own first key.
  void weigh_rows(Index first, Index rows, const Panels& values) const {
    const std::span<const KeyRange> own = ranges().subspan(first, rows);
    const KeyRange seen = hull(own);
    const bool is_staggered = std::ranges::any_of(own, [&](const KeyRange& range) {
      return range.count() > 0 && range.begin > seen.begin && range.end > seen.begin + kDotBlock;
    });
    auto* const result = find<float>(attention_.result, first_row_ + first, 0);
    StopMeter meter;
    for (Index term = 0; term < std::max<Index>(seen.count(), 1); term += kDotBlock) {
      meter.add(kDotBlock * attention_.value_size);
      const Index key = seen.begin + term;
      const Index depth = std::min(is_staggered ? kStagingStride : kDotBlock, seen.end - key);
      if (is_staggered) {
        stage(first, rows, term, key);
      }
      kernels_.multiply({rows, attention_.value_size, depth,
                         is_staggered ? staging_ : scores(first) + key,
                         is_staggered ? kStagingStride : layout_.score_stride, values, key, result,
                         attention_.result.row_stride(), term == 0, 1});
    }
  }

  /// Fills staging_ with zeros, and copies into it one of rule 2's blocks of each query's weights,
  /// from that query's term `term` on. Column 0 of staging_ stands for `key`.
  void stage(Index first, Index rows, Index term, Index key) const {
    std::fill_n(staging_, rows * kStagingStride, 0.0F);
    for (Index row = 0; row < rows; ++row) {
      const KeyRange& range = ranges_[first + row];
      if (const Index begin = range.begin + term; begin < range.end) {
        std::copy_n(scores(first + row) + begin, std::min(kDotBlock, range.end - begin),
                    staging_ + row * kStagingStride + (begin - key));
      }
    }
  }

  const BoundAttention& bound_;
  const ScratchLayout& layout_;
  const Attention& attention_;
  const AttentionKernels& kernels_;
  const Frame& frame_;
  /// A row for each query of the block, with a column for each key and one for a sink.
  float* scores_;
  float* staging_;
  PackedMatrix& keys_;
  PackedMatrix& values_;

  Index matrix_ = 0;
  Index first_row_ = 0;
  Index rows_ = 0;
  std::array<KeyRange, kMostBlockRows> ranges_;
  bool is_ragged_ = false;
};

BoundAttention::BoundAttention(const Kernels& kernels, Binder& binder, Attention attention)
    : kernels_(kernels), attention_(std::move(attention)) {
  const auto shares_keys = [&] {
    const std::size_t rank = attention_.rows.rank();
    return rank > 1 && attention_.rows[rank - 2] > 1 && attention_.keys.strides[rank - 2] == 0 &&
           attention_.values.strides[rank - 2] == 0;
  };
  if (attention_.rows.back() == 1 && shares_keys()) {
    gather_heads();
  }
  const Index rows = attention_.rows.back();
  batch_ = attention_.rows.slice(0, attention_.rows.rank() - 1);
  block_rows_ = round_up(divide_rounding_up(rows, divide_rounding_up(rows, kMostBlockRows)),
                         kernels.tile_rows);
  block_rows_ = std::min({block_rows_, kMostBlockRows, rows});
  blocks_ = divide_rounding_up(rows, block_rows_);
  streams_ = blocks_ == 1 && !shares_keys();
  packs_values_ = !streams_ || attention_.values.column_stride() != 1 ||
                  attention_.value_size % kernels.lanes != 0;
  thread_count_ = binder.thread_count();
  scratch_ =
      binder.scratch(thread_count_ * lay_out_scratch(attention_.key_count).size * sizeof(float));
}

/// With one query for each head, heads that share keys and values become the rows of one matrix.
void BoundAttention::gather_heads() {
  const std::size_t axis = attention_.rows.rank() - 2;
  const auto gather = [&](Strides& strides) { std::swap(strides[axis], strides[axis + 1]); };
  const auto gather_if_any = [&](std::optional<Matrices>& matrices) {
    if (matrices && matrices->address.buffer >= 0) {
      gather(matrices->strides);
    }
  };
  gather(attention_.rows);
  gather(attention_.queries.strides);
  gather(attention_.result.strides);
  gather_if_any(attention_.sinks);
  for (Adjustment& adjustment : attention_.adjustments) {
    for (auto* operand : {&adjustment.first, &adjustment.second, &adjustment.flags}) {
      gather_if_any(*operand);
    }
  }
}

BoundAttention::ScratchLayout BoundAttention::lay_out_scratch(Index keys) const {
  ScratchLayout layout{.keys = keys, .score_stride = odd_lines(keys + 1)};
  layout.size = block_rows_ * layout.score_stride;
  const auto take = [&](Index size) {
    return std::exchange(layout.size, layout.size + round_up(size, kLineFloats));
  };
  layout.head_offset = take(sizeof(PackedHead) / sizeof(float));
  layout.keys_offset = take(PackedMatrix::size(
      kernels_, attention_.key_size, streams_ ? kStreamedVectors * kernels_.lanes : keys));
  layout.values_offset =
      take(packs_values_ ? PackedMatrix::size(kernels_, keys, attention_.value_size) : 0);
  layout.staging_offset = take(keys > kDotBlock ? block_rows_ * kStagingStride : 0);
  return layout;
}

double BoundAttention::flops() const {
  return 2.0 * static_cast<double>(attention_.rows.element_count()) *
         static_cast<double>(attention_.key_count * (attention_.key_size + attention_.value_size));
}

void BoundAttention::run(const Frame& frame, Index keys, VisibleKeys visible) const {
  const ScratchLayout layout = lay_out_scratch(keys);
  // Packing the keys takes about as long as four more queries would.
  constexpr double kNanosecondsPerTerm = 0.03;
  const Index terms = keys * (attention_.key_size + attention_.value_size + kLineFloats);
  const double cost = kNanosecondsPerTerm * static_cast<double>((block_rows_ + 4) * terms);
  const auto scratch_of = [&](int thread) {
    return frame.at<float>(scratch_) + thread * layout.size;
  };
  for (int thread = 0; thread < thread_count_; ++thread) {
    Worker::prepare(*this, layout, scratch_of(thread));
  }
  frame.threads.for_ranges(batch_.element_count() * blocks_, cost,
                           [&](Index begin, Index end, int thread) {
                             Worker worker(*this, layout, frame, scratch_of(thread));
                             for (Index block = begin; block < end; ++block) {
                               worker.compute(block, visible);
                             }
                           });
}

}  // namespace samebit::cpu
