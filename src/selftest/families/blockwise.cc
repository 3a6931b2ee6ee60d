// Products with weights that are quantized in blocks.

#include <algorithm>
#include <array>

#include "base/memory.h"
#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

/// Now and then a second node reads the same weights and scales with other zero points.
void draw_blockwise(Generator& draw, Length rows, Length depth, Length accuracy_level) {
  Sketch& sketch = draw.sketch();
  const auto bits = draw.pick<Length>({2, 4, 4, 8});
  const Length block_size = depth > 4096 ? 16 : draw.pick<Length>({16, 32, 32, 64, 128, 512});
  const Length blocks = divide_rounding_up(depth, block_size);
  const Length columns = draw.length(std::min<Length>(300, rest_of(kWork / 2, rows * depth)));
  const Shape batch = draw.one_in(3) ? Shape{1, rows} : Shape{rows};
  const auto bytes = [&](const Shape& shape) {
    return sketch.constant(draw.bits(ElementType::kUInt8, shape));
  };
  const std::vector shared{draw.operand(joined(batch, {depth})).name,
                           bytes({columns, blocks, block_size * bits / 8}),
                           draw.weights({columns, blocks})};
  for (Length nodes = draw.one_in(6) ? 2 : 1; nodes > 0; --nodes) {
    std::vector inputs = shared;
    inputs.resize(6);
    if (const Length zero_points = draw.between(0, 7); zero_points == 0) {
      inputs[3] = draw.weights({columns, blocks});
    } else if (zero_points < 4) {
      inputs[3] = bytes({columns, divide_rounding_up<Length>(blocks * bits, 8)});
    }
    if (draw.one_in(3)) {
      inputs[5] = draw.one_in(8) ? draw.operand({columns}).name : draw.weights({columns});
    }
    draw.finish({sketch.node("com.microsoft.MatMulNBits", inputs,
                             {{"K", depth},
                              {"N", columns},
                              {"bits", bits},
                              {"block_size", block_size},
                              {"accuracy_level", accuracy_level}}),
                 joined(batch, {columns})});
  }
}

void draw_few_rows(Generator& draw) {
  const Length rows = draw.between(1, 3);
  draw_blockwise(draw, rows, 16 * draw.between(1, 40) - draw.pick<Length>({0, 0, 0, 0, 8, 1}), 0);
}

void draw_many_rows(Generator& draw) {
  const Length rows = 3 + draw.length(draw.one_in(4) ? 260 : 16);
  draw_blockwise(draw, rows, draw.length(std::min<Length>(600, 6000 / rows)), 0);
}

/// Some have more blocks than one block of rule 2 has terms.
void draw_quantized_rows(Generator& draw) {
  const bool is_deep = draw.one_in(8);
  const Length rows = draw.length(!is_deep && draw.one_in(6) ? 260 : 9);
  const Length depth =
      is_deep ? draw.between(4097, 4200) : draw.length(std::min<Length>(600, rest_of(6000, rows)));
  draw_blockwise(draw, rows, depth, 4);
}

constexpr std::array kBlockwiseFamilies = {
    ModelFamily{"blockwise gemv", "blockwise gemv", draw_few_rows,
                "e6fc14575ad45e066ec4880538f25133"},
    ModelFamily{"blockwise gemm", "blockwise gemm", draw_many_rows,
                "8c2d5fb93d5b7bffdb3a477cb2d91c54"},
    ModelFamily{"blockwise integer product", "blockwise integer product", draw_quantized_rows,
                "2d82eb0fc62770acf1739540c3da4c92"},
};

}  // namespace

std::span<const ModelFamily> blockwise_families() {
  return kBlockwiseFamilies;
}

}  // namespace samebit::diagnose
