#include "samebit/value.h"

#include <gtest/gtest.h>

#include <utility>

namespace samebit {
namespace {

// The digits are from Python's xxhash.xxh3_128_hexdigest, over streams packed with `struct`.
TEST(Fingerprint, HashesTheDocumentedByteStream) {
  const Tensor numbers = Tensor::of<float>({1, 2}, {1.5F, -0.0F});
  const Tensor words = Tensor::of<std::string>({2}, {"ab", ""});
  const Tensor keys = Tensor::of<std::int64_t>({2}, {7, -1});
  std::vector<std::uint8_t> bytes(5000);
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    bytes[index] = index % 251;
  }
  const std::vector<std::pair<std::vector<Value>, std::string>> cases = {
      {{}, "99aa06d3014798d86001c324468d497f"},
      {{numbers}, "b793a6915d2658863f68b9e732c1356e"},
      {{words}, "3867ca7481579293635471d844d95ee7"},
      {{numbers, words}, "a5e273c236a15378a5f3baabe9249b21"},
      {{Value()}, "2c0a8a99dc147d5445c3b49d035665b2"},
      {{Value(Value::Sequence{numbers, Value()})}, "25889eedc678fcb66b850b1e8951fe2d"},
      {{Value(Value::Map{keys, words})}, "09ed4ae4a3dd350dfbde83d354b94740"},
      {{Tensor::of<float>({0, 3}, {})}, "1c3e69d0eb2cb5dacbe10ead563dec1f"},
      {{Tensor::of({5000}, bytes)}, "5456a50c8854e14e1e5265c23b24384c"},
  };
  for (const auto& [values, digits] : cases) {
    EXPECT_EQ(fingerprint(values), digits);
  }
}

}  // namespace
}  // namespace samebit
