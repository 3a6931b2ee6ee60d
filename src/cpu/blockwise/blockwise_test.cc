// The kernels of MatMulNBits that only many rows, deep sums or bfloat16 scales reach.

#include <bit>
#include <random>

#include "base/format.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(BlockwiseProduct, HasTheDefinitionsBitsForAnyRowsAndScales) {
  for (unsigned seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(message("seed {}", seed));
    std::mt19937 random(seed);
    const auto pick = [&](std::vector<std::int64_t> choices) {
      return choices[random() % choices.size()];
    };
    const auto numbers = [&](const Shape& shape, std::uint32_t kept_bits) {
      Tensor tensor(ElementType::kFloat32, shape);
      for (float& element : tensor.elements<float>()) {
        const float number = static_cast<float>(random() % 2001) / 1000 - 1;
        element = std::bit_cast<float>(std::bit_cast<std::uint32_t>(number) & kept_bits);
      }
      return tensor;
    };
    const auto bytes = [&](const Shape& shape) {
      Tensor tensor(ElementType::kUInt8, shape);
      for (std::uint8_t& element : tensor.elements<std::uint8_t>()) {
        element = static_cast<std::uint8_t>(random());
      }
      return tensor;
    };
    // One sum in six has more blocks than one of rule 2's chains.
    const bool is_deep = seed % 6 == 0;
    const std::int64_t bits = pick({4, 4, 4, 2, 8});
    const std::int64_t block = is_deep ? 16 : pick({16, 32, 32, 128});
    const std::int64_t depth = is_deep ? 4130 : pick({32, 96, 130, 256});
    const std::int64_t rows = is_deep ? 13 : pick({1, 5, 12, 17, 30, 197});
    const std::int64_t columns = is_deep ? 19 : pick({7, 33, 64, 100});
    const std::int64_t blocks = (depth + block - 1) / block;

    Tensor a = numbers({rows, depth}, ~0U);
    for (const float special : {kNan, kInfinity, -0.0F}) {
      a.elements<float>()[random() % (a.size() / 4)] = seed % 4 == 1 ? special : 1;
    }
    Sketch sketch;
    const std::string scales =
        sketch.constant(numbers({columns, blocks}, seed % 5 < 3 ? 0xFFFF0000 : ~0U));
    const std::string weights = sketch.constant(bytes({columns, blocks, block * bits / 8}));
    const std::string product = sketch.node(
        "com.microsoft.MatMulNBits",
        {sketch.input(a), weights, scales,
         random() % 2 == 0 ? "" : sketch.constant(bytes({columns, (blocks * bits + 7) / 8})), "",
         random() % 2 == 0 ? "" : sketch.constant(numbers({columns}, ~0U))},
        {{"K", depth},
         {"N", columns},
         {"bits", bits},
         {"block_size", block},
         {"accuracy_level", pick({4, 4, 4, 0})}});
    sketch.output(sketch.node("Add", {product, sketch.input(numbers({rows, columns}, ~0U))}));
    run_everywhere(sketch, {1, 2});

    // Asking for the originals makes the session restore them from its panels.
    const auto originals = [&](const char* backend) {
      return fingerprint(
          session_for(sketch, {.backend = backend}).run(sketch.inputs(), {scales, weights}));
    };
    EXPECT_EQ(originals("cpu"), originals("reference"));
  }
}

}  // namespace
}  // namespace samebit::testing
