#include "samebit/session.h"

#include <cfenv>
#include <thread>

#include "runtime/engine.h"
#include "selftest/generated_models.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// y = x * scale, with x of shape [batch, 2] and a scale that defaults to 2.
Session scaling_session(const SessionOptions& options = {}) {
  const Type type = Type::tensor(ElementType::kFloat32);
  GraphBuilder builder;
  builder.add_input({"x", type, {{{std::nullopt, "batch"}, {2}}}});
  builder.add_input({"scale", type});
  builder.add_initializer("scale", floats({}, {2}));
  builder.add_node({"Mul", {"x", "scale"}, {"y"}, {}, 14});
  builder.add_output({"y"});
  return Session(std::make_shared<const Engine>(Model{std::move(builder).finish()}, options));
}

TEST(Session, LetsARunOverrideAnInitializer) {
  for (const char* backend : {"reference", "cpu"}) {
    const Session session = scaling_session({.backend = backend});
    ASSERT_EQ(session.inputs().size(), 1U);
    EXPECT_EQ(session.optional_inputs().at(0).name, "scale");
    const Tensor x = floats({1, 2}, {1, 3});
    EXPECT_TRUE(same_tensor(session.run({{"scale", floats({}, {10})}, {"x", x}})[0].tensor(),
                            floats({1, 2}, {10, 30})));
    EXPECT_TRUE(same_tensor(session.run({{"x", x}})[0].tensor(), floats({1, 2}, {2, 6})));
  }
}

TEST(Session, InfersOutputShapesOnceForAllThreadsAndKeepsTheDeclaredOnes) {
  GraphBuilder builder;
  builder.add_input({"x", Type::tensor(ElementType::kFloat32), {{{std::nullopt, "batch"}, {2}}}});
  builder.add_node({"Transpose", {"x"}, {"y"}, {}, 13});
  builder.add_output({"y"});
  const Session session(
      std::make_shared<const Engine>(Model{std::move(builder).finish()}, SessionOptions()));
  const std::vector<ValueInfo>* others = nullptr;
  std::thread other([&] { others = &session.outputs(); });
  EXPECT_EQ(to_string(session.outputs().at(0)), "float32[2, batch]");
  other.join();
  EXPECT_EQ(others, &session.outputs());
  EXPECT_FALSE(session.declared_outputs().at(0).shape.has_value());
}

TEST(Session, SaysWhatIsWrongWithACall) {
  const Session session = scaling_session();
  const Tensor x = floats({1, 2}, {1, 3});
  const auto error = [&](const std::vector<NamedValue>& inputs,
                         const std::vector<std::string>& outputs = {}) {
    return error_of([&] { session.run(inputs, outputs); });
  };
  EXPECT_EQ(error({}), "input 'x' is missing; the model expects float32[batch, 2]");
  EXPECT_EQ(error({{"X\n", x}}),
            "the model has no input 'X\\x0a' (did you mean 'x'?); its inputs are 'x'");
  EXPECT_EQ(error({{"x", x}, {"x", x}}), "input 'x' is given twice");
  EXPECT_EQ(error({{"x", x}}, {"z"}), "the model has no tensor 'z'; its outputs are 'y'");
  EXPECT_EQ(
      error({{"x", doubles({1, 2}, {1, 3})}}),
      "input 'x' is float64[1, 2], but the model expects float32[batch, 2]: convert it to float32");
  EXPECT_TRUE(contains(error({{"x", floats({2}, {1, 3})}}), "its rank is 1, not 2"));
  EXPECT_TRUE(contains(error({{"x", floats({2, 1}, {1, 3})}}), "dimension 1 is 1, not 2"));
}

TEST(Session, SaysWhatIsWrongWithItsOptions) {
  EXPECT_TRUE(contains(error_of([] { scaling_session({.backend = "gpu"}); }),
                       "choose one of cpu, reference"));
  EXPECT_TRUE(contains(error_of([] { scaling_session({.target = "mmx"}); }),
                       "choose one of " + targets()[0]));
  EXPECT_TRUE(
      contains(error_of([] { scaling_session({.threads = -1}); }), "the thread count is -1"));
}

