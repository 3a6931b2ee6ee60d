#include "runtime/released_blocks.h"

#include "base/limits.h"
#include "base/memory.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::size_t kBlock = 1000000;

TEST(ReleasedBlocks, ServeAnOutputThatHasGrownALittle) {
  const auto blocks = std::make_shared<ReleasedBlocks>();
  std::shared_ptr<std::byte> first = blocks->take(kBlock);
  const std::byte* const start = first.get();
  blocks->finish_run();
  const std::shared_ptr<std::byte> second = blocks->take(kBlock);
  EXPECT_NE(second.get(), start);
  first.reset();
  // If the block had been freed, this would get it.
  const std::shared_ptr<std::byte> other = allocate_bytes(kBlock);
  EXPECT_EQ(blocks->take(kBlock + 100).get(), start);
}

TEST(ReleasedBlocks, KeepNoMoreThanTheLastRunTook) {
  const auto blocks = std::make_shared<ReleasedBlocks>();
  std::vector<std::shared_ptr<std::byte>> outputs;
  for (int run = 0; run < 50; ++run) {
    outputs.push_back(blocks->take(kBlock));
    blocks->finish_run();
  }
  outputs.clear();
  const std::uint64_t usual = limit(Limit::kMemory);
  set_limit("memory", 40 * kBlock);
  const std::string error = error_of([] { allocate_bytes(20 * kBlock); });
  set_limit("memory", usual);
  EXPECT_EQ(error, "");
}

TEST(ReleasedBlocks, MayBeOutlivedByAnOutput) {
  Sketch sketch;
  sketch.output(
      sketch.node("Neg", {sketch.input(floats({1 << 16}, std::vector<float>(1 << 16, 2)))}));
  const Value output = session_for(sketch).run(sketch.inputs())[0];
  EXPECT_EQ(output.tensor().elements<float>().back(), -2);
}

}  // namespace
}  // namespace samebit::testing
