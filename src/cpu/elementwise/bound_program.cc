#include "cpu/elementwise/bound_program.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "base/memory.h"

namespace samebit::cpu {
namespace {

constexpr std::array kAffineOperations = {Elementwise::kMul, Elementwise::kAdd, Elementwise::kMax,
                                          Elementwise::kMin};
constexpr std::array kAffineNumbers = {&Affine::scale, &Affine::shift, &Affine::low, &Affine::high};

}  // namespace

bool is_clamp_bound(float number) {
  return !std::isnan(number) && (number != 0 || !std::signbit(number));
}

bool is_read(std::span<const Link> links, Index source, std::size_t from) {
  for (std::size_t index = from; index < links.size(); ++index) {
    const Index distance = static_cast<Index>(index) - source;
    if (links[index].first.links_back == distance || links[index].second.links_back == distance) {
      return true;
    }
  }
  return false;
}

Formula::Formula(std::span<const Link> links, bool starts_in_output,
                 FunctionRef<std::size_t(const Link::Operand&)> add_tensor) {
  // For each place, the link whose result is in it.
  std::array<std::optional<Index>, kMostOpenResults> holders;
  if (starts_in_output) {
    holders[0] = -1;
  }
  const auto place_of = [&](std::optional<Index> link) {
    return static_cast<std::size_t>(std::ranges::find(holders, link) - holders.begin());
  };
  instructions_.reserve(links.size());
  for (Index index = 0; index < std::ssize(links); ++index) {
    const auto source_of = [&](const Link::Operand& operand) -> Source {
      if (operand.is_number()) {
        return {Source::Kind::kNumber, 0, operand.number};
      }
      const std::size_t place = place_of(index - operand.links_back);
      return place < holders.size() ? Source{Source::Kind::kResult, place, 0}
                                    : Source{Source::Kind::kTensor, add_tensor(operand), 0};
    };
    const Link& link = links[index];
    Instruction instruction{link.operation, source_of(link.first), source_of(link.second), 0};
    for (std::optional<Index>& holder : holders) {
      if (holder && !is_read(links, *holder, index + 1)) {
        holder.reset();
      }
    }
    instruction.place = place_of(std::nullopt);
    holders.at(instruction.place) = index;
    instruction = as_affine(instruction);
    const bool continues = index > 0 &&
                           (link.first.links_back == 1 || link.second.links_back == 1) &&
                           !is_read(links, index - 1, index + 1);
    if (!continues || !merge(instruction)) {
      instructions_.push_back(instruction);
    }
  }
}

Formula::Instruction Formula::as_affine(Instruction instruction) {
  const auto step =
      std::ranges::find(kAffineOperations, instruction.operation) - kAffineOperations.begin();
  if (step == std::ssize(kAffineOperations)) {
    return instruction;
  }
  if (instruction.first.kind == Source::Kind::kNumber) {
    std::swap(instruction.first, instruction.second);  // All four are commutative.
  }
  const bool is_bound = step >= 2;
  if (instruction.second.kind == Source::Kind::kNumber &&
      (!is_bound || is_clamp_bound(instruction.second.number))) {
    instruction.affine.*kAffineNumbers[step] = instruction.second.number;
    instruction.affine_steps = static_cast<int>(step) + 1;
  }
  return instruction;
}

bool Formula::merge(const Instruction& next) {
  Instruction& last = instructions_.back();
  if (last.affine_steps == 0 || next.affine_steps <= last.affine_steps) {
    return false;
  }
  last.affine.*kAffineNumbers[next.affine_steps - 1] = next.second.number;
  last.affine_steps = next.affine_steps;
  last.place = next.place;
  return true;
}

void Formula::apply(const Kernels& kernels, FunctionRef<Rows(std::size_t)> tensor, Index rows,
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
      for (const Instruction& instruction : instructions_) {
        const Rows target = result(instruction.place);
        auto* const results = const_cast<float*>(target.data);
        if (instruction.affine_steps > 0) {
          kernels.map_affine(instruction.affine, rows_of(instruction.first), height, width, results,
                             target.stride);
        } else {
          kernels.map(instruction.operation, rows_of(instruction.first),
                      rows_of(instruction.second), height, width, results, target.stride);
        }
      }
    }
  }
}

}  // namespace samebit::cpu
