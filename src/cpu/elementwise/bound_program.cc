#include "cpu/elementwise/bound_program.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/memory.h"
#include "cpu/elementwise/gate_pattern.h"

namespace samebit::cpu {
namespace {

constexpr std::array kAffineOperations = {Primitive::kMul, Primitive::kAdd, Primitive::kMax,
                                          Primitive::kMin};
constexpr std::array kAffineNumbers = {&Affine::scale, &Affine::shift, &Affine::low, &Affine::high};

/// A shorter row would not repay a call of its own.
constexpr Index kShortestAffineRow = 256;

/// Takes one pass, if each row has one scale and one shift, as the channels of a BatchNormalization
/// do. Otherwise it does nothing, and returns false.
bool map_affine_by_row(const Kernels& kernels, const Rows& input, const Rows& scales,
                       const Rows& shifts, Index rows, Index columns, const Rows& target) {
  if (!scales.repeats || !shifts.repeats) {
    return false;
  }
  for (Index row = 0; row < rows; ++row) {
    const Affine affine{.scale = scales.data[row * scales.stride],
                        .shift = shifts.data[row * shifts.stride]};
    kernels.map_affine(affine, shifted(input, row, 0), 1, columns,
                       const_cast<float*>(shifted(target, row, 0).data), target.stride);
  }
  return true;
}

}  // namespace

BoundProgram::BoundProgram(std::span<const Instruction> program, bool starts_in_output,
                           FunctionRef<std::size_t(const Instruction::Operand&)> add_tensor) {
  // For each block, the instruction whose result it holds.
  std::array<std::optional<Index>, kMostOpenResults> holders;
  if (starts_in_output) {
    holders[0] = -1;
  }
  const auto place_of = [&](std::optional<Index> instruction) {
    return static_cast<std::size_t>(std::ranges::find(holders, instruction) - holders.begin());
  };
  calls_.reserve(program.size());
  for (Index index = 0; index < std::ssize(program); ++index) {
    const auto source_of = [&](const Instruction::Operand& operand) -> Source {
      if (has_one_number(operand)) {
        return {Source::Kind::kNumber, 0, operand.number};
      }
      const std::size_t place = place_of(index - operand.distance);
      return place < holders.size() ? Source{Source::Kind::kResult, place, 0}
                                    : Source{Source::Kind::kTensor, add_tensor(operand), 0};
    };
    const Instruction& instruction = program[index];
    const Index start = index;
    const std::optional<FoundGate> found = find_gate(program, index);
    Call call = found ? Call{.first = source_of(*found->x), .gate = found->gate}
                      : as_affine({instruction.operation, source_of(instruction.first),
                                   source_of(instruction.second), 0});
    index = found ? static_cast<Index>(found->last) : index;
    for (std::optional<Index>& holder : holders) {
      if (holder && !is_read(program, *holder, index + 1)) {
        holder.reset();
      }
    }
    call.place = place_of(std::nullopt);
    holders.at(call.place) = index;
    // Only this call reads the result of the one before it.
    const bool continues = start > 0 &&
                           (instruction.first.distance == 1 || instruction.second.distance == 1) &&
                           !is_read(program, start - 1, index + 1);
    if (!continues || !merge(call)) {
      calls_.push_back(call);
    }
  }
}

BoundProgram::Call BoundProgram::as_affine(Call call) {
  const auto step =
      std::ranges::find(kAffineOperations, call.operation) - kAffineOperations.begin();
  if (step == std::ssize(kAffineOperations)) {
    return call;
  }
  if (call.first.kind == Source::Kind::kNumber) {
    std::swap(call.first, call.second);  // All four are commutative.
  }
  const bool is_bound = step >= 2;
  if (call.second.kind == Source::Kind::kNumber &&
      (!is_bound || is_clamp_bound(call.second.number))) {
    call.affine.*kAffineNumbers[step] = call.second.number;
    call.affine_steps = static_cast<int>(step) + 1;
  }
  return call;
}

bool BoundProgram::merge(const Call& next) {
  Call& last = calls_.back();
  const auto is_clamp_gate = [](const Call& call) {
    return call.gate && call.gate->function == Gate::Function::kClamp;
  };
  // An Affine's first two steps are its scale and its shift.
  if (is_clamp_gate(next) && !last.gate && (last.affine_steps == 1 || last.affine_steps == 2)) {
    last.gate = next.gate;
    last.gate->before = std::exchange(last.affine, {});
    last.affine_steps = 0;
    last.place = next.place;
    return true;
  }
  const bool has_room =
      last.gate ? is_clamp_gate(last) && next.affine_steps <= 2 : last.affine_steps > 0;
  if (!has_room || next.affine_steps <= last.affine_steps) {
    return false;
  }
  // Written as one expression, this makes GCC 12 assign to a copy.
  Affine& affine = last.gate ? last.gate->after : last.affine;
  affine.*kAffineNumbers[next.affine_steps - 1] = next.second.number;
  last.affine_steps = next.affine_steps;
  last.place = next.place;
  return true;
}

bool BoundProgram::scales_and_shifts(std::size_t index) const {
  const auto is_by_tensor = [](const Call& call, Primitive operation) {
    return !call.gate && call.operation == operation && call.second.kind == Source::Kind::kTensor;
  };
  const Call& product = calls_[index];
  if (index + 1 == calls_.size() || !is_by_tensor(product, Primitive::kMul)) {
    return false;
  }
  const Call& sum = calls_[index + 1];
  return is_by_tensor(sum, Primitive::kAdd) && sum.first.kind == Source::Kind::kResult &&
         sum.first.place == product.place && sum.place == product.place;
}

void BoundProgram::apply(const Kernels& kernels, FunctionRef<Rows(std::size_t)> tensor, Index rows,
                         Index columns, float* output, Index stride) const {
  // NOLINTNEXTLINE(*-member-init): each is written before it is read.
  alignas(kAlignment) std::array<std::array<float, kBlockSize>, kMostOpenResults - 1> spare;
  const Index block_columns = std::min(columns, kBlockSize);
  const Index block_rows = kBlockSize / block_columns;
  for (Index row = 0; row < rows; row += block_rows) {
    for (Index column = 0; column < columns; column += block_columns) {
      const Index height = std::min(block_rows, rows - row);
      const Index width = std::min(block_columns, columns - column);
      const auto result = [&](std::size_t place) {
        return place == 0 ? Rows{output + row * stride + column, stride}
                          : Rows{spare[place - 1].data(), block_columns};
      };
      const auto rows_of = [&](const Source& source) {
        if (source.kind == Source::Kind::kNumber) {
          return Rows{&source.number, 0, true};
        }
        return source.kind == Source::Kind::kResult ? result(source.place)
                                                    : shifted(tensor(source.place), row, column);
      };
      for (std::size_t index = 0; index < calls_.size(); ++index) {
        const Call& call = calls_[index];
        const Rows target = result(call.place);
        auto* const results = const_cast<float*>(target.data);
        if (width >= kShortestAffineRow && scales_and_shifts(index) &&
            map_affine_by_row(kernels, rows_of(call.first), rows_of(call.second),
                              rows_of(calls_[index + 1].second), height, width, target)) {
          ++index;
        } else if (call.gate) {
          kernels.map_gate(*call.gate, rows_of(call.first), height, width, results, target.stride);
        } else if (call.affine_steps > 0) {
          kernels.map_affine(call.affine, rows_of(call.first), height, width, results,
                             target.stride);
        } else {
          kernels.map(call.operation, rows_of(call.first), rows_of(call.second), height, width,
                      results, target.stride);
        }
      }
    }
  }
}

}  // namespace samebit::cpu
