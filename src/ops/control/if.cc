// If: runs one of two subgraphs.

#include <utility>

#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

SubgraphInfo lower_branch(Setup& setup, std::string_view name) {
  SubgraphInfo branch = setup.subgraph(name, {});
  if (branch.output_types.size() != setup.output_count()) {
    fail(ErrorCode::kInvalidModel, "'{}' has {} outputs, but the node has {}", name,
         branch.output_types.size(), setup.output_count());
  }
  return branch;
}

class If : public DynamicOperator {
 public:
  explicit If(Setup& setup) {
    setup.expect_inputs(1);
    setup.input(0, {ElementType::kBool});
    const SubgraphInfo then_branch = lower_branch(setup, "then_branch");
    const SubgraphInfo else_branch = lower_branch(setup, "else_branch");
    for (std::size_t index = 0; index < setup.output_count(); ++index) {
      const Type& type = then_branch.output_types[index];
      if (type != else_branch.output_types[index]) {
        fail(ErrorCode::kInvalidModel, "output {} is {} in 'then_branch', but {} in 'else_branch'",
             index, type, else_branch.output_types[index]);
      }
      setup.set_output(index, type);
    }
    then_index_ = then_branch.index;
    else_index_ = else_branch.index;
  }

  void run(Context& context) const override {
    const bool condition = only_element<bool>(context.input(0), "cond");
    const std::span<Value> results =
        context.services().run_branch(condition ? then_index_ : else_index_);
    for (std::size_t index = 0; index < results.size(); ++index) {
      context.set_output(index, std::move(results[index]));
    }
  }

 private:
  std::size_t then_index_ = 0;
  std::size_t else_index_ = 0;
};

}  // namespace

void register_if(Registry& registry) {
  registry.add<If>("If");
}

}  // namespace samebit::ops
