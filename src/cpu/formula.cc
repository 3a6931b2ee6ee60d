#include "cpu/formula.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/memory.h"

namespace samebit::cpu {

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
  std::array<std::optional<Index>, kMostResults> holders;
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
    instructions_.push_back(instruction);
  }
}

void Formula::apply(const Kernels& kernels, FunctionRef<Rows(std::size_t)> tensor, Index rows,
                    Index columns, float* output, Index stride) const {
  // NOLINTNEXTLINE(*-member-init): each is written before it is read.
  alignas(kAlignment) std::array<std::array<float, kBlockSize>, kMostResults - 1> spare;
  const Index block_columns = std::min(columns, kBlockSize);
  const Index block_rows = kBlockSize / block_columns;
  for (Index row = 0; row < rows; row += block_rows) {
    for (Index column = 0; column < columns; column += block_columns) {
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
        kernels.map(instruction.operation, rows_of(instruction.first), rows_of(instruction.second),
                    std::min(block_rows, rows - row), std::min(block_columns, columns - column),
                    const_cast<float*>(target.data), target.stride);
      }
    }
  }
}

}  // namespace samebit::cpu
