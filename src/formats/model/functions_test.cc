#include "base/format.h"
#include "formats/model/onnx.h"
#include "runtime/engine.h"
#include "testing/file_bytes.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Names = std::vector<std::string>;

std::string repeated(int number, const Names& entries) {
  std::string bytes;
  for (const std::string& entry : entries) {
    bytes += bytes_field(number, entry);
  }
  return bytes;
}

/// An operator whose name starts in lower case is in the domain "local".
std::string node(const std::string& op_type, const Names& inputs, const Names& outputs,
                 const Names& attributes = {}) {
  return repeated(1, inputs) + repeated(2, outputs) + bytes_field(4, op_type) +
         repeated(5, attributes) + bytes_field(7, op_type[0] >= 'a' ? "local" : "");
}

std::string integer(const std::string& name, std::int64_t value) {
  return bytes_field(1, name) + number_field(3, value);
}

std::string reference(const std::string& name, const std::string& target) {
  return bytes_field(1, name) + bytes_field(21, target);
}

std::string branch(const std::string& name, const Names& nodes, const std::string& output) {
  return bytes_field(1, name) +
         bytes_field(6, repeated(1, nodes) + bytes_field(12, bytes_field(1, output)));
}

std::string function(const std::string& name, const Names& inputs, const Names& outputs,
                     const Names& nodes) {
  return bytes_field(1, name) + repeated(4, inputs) + repeated(5, outputs) + repeated(7, nodes) +
         bytes_field(10, "local");
}

/// From the int64 input x to the output y, at opset 21.
std::string model_of(const Names& nodes, const Names& functions) {
  const std::string input =
      bytes_field(1, "x") + bytes_field(2, bytes_field(1, number_field(1, 7)));
  const std::string graph =
      repeated(1, nodes) + bytes_field(11, input) + bytes_field(12, bytes_field(1, "y"));
  return number_field(1, 10) + bytes_field(7, graph) + bytes_field(8, number_field(2, 21)) +
         repeated(25, functions);
}

Model parse(const std::string& bytes) {
  return formats::parse_model(std::as_bytes(std::span(bytes)));
}

/// The value `wanted`, for x = 5.
Tensor run(const Names& nodes, const Names& functions, const std::string& wanted = "y") {
  const Session session(std::make_shared<const Engine>(parse(model_of(nodes, functions)),
                                                       SessionOptions{.threads = 1}));
  return session.run({{"x", int64s({}, {5})}}, {wanted}).at(0).tensor();
}

::testing::AssertionResult is(const Tensor& tensor, std::int64_t value) {
  return same_tensor(tensor, int64s({}, {value}));
}

::testing::AssertionResult fails(const Names& nodes, const Names& functions,
                                 std::string_view part) {
  return error_of([&] { run(nodes, functions); }, part);
}

/// Multiplies by the attribute "factor", which is 2 by default.
std::string scale() {
  return function("scale", {"x"}, {"y"},
                  {node("Constant", {}, {"k"}, {reference("value_int", "factor")}),
                   node("Mul", {"x", "k"}, {"y"})}) +
         bytes_field(11, integer("factor", 2));
}

TEST(Functions, TakeAttributesFromTheCallThroughNestedCallsOrElseTheirDefaults) {
  const Names functions = {
      scale(),
      function("outer", {"a"}, {"b"}, {node("scale", {"a"}, {"b"}, {reference("factor", "by")})})};
  EXPECT_TRUE(is(run({node("scale", {"x"}, {"y"})}, functions), 10));
  EXPECT_TRUE(is(run({node("outer", {"x"}, {"y"})}, functions), 10));
  EXPECT_TRUE(is(run({node("outer", {"x"}, {"k"}, {integer("by", 3)}),
                      node("scale", {"k"}, {"y"}, {integer("factor", 7)})},
                     functions),
                 105));
}

TEST(Functions, LeaveTheModelsNamesAloneAndNameTheirOwnValuesAfterTheCall) {
  const Names nodes = {node("scale", {"x"}, {"y"}) + bytes_field(3, "call"),
                       node("Neg", {"x"}, {"call/k"})};
  EXPECT_TRUE(is(run(nodes, {scale()}, "call/k"), -5));
  EXPECT_TRUE(is(run(nodes, {scale()}, "call/k#1"), 2));
}

TEST(Functions, AreChosenByOverloadAndUseTheirOwnOpsets) {
  // Unsqueeze has this attribute at opset 11, and the model imports 21.
  const std::string axes = bytes_field(1, "axes") + number_field(8, 0);
  const Names functions = {
      scale(), function("scale", {"a"}, {"b"}, {node("Unsqueeze", {"a"}, {"b"}, {axes})}) +
                   bytes_field(13, "old") + bytes_field(9, number_field(2, 11))};
  const Names nodes = {node("scale", {"x"}, {"t"}),
                       node("scale", {"t"}, {"y"}) + bytes_field(8, "old")};
  EXPECT_TRUE(same_tensor(run(nodes, functions), list({10})));
  EXPECT_EQ(parse(model_of(nodes, functions)).graph.nodes.back().opset, 11);
}