TEST(Session, GivesResultsThatShareNothing) {
  for (const char* backend : {"reference", "cpu"}) {
    const Session session = scaling_session({.backend = backend});
    const Tensor x = floats({1, 2}, {1, 3});
    std::vector<Value> results = session.run({{"x", x}}, {"x", "scale", "y", "y"});
    for (std::size_t index = 0; index < 3; ++index) {
      results[index].tensor().elements<float>()[0] = -1;
    }
    EXPECT_TRUE(same_tensor(results[3].tensor(), floats({1, 2}, {2, 6})));
    EXPECT_TRUE(same_tensor(session.run({{"x", x}})[0].tensor(), floats({1, 2}, {2, 6})));
  }
}

TEST(Session, GivesOneBitPatternForNan) {
  const Tensor x = from_bits(ElementType::kFloat32, {1, 2}, {0xFFC01234, 0x7F800001});
  for (const Value& result : scaling_session().run({{"x", x}}, {"x", "y"})) {
    EXPECT_TRUE(same_tensor(result.tensor(),
                            from_bits(ElementType::kFloat32, {1, 2}, {0x7FC00000, 0x7FC00000})));
  }
}

TEST(Session, ChangesNoOutputWhenAskedForEveryIntermediate) {
  for (const diagnose::ModelFamily& family : diagnose::model_families()) {
    for (int seed = 0; seed < 10; ++seed) {
      const Sketch sketch = family.generate(seed);
      const Session session = session_for(sketch);
      std::vector<std::string> names;
      for (const ValueInfo& output : session.outputs()) {
        names.push_back(output.name);
      }
      for (const GraphValue& value : sketch.model().graph.values) {
        names.push_back(value.name);
      }
      const std::vector<Value> observed = session.run(sketch.inputs(), names, {.run_index = 0});
      EXPECT_EQ(fingerprint(std::span(observed).first(session.outputs().size())),
                fingerprint(session.run(sketch.inputs(), {}, {.run_index = 0})))
          << family.name << ", seed " << seed;
    }
  }
}

TEST(Session, IgnoresAndRestoresTheCallersRoundingMode) {
  Sketch sketch;
  const std::string folded =
      sketch.node("Div", {sketch.constant(floats({}, {1})), sketch.constant(floats({}, {3}))});
  sketch.output(sketch.node("Add", {folded, sketch.input(floats({}, {0x1p-30F}))}));
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const std::vector<Value> outputs = session_for(sketch).run(sketch.inputs());
    const int mode_afterwards = std::fegetround();
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(mode_afterwards, mode);
    EXPECT_TRUE(same_tensor(outputs[0].tensor(), floats({}, {0x1.555556p-2F})));
  }
}

TEST(Session, GivesEachOfManyThreadsTheBitsThatOneWouldGet) {
  diagnose::Generator draw(1);
  Sketch& sketch = draw.sketch();
  const std::string x = sketch.input(draw.floats({1, 64}));
  sketch.output(sketch.node("Softmax", {sketch.node("MatMul", {x, draw.weights({64, 256})})}));
  // More shapes than the session remembers, so that threads bind and evict while others run.
  std::vector<std::vector<NamedValue>> inputs;
  std::vector<std::string> expected;
  const Session alone = session_for(sketch, {.threads = 1});
  for (std::int64_t rows = 1; rows <= 24; ++rows) {
    inputs.push_back({{x, draw.floats({rows, 64})}});
    expected.push_back(fingerprint(alone.run(inputs.back())));
  }
  const Session shared = session_for(sketch, {.threads = 2});
  std::atomic<int> matches = 0;
  std::vector<std::thread> callers;
  for (std::size_t caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      for (std::size_t turn = 0; turn < 1250; ++turn) {
        const std::size_t which = (caller * 5 + turn) % inputs.size();
        matches += fingerprint(shared.run(inputs[which])) == expected[which] ? 1 : 0;
      }
    });
  }
  for (std::thread& caller : callers) {
    caller.join();
  }
  EXPECT_EQ(matches, 10'000);
}

}  // namespace
}  // namespace samebit::testing
