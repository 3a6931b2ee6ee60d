#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MurmurHash3, GivesThePublishedHashes) {
  const std::string name = "com.microsoft.MurmurHash3";
  expect_outputs({
      {name, 1, {{"seed", 1}}, {strings({}, {""})}, {uint32s({}, {0x514E28B7})}},
      {name,
       1,
       {{"seed", std::int64_t{0x9747B28C}}},
       {strings({3}, {"aaaa", "abc", "Hello, world!"})},
       {uint32s({3}, {0x5A97808A, 0xC84A62DD, 0x24884CBA})}},
      {name, 1, {}, {uint32s({1}, {0x87654321})}, {uint32s({1}, {0xF55B516B})}},
      {name, 1, {{"positive", 0}}, {list({3})}, {int32s({1}, {-1556392013})}},
  });
  expect_errors({{name, 1, {}, {int8s({1}, {1})}, "int8"}});
}

TEST(MurmurHash3, HashesEveryNanAlike) {
  Sketch sketch(1);
  const Tensor nans = from_bits(ElementType::kFloat32, {2}, {0x7FC00000, 0xFFC00001});
  sketch.output(sketch.node("com.microsoft.MurmurHash3", {sketch.input(nans)}));
  const Tensor hashes = run_everywhere(sketch)[0].tensor();
  EXPECT_EQ(hashes.elements<std::uint32_t>()[0], hashes.elements<std::uint32_t>()[1]);
}

}  // namespace
}  // namespace samebit::testing
