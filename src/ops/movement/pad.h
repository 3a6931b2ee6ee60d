// Pad: borders added to a tensor, or cut off it where the amounts are negative. Cutting comes
// first, so a border repeats only elements that are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

class Pad : public Operator {
 public:
  enum Input : std::uint8_t { kData, kPads, kConstantValue, kAxes };

  /// A box of the output, and where its elements come from.
  struct Copy {
    enum class Origin : std::uint8_t { kInput, kConstant, kOutput };

    Origin origin;
    Shape shape;
    View source;
    View target;
  };

  static void upgrade(Upgrade& upgrade);

  explicit Pad(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// The copies that, made in order, fill an output that is not empty. `axes` may be null.
  std::vector<Copy> copies(const Shape& input, const Tensor& pads, const Tensor* axes,
                           const Strides& input_strides, const Strides& output_strides) const;

  /// Carries out the copies. `constant` is null for zeros.
  static void write(const std::vector<Copy>& copies, ElementType type, const void* input,
                    const void* constant, void* output, ThreadTeam& threads);

 private:
  enum class Mode : std::uint8_t { kConstant, kReflect, kEdge, kWrap };

  void add_border(const Copy& kept, std::size_t axis, std::int64_t count,
                  std::vector<Copy>& copies) const;

  Mode mode_;
};

}  // namespace samebit::ops
