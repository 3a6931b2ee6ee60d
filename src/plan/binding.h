// A stage bound to the shapes of its inputs: a flat list of kernels, and where their buffers lie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/evaluate.h"
#include "plan/plan.h"

namespace samebit {

struct Binding {
  struct Buffer {
    enum class Home : std::uint8_t { kArena, kInput, kOutput, kConstant, kDeviceArena, kResident };

    Home home;
    /// An offset into an arena, or an index into the stage's inputs, its outputs, `constants` or
    /// `residents`.
    std::size_t place;
  };

  struct Launch {
    Kernel kernel;
    /// For profiles. A copy between layouts has the nodes of the step that asked for it.
    std::span<const NodeId> nodes;
    const char* name;
    double flops;
    /// A transfer counts as the host's, which waits for it.
    Processor side = Processor::kHost;
  };

  /// When the launches, counted from 0, start to write one of the stage's outputs.
  struct OutputUse {
    std::size_t first_write = 0;
    /// The stage's input that this first write can update in place, if any.
    std::optional<std::size_t> updated_input;
  };

  /// Whether the results stay right if the memory of an output overlaps that of an input.
  bool may_overlap(std::size_t output, std::size_t input, bool is_same_start) const;

  /// Whether the binding holds for these inputs of its stage.
  bool fits(const Stage& stage, Operands inputs) const;

  /// For each input its shape and, if it is a shape argument, its elements.
  std::vector<Tensor> signature;
  std::vector<Buffer> buffers;
  std::vector<Tensor> constants;
  /// Constants on the device.
  std::vector<std::shared_ptr<std::byte>> residents;
  std::vector<Shape> output_shapes;
  std::vector<Launch> launches;
  std::vector<OutputUse> output_uses;
  /// For each input, the last launch that reads it.
  std::vector<std::size_t> last_reads;
  std::size_t arena_size = 0;
  /// 0 unless some kernel runs on the device.
  std::size_t device_arena_size = 0;
  /// The largest value that the stage computes, to name if memory runs out.
  ValueId largest_value = kNoValue;
  Shape largest_shape;
};

/// Tables with an entry for each of one plan's values. Whoever keeps them for the next call of
/// bind_stage() makes its time depend on the stage alone. After a call that throws, they are
/// spoilt.
struct BindingTables {
  std::vector<OutlineId> outlines;
  std::vector<std::int32_t> placements;
};

/// Runs the stage's shape rules and shape arithmetic, and throws what they throw. The binding
/// refers to the plan, which must outlive it.
Binding bind_stage(const Plan& plan, const Stage& stage, Operands inputs, BindingTables& tables,
                   ThreadTeam& threads);

}  // namespace samebit
