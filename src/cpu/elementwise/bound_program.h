// Links bound to places in memory. All of them pass over one block in the L1 cache, and then over
// the next, so that any formula costs little more than a kernel written for it would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "fuse/program.h"

namespace samebit::cpu {

class Formula {
 public:
  /// With an operand and a second result beside it, a block stays in a 32 KB cache.
  static constexpr Index kBlockSize = 2048;

  Formula() = default;

  /// `add_tensor` gives a number to each operand that is neither a number nor a result of these
  /// links. With `starts_in_output`, the result of the link before them lies in the output.
  Formula(std::span<const Link> links, bool starts_in_output,
          FunctionRef<std::size_t(const Link::Operand&)> add_tensor);

  std::size_t size() const { return instructions_.size(); }

  /// `tensor` gives the rows of the operand of that number that match the output's.
  void apply(const Kernels& kernels, FunctionRef<Rows(std::size_t)> tensor, Index rows,
             Index columns, float* output, Index stride) const;

 private:
  struct Source {
    enum class Kind : std::uint8_t { kNumber, kResult, kTensor };

    Kind kind;
    /// The first of the places for results is the output.
    std::size_t place;
    float number;
  };

  struct Instruction {
    Elementwise operation;
    Source first;
    Source second;
    std::size_t place;
    /// If not 0, the instruction is `affine` of `first`, of which so many steps are settled.
    int affine_steps = 0;
    Affine affine;
  };

  /// The instruction as an Affine if it is one step of that, and else unchanged.
  static Instruction as_affine(Instruction instruction);
  /// Makes `next` part of the last instruction, whose result only it reads, if the two fit an
  /// Affine.
  bool merge(const Instruction& next);

  std::vector<Instruction> instructions_;
};

/// Whether any link from `from` on reads the result of link `source`, which may be -1.
bool is_read(std::span<const Link> links, Index source, std::size_t from);

/// Whether a number can be a bound of an Epilogue or an Affine.
bool is_clamp_bound(float number);

/// Rows from a row and a column on.
inline Rows shifted(const Rows& rows, Index row, Index column) {
  return {rows.data + row * rows.stride + (rows.repeats ? 0 : column), rows.stride, rows.repeats};
}

}  // namespace samebit::cpu
