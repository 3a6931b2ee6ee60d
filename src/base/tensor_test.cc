#include "samebit/tensor.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include "base/memory.h"
#include "testing/operator_tester.h"

namespace samebit {
namespace {

using testing::error_of;

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
  Tensor original = Tensor::of<std::string>({2}, {"first", "second"});
  EXPECT_TRUE(original.is_exclusive());
  const Tensor clone = original.clone();
  const Tensor reshaped = original.reshaped({1, 2});
  original.elements<std::string>()[1] = "changed";
  EXPECT_EQ(reshaped.elements<std::string>()[1], "changed");
  EXPECT_EQ(clone.elements<std::string>()[1], "second");
  EXPECT_FALSE(original.is_exclusive());
  EXPECT_TRUE(clone.is_exclusive());
}

TEST(Tensor, AllocatesAlignedElementsOfEveryType) {
  for (int code = 1; code < kElementTypeCount; ++code) {
    const Tensor tensor(static_cast<ElementType>(code), {3, code - 1});
    EXPECT_EQ(tensor.size(), 3 * (code - 1));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data()) % kAlignment, 0);
  }
}

TEST(Tensor, KeepsTheOwnerOfBorrowedMemoryAlive) {
  auto memory = std::make_shared<float>(2.5F);
  const std::weak_ptr<float> watcher = memory;
  Tensor tensor = Tensor::borrow(ElementType::kFloat32, {}, memory.get(), memory);
  memory.reset();
  ASSERT_FALSE(watcher.expired());
  EXPECT_EQ(tensor.elements<float>()[0], 2.5F);
  EXPECT_FALSE(tensor.is_exclusive());
  tensor = Tensor();
  EXPECT_TRUE(watcher.expired());
}

TEST(Tensor, IsCopiedForAlignmentOnlyWhenMisaligned) {
  alignas(8) std::array<std::byte, 12> bytes{};
  const double value = 0.1;
  std::memcpy(&bytes[4], &value, sizeof(value));
  EXPECT_EQ(aligned(Tensor::borrow(ElementType::kFloat32, {2}, &bytes[4])).data(), &bytes[4]);
  const Tensor copy = aligned(Tensor::borrow(ElementType::kFloat64, {}, &bytes[4]));
  EXPECT_NE(copy.data(), &bytes[4]);
  EXPECT_EQ(copy.elements<double>()[0], value);
}

TEST(Tensor, RefusesWrongTypesAndSizes) {
  const Tensor pair = Tensor::of<float>({2}, {1, 2});
  EXPECT_EQ(error_of([&] { pair.elements<std::int32_t>(); }), "cannot read float32[2] as int32");
  EXPECT_EQ(error_of([&] { pair.reshaped({3}); }), "cannot reshape float32[2] to [3]");
  EXPECT_EQ(error_of([] { Tensor::of<float>({2}, {1}); }), "float32[2] needs 2 elements, not 1");
  EXPECT_EQ(error_of([] { Tensor(ElementType::kUndefined, {1}); }), "0 is not an element type");
  EXPECT_EQ(error_of([] { Tensor(static_cast<ElementType>(99), {1}); }),
            "99 is not an element type");
}

}  // namespace
}  // namespace samebit
