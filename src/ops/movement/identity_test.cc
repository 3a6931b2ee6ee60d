#include "runtime/engine.h"
#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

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

}  // namespace
}  // namespace samebit::testing
