// Binds the instructions of a chain that no heavy kernel took: one pass over memory for each shape.

#include <algorithm>
#include <span>
#include <utility>

#include "base/memory.h"
#include "cpu/elementwise/chain.h"
#include "ops/core/broadcast.h"

namespace samebit::cpu {
namespace {

/// One pass over memory, for instructions with one output shape. Only the last result is stored.
class Pass {
 public:
  Pass(Binder& binder, std::span<const Instruction> program)
      : shape_(binder.shape(program.back().output)) {
    const Shape order = choose_order(binder, program);
    const Strides layout = strides_in_order(shape_, order);
    // Reads are bound before the write: an operand may be what an earlier pass wrote to this value.
    sources_.push_back({});
    strides_.push_back(layout);
    bound_ = BoundProgram(program, false, [&](const Instruction::Operand& operand) {
      return add_source(binder, operand, order);
    });
    sources_[0].address = binder.write(program.back().output, layout);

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
    const Index block_columns = std::min(columns_, BoundProgram::kBlockSize);
    const Index block_rows = std::min(rows_, BoundProgram::kBlockSize / block_columns);
    const Index across = divide_rounding_up(columns_, block_columns);
    const Index down = divide_rounding_up(rows_, block_rows);
    const double cost =
        0.1 * static_cast<double>(block_rows * block_columns) * static_cast<double>(bound_.size());
    frame.threads.for_ranges(
        outer_.element_count() * down * across, cost, [&](Index begin, Index end, int) {
          for (Index block = begin; block < end; ++block) {
            const Index column = block % across * block_columns;
            const Index row = block / across % down * block_rows;
            const Index matrix = block / across / down;
            const auto source = [&](std::size_t index) {
              Rows rows = shifted(sources_[index].in(frame), row, column);
              rows.data += matrix == 0 ? 0 : offset_of(matrix, outer_, strides_[index]);
              return rows;
            };
            const Rows output = source(0);
            bound_.apply(kernels, source, std::min(block_rows, rows_ - row),
                         std::min(block_columns, columns_ - column),
                         const_cast<float*>(output.data), output.stride);
          }
        });
  }

 private:
  /// The memory order of the first operand that has the output's shape and repeats no element, so
  /// that channels-last tensors stay so. Failing that, row-major.
  Shape choose_order(Binder& binder, std::span<const Instruction> program) const {
    for (const Instruction::Operand* operand : {&program[0].first, &program[0].second}) {
      const ValueId value = operand->is_by_channel ? kNoValue : operand->value;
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

  /// Returns the operand's index in sources_. It is copied if its innermost stride is not 0 or 1.
  std::size_t add_source(Binder& binder, const Instruction::Operand& operand, const Shape& order) {
    Strides strides = strides_under(binder, operand, shape_);
    if (const Index step = innermost_step(strides, order); step == 0 || step == 1) {
      sources_.push_back(read_operand(binder, operand));
    } else {
      const Shape shape = binder.shape(operand.value);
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
  /// The output's axes, in memory order and merged where possible, are outer_, rows_ and columns_.
  Shape outer_;
  Index rows_ = 1;
  Index columns_ = 1;
  /// The output, then the operands.
  std::vector<BoundRows> sources_;
  std::vector<Strides> strides_;
  BoundProgram bound_;
};

}  // namespace

void Chain::bind_rest(Binder& binder, std::size_t first) const {
  while (first < program_.size()) {
    const std::size_t last =
        end_of_pass(binder, program_, first, binder.shape(program_[first].output), false);
    Pass pass(binder, std::span(program_).subspan(first, last - first));
    binder.emit("elementwise", 0,
                [this, pass = std::move(pass)](const Frame& frame) { pass.run(kernels_, frame); });
    first = last;
  }
}

}  // namespace samebit::cpu
