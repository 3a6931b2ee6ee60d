// The lists of generated model families, one for each file in this folder, and what they share.
// All of it is frozen: see generated_models.h.
#pragma once

#include <cstdint>
#include <span>

#include "selftest/generated_models.h"

namespace samebit::diagnose {

std::span<const ModelFamily> product_families();
std::span<const ModelFamily> unpacked_families();
std::span<const ModelFamily> plane_families();
std::span<const ModelFamily> integer_families();
std::span<const ModelFamily> blockwise_families();
std::span<const ModelFamily> image_families();
std::span<const ModelFamily> sequence_families();
std::span<const ModelFamily> reduction_families();
std::span<const ModelFamily> typed_reduction_families();
std::span<const ModelFamily> normalization_families();
std::span<const ModelFamily> attention_families();
std::span<const ModelFamily> elementwise_families();
std::span<const ModelFamily> definition_families();
std::span<const ModelFamily> shortcut_families();
std::span<const ModelFamily> forest_families();
std::span<const ModelFamily> function_families();
std::span<const ModelFamily> quantized_families();
std::span<const ModelFamily> variant_families();
std::span<const ModelFamily> extreme_families();

using Length = std::int64_t;

/// Multiplications in a model: enough to be shared among three threads, few enough for an emulator.
inline constexpr Length kWork = 600'000;

Length rest_of(Length budget, Length used);
Shape joined(Shape front, const Shape& back);

struct DrawnWindow {
  Shape input;
  Shape output;
  Shape kernel;
  Attributes attributes;
};

/// Spatial axes whose outputs times taps come to about `budget` at most.
DrawnWindow draw_window(Generator& draw, Length widest_kernel, Length budget);

/// An activation function, as one node or as several that read a value more than once.
Drawn draw_activation(Generator& draw, const Drawn& x);

/// An operand with an axis, whose size allows rows longer than a block of rule 3.
Drawn draw_rows(Generator& draw);
Length draw_axis(Generator& draw, const Shape& shape);

}  // namespace samebit::diagnose
