// An elementwise program bound to places in memory. All its instructions pass over one block in the
// L1 cache, then over the next, so it costs little more than a kernel written for it would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "cpu/kernels.h"
#include "fuse/program.h"

namespace samebit::cpu {

class BoundProgram {
 public:
  /// With an operand and a second result beside it, a block stays in a 32 KB cache.
  static constexpr Index kBlockSize = 2048;

  BoundProgram() = default;

  /// `add_tensor` numbers each operand that has to be read from memory. With `starts_in_output`,
  /// the result of the instruction before this program already lies in the output.
  BoundProgram(std::span<const Instruction> program, bool starts_in_output,
               FunctionRef<std::size_t(const Instruction::Operand&)> add_tensor);

  std::size_t size() const { return calls_.size(); }

  /// `tensor(n)` gives the rows, matching the output's, of the operand that `add_tensor` called n.
  void apply(const Kernels& kernels, FunctionRef<Rows(std::size_t)> tensor, Index rows,
             Index columns, float* output, Index stride) const;

 private:
  struct Source {
    enum class Kind : std::uint8_t { kNumber, kResult, kTensor };

    Kind kind;
    /// A tensor's number, or the block that holds a result. Block 0 is the output.
    std::size_t place;
    float number;
  };

  /// One call of a kernel. Up to four instructions that scale, shift and clamp share one, as do
  /// those of a gate.
  struct Call {
    Primitive operation;
    Source first;
    Source second;
    std::size_t place;
    /// If not 0, the call applies `affine` to `first`. This counts the Affine's operations up to
    /// the last one in use, so only later ones can still be merged in.
    int affine_steps = 0;
    Affine affine;
    /// If given, the call applies it to `first`.
    std::optional<Gate> gate;
  };

  /// Rewrites a Mul, Add, Max or Min with a number as an Affine. Returns other calls unchanged.
  static Call as_affine(Call call);
  /// Merges `next` into the last call, whose result only `next` reads, if both fit one Affine or
  /// Gate.
  bool merge(const Call& next);
  /// Whether this call multiplies by a tensor, and the next replaces the result by its sum with
  /// another.
  bool scales_and_shifts(std::size_t index) const;

  std::vector<Call> calls_;
};

inline Rows shifted(const Rows& rows, Index row, Index column) {
  return {rows.data + row * rows.stride + (rows.repeats ? 0 : column), rows.stride, rows.repeats};
}

}  // namespace samebit::cpu
