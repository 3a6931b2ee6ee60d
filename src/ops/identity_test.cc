#include "runtime/engine.h"
#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor flag(bool value) {
  return Tensor::of<bool>({}, {value});
}

/// What Identity makes of a value that is declared to have `type`.
Value through_identity(const Type& type, const Value& value, const std::string& backend) {
  GraphBuilder builder;
  builder.add_input({"x", type});
  builder.add_node({"Identity", {"x"}, {"y"}, {}, 21});
  builder.add_output({"y", type});
  Model model{std::move(builder).finish()};
  const Session session(
      std::make_shared<const Engine>(std::move(model), SessionOptions{.backend = backend}));
  return session.run({{"x", value}}).at(0);
}

TEST(Identity, PassesTensorsThrough) {
  expect_outputs_for_every_type({
      {"Identity", 1, {}, {counting({2, 3})}, {counting({2, 3})}},
      {"Identity", 25, {}, {counting({0})}, {counting({0})}},
  });
}

TEST(Identity, PassesSequencesAndOptionalsThrough) {
  const Type sequence{Type::Kind::kSequence, {}, {Type::tensor(ElementType::kFloat32)}};
  const Type optional{Type::Kind::kOptional, {}, {sequence}};
  const Value items(Value::Sequence{counting({2}), counting({3})});
  for (const char* backend : {"reference", "cpu"}) {
    for (const Type& type : {sequence, optional}) {
      const Value result = through_identity(type, items, backend);
      ASSERT_EQ(result.sequence().size(), 2);
      EXPECT_TRUE(same_tensor(result.sequence()[1].tensor(), counting({3})));
    }
    EXPECT_TRUE(through_identity(optional, Value(), backend).is_none());
  }
}

TEST(Dropout, KeepsEveryElementOutsideTraining) {
  const Tensor input = counting({2});
  const Tensor mask = Tensor::of<bool>({2}, {true, true});
  expect_outputs({
      {"Dropout", 6, {{"is_test", 1}, {"ratio", 0.5F}}, {input}, {input}},
      {"Dropout", 7, {}, {input}, {input, floats({2}, {1, 1})}},
      {"Dropout", 10, {{"ratio", 0.2F}}, {input}, {input, mask}},
      {"Dropout", 22, {{"seed", 3}}, {input, floats({}, {0.5}), flag(false)}, {input, mask}},
      {"Dropout", 22, {}, {input, doubles({}, {0}), flag(true)}, {input}},
  });
}

TEST(Dropout, RefusesToTrain) {
  const Tensor input = counting({2});
  expect_errors({
      {"Dropout", 6, {}, {input}, "attribute 'is_test' is 0"},
      {"Dropout", 22, {}, {input, Tensor(), flag(true)}, "export the model for inference"},
      {"Dropout", 22, {}, {input, floats({}, {0.1F}), flag(true)}, "'training_mode' is true", 2},
  });
}

}  // namespace
}  // namespace samebit::testing