TEST(Functions, MayLackInputsAndOutputsAndPassAnInputThrough) {
  const Names functions = {
      function("clip", {"a", "low", "high"}, {"b", "c", "a", "c"},
               {node("Neg", {"a"}, {"b"}), node("Clip", {"b", "low", "high"}, {"c"})})};
  EXPECT_TRUE(is(run({node("clip", {"x"}, {"", "y"})}, functions), -5));
  EXPECT_TRUE(is(run({node("clip", {"x", "x", ""}, {"", "y"})}, functions), 5));
  EXPECT_TRUE(is(run({node("clip", {"x"}, {"", "", "y"})}, functions), 5));
  EXPECT_TRUE(is(run({node("clip", {"x"}, {"", "t", "", "y"})}, functions), -5));
}

TEST(Functions, HoldSubgraphsAndReadAGraphAttributeWhereItIsWritten) {
  // The function's x is the model's t, and its branch makes a y of its own.
  const Names functions = {
      scale(),
      function("choose", {"x", "b"}, {"y"},
               {node("Less", {"x", "b"}, {"t"}),
                node("If", {"t"}, {"y"},
                     {reference("then_branch", "less"),
                      branch("else_branch",
                             {node("scale", {"b"}, {"y"}, {reference("factor", "by")})}, "y")})})};
  const Names attributes = {branch("less", {node("scale", {"x"}, {"z"})}, "z"), integer("by", 3)};
  const std::string negate = node("Neg", {"x"}, {"t"});
  EXPECT_TRUE(is(run({negate, node("choose", {"t", "x"}, {"y"}, attributes)}, functions), 10));
  EXPECT_TRUE(is(run({negate, node("choose", {"x", "t"}, {"y"}, attributes)}, functions), -15));
  const std::string bytes =
      model_of({negate, node("choose", {"t", "x"}, {"y"}, attributes)}, functions);
  EXPECT_GT(for_each_damaged(bytes, [](const std::string& damaged) { parse(damaged); }), 0);
}

TEST(Functions, NameTheCallAndTheInnerNodeInErrors) {
  const Names call = {node("f", {"x"}, {"y"})};
  const auto calling = [](const Names& nodes) { return Names{function("f", {"a"}, {"b"}, nodes)}; };
  EXPECT_TRUE(fails(call, calling({node("Not", {"a"}, {"b"})}),
                    "node 'f(y)/Not(b)' (Not): input 0 is int64"));
  EXPECT_TRUE(fails(call, calling({node("Neg", {"x"}, {"b"})}),
                    "function 'local.f', called by 'f(y)', needs 'x'"));
  EXPECT_TRUE(fails(call, calling({}), "needs 'b'"));
  EXPECT_TRUE(fails(call, calling({node("Neg", {"a"}, {"a"})}), "defines 'a' twice"));
  EXPECT_TRUE(fails(call, calling({node("f", {"a"}, {"b"})}), "functions may not recurse"));
  EXPECT_TRUE(fails(call, {scale(), scale()}, "function 'local.scale' is defined twice"));
  EXPECT_TRUE(fails({node("scale", {"x", "x"}, {"y"})}, {scale()},
                    "has 1 inputs and 1 outputs, but the call has 2 and 1"));
  EXPECT_TRUE(fails({node("scale", {"x"}, {"y"}, {reference("factor", "k")})}, {scale()},
                    "is not within a function"));
}

/// Each function calls the one before it `width` times, and the first is `padding` bytes larger.
::testing::AssertionResult tower_fails(int height, std::size_t width, std::size_t padding,
                                       std::string_view part) {
  Names functions = {function("f0", {}, {}, {}) + bytes_field(8, std::string(padding, ' '))};
  for (int level = 1; level <= height; ++level) {
    functions.push_back(function(message("f{}", level), {}, {},
                                 Names(width, node(message("f{}", level - 1), {}, {}))));
  }
  return fails({node(message("f{}", height), {}, {})}, functions, part);
}

TEST(Functions, MayNotExpandWithoutBound) {
  EXPECT_TRUE(tower_fails(100, 1, 0, "limit graph_depth=64"));
  EXPECT_TRUE(tower_fails(3, 100, 0, "limit function_nodes=150000"));
  EXPECT_TRUE(tower_fails(2, 100, 200'000, "limit function_bytes=1073741824"));
}

}  // namespace
}  // namespace samebit::testing
