#include "lower/lower.h"
#include "ops/standard_operators.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(LeftOutOperators, AreListedAsUnsupportedAndRefusedWithARemedy) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"ImageDecoder", "Decode the image first"},
      {"com.microsoft.GatherPacked", "GatherBlockQuantized"},
      {"com.microsoft.MatMulFpQ4", "MatMulNBits"},
      {"com.microsoft.SparseToDenseMatMul", "a dense matrix"},
      {"ai.onnx.preview.training.Adagrad", "Export the trained model"},
      {"ai.onnx.preview.training.Adam", "Export the trained model"},
      {"ai.onnx.preview.training.Gradient", "Export the trained model"},
      {"ai.onnx.preview.training.Momentum", "Export the trained model"},
  };
  for (const auto& [name, remedy] : rows) {
    Sketch sketch;
    sketch.output(sketch.node(name, {}));
    EXPECT_EQ(unknown_operators(sketch.model().graph, ops::standard_operators()),
              std::vector{name});
    try {
      session_for(sketch);
      ADD_FAILURE() << name << " loads";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kUnsupported);
      EXPECT_TRUE(contains(error.what(), "'" + name + "' is left out on purpose"));
      EXPECT_TRUE(contains(error.what(), remedy));
    }
  }
}

}  // namespace
}  // namespace samebit::testing
