#include "formats/model/onnx.h"

#include <gtest/gtest.h>

#include "base/memory.h"
#include "testing/file_bytes.h"

namespace samebit::formats {
namespace {

using namespace std::string_literals;
using testing::bytes_field;
using testing::error_of;
using testing::for_each_damaged;
using testing::number_field;

Model parse(const std::string& bytes) {
  return parse_model(std::as_bytes(std::span(bytes)));
}

std::string model_of(const std::string& graph) {
  return number_field(1, 8) + bytes_field(7, graph) +
         bytes_field(8, bytes_field(1, "ai.onnx") + number_field(2, 17));
}

std::string tensor_of(ElementType type, int length, const std::string& data) {
  return number_field(1, length) + number_field(2, static_cast<int>(type)) + bytes_field(8, "w") +
         data;
}

Tensor initializer(const std::string& tensor, int field = 5) {
  return aligned(parse(model_of(bytes_field(field, tensor))).graph.values.at(0).constant.value());
}

std::string bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

std::string sparse_of(const std::string& indices) {
  return bytes_field(1, tensor_of(ElementType::kUInt8, 2, bytes_field(9, "\7\5"))) +
         bytes_field(2, indices) + number_field(3, 2) + number_field(3, 3);
}

/// y = If(c), whose branch adds the outer x and w, beside a sparse tensor that nothing reads.
std::string small_model() {
  const std::string shape = bytes_field(1, bytes_field(2, "n")) +
                            bytes_field(1, number_field(1, 2)) +
                            bytes_field(1, number_field(1, -1));
  const std::string type = bytes_field(1, number_field(1, 1) + bytes_field(2, shape));
  const std::string add =
      bytes_field(1, "x") + bytes_field(1, "v") + bytes_field(2, "sum") + bytes_field(4, "Add");
  const std::string branch = bytes_field(1, add) + bytes_field(12, bytes_field(1, "sum"));
  const std::string node =
      bytes_field(1, "c") + bytes_field(2, "y") + bytes_field(4, "If") +
      bytes_field(5, bytes_field(1, "then_branch") + bytes_field(6, branch) + number_field(20, 5)) +
      bytes_field(5, bytes_field(1, "list") + bytes_field(8, "\1\2") + number_field(8, -3));
  const std::string indices = tensor_of(ElementType::kInt64, 2, bytes_field(7, "\1\4"));
  return model_of(bytes_field(1, node) +
                  bytes_field(5, tensor_of(ElementType::kFloat32, 1, bytes_field(9, "abcd")) +
                                     bytes_field(8, "v")) +
                  bytes_field(15, sparse_of(indices)) +
                  bytes_field(11, bytes_field(1, "x") + bytes_field(2, type)) +
                  bytes_field(11, bytes_field(1, "c")) + bytes_field(12, bytes_field(1, "y")));
}

TEST(Onnx, ReadsNodesAttributesTypesAndSubgraphs) {
  const Graph graph = parse(small_model()).graph;
  ASSERT_EQ(graph.nodes.size(), 1);
  const Node& node = graph.nodes[0];
  EXPECT_EQ(node.opset, 17);
  EXPECT_EQ(node.attributes.find<Ints>("list"), (Ints{1, 2, -3}));
  EXPECT_EQ(node.captures.size(), 2);
  EXPECT_EQ(node.attributes.find<Subgraph>("then_branch").value()->nodes.at(0).op_type, "Add");
  EXPECT_EQ(to_string(graph.values[graph.inputs[0]]), "float32[n, 2, ?]");
}

TEST(Onnx, DecodesEveryEncodingOfElements) {
  using enum ElementType;
  const struct {
    ElementType type;
    int length;
    std::string data;
    std::string expected;
  } cases[] = {
      {kFloat32, 1, bytes_field(4, "abcd"), "abcd"},
      {kFloat32, 2, "\x25wxyz\x25stuv", "wxyzstuv"},
      {kFloat64, 1, bytes_field(10, "abcdefgh"), "abcdefgh"},
      {kComplex64, 1, bytes_field(4, "abcdefgh"), "abcdefgh"},
      {kInt8, 2, number_field(5, -2) + number_field(5, 3), "\xFE\3"},
      {kFloat16, 1, number_field(5, 0x3C01), "\1\x3C"},
      {kUInt32, 1, number_field(11, 0xFFFFFFFE), "\xFE\xFF\xFF\xFF"},
      {kInt64, 1, number_field(7, -1), std::string(8, '\xFF')},
      {kBool, 3, bytes_field(9, "\0\1\x80"s), "\0\1\1"s},
      {kBool, 1, number_field(5, 256), "\1"},
      {kInt4, 3, bytes_field(9, "\xF1\xF8"), "\1\xF\x8"},
      {kUInt4, 2, number_field(5, 0x72), "\2\7"},
      {kUInt2, 5, bytes_field(9, "\xE4\2"), "\0\1\2\3\2"s},
      {kFloat32, 0, "", ""},
  };
  for (const auto& [type, length, data, expected] : cases) {
    const Tensor tensor = initializer(tensor_of(type, length, data));
    EXPECT_EQ(tensor.type(), type);
    EXPECT_EQ(bytes_of(tensor), expected) << name_of(type);
  }
}

TEST(Onnx, MakesSparseTensorsDense) {
  const std::string flat = tensor_of(ElementType::kInt64, 2, bytes_field(7, "\1\5"));
  const std::string pairs =
      tensor_of(ElementType::kInt64, 2, bytes_field(7, "\0\1\1\2"s)) + number_field(1, 2);
  EXPECT_EQ(bytes_of(initializer(sparse_of(flat), 15)), "\0\7\0\0\0\5"s);
  EXPECT_EQ(bytes_of(initializer(sparse_of(pairs), 15)), "\0\7\0\0\0\5"s);
  const std::string outside = tensor_of(ElementType::kInt64, 2, bytes_field(7, "\1\6"));
  EXPECT_TRUE(error_of([&] { initializer(sparse_of(outside), 15); }, "6 lies outside"));
}

TEST(Onnx, ChecksSizesAgainstTheData) {
  using enum ElementType;
  const std::pair<std::string, std::string> cases[] = {
      {tensor_of(kFloat32, 2, bytes_field(9, "abcd")), "float32[2] takes 8 bytes, but there are 4"},
      {tensor_of(kInt4, 2'000'000'000, bytes_field(9, "a")), "takes 1000000000 bytes"},
      {tensor_of(kString, 2'000'000'000, bytes_field(6, "a")), "but there are 1"},
      {tensor_of(kFloat32, -1, ""), "negative dimension"},
      {tensor_of(static_cast<ElementType>(99), 0, ""), "element type 99"},
      {tensor_of(kUndefined, 0, ""), "no element type"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(error_of([&] { initializer(entry.first); }, entry.second));
  }
}

TEST(Onnx, RefusesEndlessNesting) {
  std::string type;
  for (int depth = 0; depth < 1000; ++depth) {
    type = bytes_field(4, bytes_field(1, type));
  }
  const std::string input = bytes_field(1, "x") + bytes_field(2, type);
  EXPECT_TRUE(error_of([&] { parse(model_of(bytes_field(11, input))); }, "limit graph_depth"));
}

TEST(Onnx, CallsEveryTruncationOne) {
  const std::string whole = small_model();
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_TRUE(error_of([&] { parse(whole.substr(0, length)); }, "truncated")) << length;
  }
}

TEST(Onnx, DamagedBytesLoadOrGiveAnError) {
  EXPECT_GT(for_each_damaged(small_model(), [](const std::string& bytes) { parse(bytes); }), 0);
}

}  // namespace
}  // namespace samebit::formats
