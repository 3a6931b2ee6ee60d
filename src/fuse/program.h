// Elementwise programs: float32 nodes taken apart into primitives, so that a back end can run
// several nodes in one pass over memory. Operators supply the formulas (ops/core/expression.h).
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "fuse/claimer.h"
#include "numerics/primitive.h"

namespace samebit {

/// One primitive, applied to each element. A node is one or more of these.
struct Instruction {
  struct Operand {
    /// kNoValue stands for `number` or, in an operand that is by channel, for `numbers`.
    ValueId value = kNoValue;
    float number = 0;
    /// The operand is a vector that lies along axis 1 of the output.
    bool is_by_channel = false;
    std::shared_ptr<const std::vector<float>> numbers;
    /// If not 0, the operand is the result of the instruction so many places earlier. In a tail,
    /// the result of the heavy kernel counts as that of instruction -1.
    int distance = 0;

    bool is_number() const { return value == kNoValue && !is_by_channel; }
  };

  Primitive operation;
  Operand first;
  Operand second;
  /// The node's output, which all of its instructions write in turn.
  ValueId output;
};

using Program = std::vector<Instruction>;

/// No more results than this wait for their readers at once.
inline constexpr int kMostOpenResults = 6;

/// What a back end can run as one program.
struct ProgramLimits {
  /// No further node joins a program of this many instructions.
  std::size_t length;
  bool (*has_kernel)(Primitive) = [](Primitive) { return true; };
};

/// Empty unless the node is free, has a float32 output, and its operator has a formula for it.
Program program_of(const Claimer& claimer, NodeId id);

// These two add to `nodes` the elementwise nodes that follow its last one, as far as the limits
// allow and only one result is read from outside.

/// For an elementwise node: its program and theirs. Empty if it has none within the limits.
Program follow_chain(const Claimer& claimer, std::vector<NodeId>& nodes,
                     const ProgramLimits& limits);
/// For a heavy node: its operator's tail, and their programs.
Program follow_tail(const Claimer& claimer, std::vector<NodeId>& nodes,
                    const ProgramLimits& limits);

/// Whether any instruction from `from` on reads the result of instruction `source`.
bool is_read(std::span<const Instruction> program, Index source, std::size_t from);

/// Where the pass over memory ends that starts at instruction `first`. A pass has one shape, and
/// stores only its last result. `has_head` says that a heavy kernel gives the result before `first`
/// within the same pass.
std::size_t end_of_pass(Binder& binder, const Program& program, std::size_t first,
                        const Shape& shape, bool has_head);

/// Strides that show an operand, as it lies now, under the shape of an instruction's output.
Strides strides_under(Binder& binder, const Instruction::Operand& operand, const Shape& shape);

}  // namespace samebit
