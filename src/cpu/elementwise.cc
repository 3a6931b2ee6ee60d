// Binds the links of a chain that no epilogue took: one pass over memory for each shape.

#include <algorithm>
#include <span>
#include <utility>

#include "base/memory.h"
#include "cpu/chain.h"
#include "ops/broadcast.h"

namespace samebit::cpu {
namespace {

/// All links pass over this many elements before any goes further. With an operand or two beside
/// them, they stay in a 32 KB L1 cache.
constexpr Index kBlockSize = 2048;

/// Links whose outputs have one shape. They work in place, in the last one's output.
class Pass {
 public:
  Pass(Binder& binder, std::span<const Link> links) : shape_(binder.shape(links.back().output)) {
    const Shape order = choose_order(binder, links);
    const Strides layout = strides_in_order(shape_, order);
    // The operands are read first: one of them may be an earlier form of the output.
    sources_.push_back({});
    strides_.push_back(layout);
    ValueId running = kNoValue;
    for (const Link& link : links) {
      const std::size_t first = add_source(binder, link.first, running, order);
      instructions_.push_back(
          {link.operation, first, add_source(binder, link.second, running, order)});
      running = link.output;
    }
    sources_[0].address = binder.write(running, layout);

    Shape merged = permuted(shape_, order);
    for (Strides& strides : strides_) {
      strides = permuted(strides, order);
    }
    merge_axes(merged, strides_);
    const std::size_t rank = merged.rank();
    columns_ = merged.back();
    rows_ = rank > 1 ? merged[rank - 2] : 1;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      sources_[index].rows.stride = rank > 1 ? strides_[index][rank - 2] : 0;
      sources_[index].rows.repeats = strides_[index].back() == 0;
    }
    outer_ = merged.slice(0, rank > 1 ? rank - 2 : 0);
  }

  void run(const Kernels& kernels, const Frame& frame) const {
    const Index block_columns = std::min(columns_, kBlockSize);
    const Index block_rows = std::min(rows_, kBlockSize / block_columns);
    const Index across = divide_rounding_up(columns_, block_columns);
    const Index down = divide_rounding_up(rows_, block_rows);
    const double cost =
        0.1 * static_cast<double>(block_rows * block_columns * std::ssize(instructions_));
    frame.threads.for_ranges(
        outer_.element_count() * down * across, cost, [&](Index begin, Index end, int) {
          for (Index block = begin; block < end; ++block) {
            const Index column = block % across * block_columns;
            const Index row = block / across % down * block_rows;
            const auto source = [&](std::size_t index) {
              Rows rows = sources_[index].in(frame);
              rows.data += offset_of(block / across / down, outer_, strides_[index]) +
                           row * rows.stride + (rows.repeats ? 0 : column);
              return rows;
            };
            const Rows output = source(0);
            for (const Instruction& instruction : instructions_) {
              kernels.map(instruction.operation,
                          instruction.first == 0 ? output : source(instruction.first),
                          instruction.second == 0 ? output : source(instruction.second),
                          std::min(block_rows, rows_ - row),
                          std::min(block_columns, columns_ - column),
                          const_cast<float*>(output.data), output.stride);
            }
          }
        });
  }

 private:
  struct Instruction {
    Elementwise operation;
    std::size_t first;
    std::size_t second;
  };

  /// The memory order of the first operand that has the output's shape and repeats no element, so
  /// that channels-last tensors stay so. Failing that, row-major.
  Shape choose_order(Binder& binder, std::span<const Link> links) const {
    for (const ValueId value : {links[0].first.value, links[0].second.value}) {
      if (value != kNoValue && binder.shape(value) == shape_) {
        const Strides& strides = binder.strides(value);
        if (std::ranges::equal(shape_, strides, [](Index length, Index stride) {
              return length == 1 || stride != 0;
            })) {
          return axes_by_falling_stride(shape_, strides);
        }
      }
    }
    return axes_by_falling_stride(shape_, row_major_strides(shape_));
  }

  /// Returns the operand's place among the sources.
  std::size_t add_source(Binder& binder, const Link::Operand& operand, ValueId running,
                         const Shape& order) {
    if (operand.value == kNoValue) {
      sources_.push_back({{}, {&operand.number}});
      strides_.push_back(Strides::filled(shape_.rank(), 0));
      return sources_.size() - 1;
    }
    if (operand.value == running) {
      return 0;
    }
    const Shape& shape = binder.shape(operand.value);
    Strides strides = ops::broadcast_strides(shape, binder.strides(operand.value), shape_);
    if (const Index step = innermost_step(strides, order); step == 0 || step == 1) {
      sources_.push_back({binder.read(operand.value)});
    } else {
      const std::size_t missing = shape_.rank() - shape.rank();
      Shape padded = Shape::filled(missing, 1);
      padded.append(shape);
      const Strides copy = strides_in_order(padded, order).slice(missing, shape_.rank());
      sources_.push_back({binder.read(operand.value, copy)});
      strides = ops::broadcast_strides(shape, copy, shape_);
    }
    strides_.push_back(std::move(strides));
    return sources_.size() - 1;
  }

  Index innermost_step(const Strides& strides, const Shape& order) const {
    for (std::size_t place = order.rank(); place-- > 0;) {
      if (shape_[order[place]] > 1) {
        return strides[order[place]];
      }
    }
    return 0;
  }

  Shape shape_;
  /// The output's axes in memory order, merged where possible, are these, the rows and the columns.
  Shape outer_;
  Index rows_ = 1;
  Index columns_ = 1;
  /// The output, then the operands.
  std::vector<BoundRows> sources_;
  std::vector<Strides> strides_;
  std::vector<Instruction> instructions_;
};

}  // namespace

void Chain::bind_links(Binder& binder, std::size_t first) const {
  while (first < links_.size()) {
    std::size_t last = first + 1;
    while (last < links_.size() &&
           binder.shape(links_[last].output) == binder.shape(links_[first].output)) {
      ++last;
    }
    Pass pass(binder, std::span(links_).subspan(first, last - first));
    binder.emit("elementwise", 0,
                [this, pass = std::move(pass)](const Frame& frame) { pass.run(kernels_, frame); });
    first = last;
  }
}

}  // namespace samebit::cpu
