#include "cpu/product/driver.h"

namespace samebit::cpu {
namespace {

/// Threads that share out the rows each read all the weights. Those that share out the columns each
/// read all the left-hand matrix, and write pieces of the same rows, which meet within cache lines
/// and which the next step has to fetch from another core. The smaller traffic decides, unless it
/// would leave them uneven shares.
bool should_share_columns(const Cuts& rows, const Cuts& columns, Index depth, Index team) {
  if (rows.units() < 4 * team) {
    return columns.length > rows.length;
  }
  const bool columns_are_even = columns.units() % team == 0 || columns.units() >= 8 * team;
  return columns_are_even && depth * columns.length > rows.length * (depth + columns.length);
}

}  // namespace

Region RegionGrid::at(Index index) const {
  // Recurrent layers make many tiny products of one region, where the divisions below would show.
  if (count() == 1) {
    return {0, rows.length, 0, columns.length};
  }
  const Index width = groups * columns.count;
  const Index down = goes_down ? index % rows.count : index / width;
  const Index across = goes_down ? index / rows.count : index % width;
  const Index row = rows.start(down);
  const Index column = columns.start(across % columns.count);
  return {.row = row,
          .rows = rows.start(down + 1) - row,
          .column = across / columns.count * columns.length + column,
          .columns = columns.start(across % columns.count + 1) - column};
}

void RegionGrid::share_among(Index team, Index depth) {
  goes_down = should_share_columns(rows, columns, depth, team);
  Cuts& shared = goes_down ? columns : rows;
  shared.count = std::min(round_up(shared.count, team), shared.units());
}

}  // namespace samebit::cpu
