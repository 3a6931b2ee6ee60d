// GroupQueryAttention's caches on the cpu back end, against the definition, as a decoder uses them.

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include "base/format.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

/// One attention layer with settings drawn from a seed, and a cache with room for `capacity`
/// tokens.
class CachedLayer {
 public:
  explicit CachedLayer(unsigned seed) : random_(seed) {
    Attributes attributes = {{"num_heads", key_heads_ * group_}, {"kv_num_heads", key_heads_}};
    std::vector<std::string> inputs(16);
    for (const std::size_t index : {0, 3, 4, 5, 6}) {
      inputs[index] = sketch_.input(index == 0  ? numbers({1})
                                    : index < 5 ? empty_cache()
                                                : int32s({1}, {0}));
    }
    if (between(0, 1) == 1) {
      attributes.set("do_rotary", 1);
      inputs[7] = sketch_.constant(numbers({1024, size_ / 2}));
      inputs[8] = sketch_.constant(numbers({1024, size_ / 2}));
    }
    if (bits_ != 0) {
      const bool is_per_channel = between(0, 1) == 1;
      attributes.set("kv_cache_bit_width", bits_);
      for (const auto& [name, index] :
           {std::pair("k_quant_type", 12), std::pair("v_quant_type", 13)}) {
        attributes.set(name, std::string(is_per_channel ? "PER_CHANNEL" : "PER_TENSOR"));
        inputs[index] = sketch_.constant(numbers({is_per_channel ? key_heads_ * size_ : 1}, 0.1F));
      }
    }
    if (between(0, 1) == 1) {
      inputs[14] = sketch_.constant(numbers({size_}));
      inputs[15] = sketch_.constant(numbers({size_}));
    }
    if (slides_) {
      attributes.set("sliding_window_cache", 1);
      attributes.set("local_window_size", std::min(capacity_, between(1, capacity_ + 4)));
    }
    outputs = sketch_.node_with_outputs(3, "com.microsoft.GroupQueryAttention", inputs, attributes);
    for (const std::string& output : outputs) {
      sketch_.output(output);
    }
  }

  Session session(const SessionOptions& options) const { return session_for(sketch_, options); }

  Tensor empty_cache() const {
    const ElementType integers = bits_ == 8 ? ElementType::kInt8 : ElementType::kUInt8;
    Tensor cache(bits_ == 0 ? ElementType::kFloat32 : integers,
                 {2, key_heads_, capacity_, bits_ == 4 ? size_ / 2 : size_});
    std::memset(cache.data(), 0, cache.byte_size());
    return cache;
  }

  /// Draws the next tokens of both sequences. False once the cache is full.
  bool advance() {
    const std::int64_t count = between(0, 2) == 0 ? between(2, 90) : 1;
    // The second sequence is the shorter.
    lengths_ = {lengths_[0] + count, lengths_[1] + count - (lengths_[0] == 0 ? count / 2 : 0)};
    packed_ = numbers({2, count, (group_ + 2) * key_heads_ * size_});
    if (between(0, 15) == 0) {
      packed_.elements<float>()[between(0, packed_.size() - 1)] = std::bit_cast<float>(0xFFC12345U);
    }
    return lengths_[0] <= (slides_ ? 2 * capacity_ : capacity_);
  }

  std::vector<NamedValue> inputs(const Value& keys, const Value& values) const {
    const auto length = [&](int index, int less) {
      return static_cast<std::int32_t>(lengths_[index] - less);
    };
    const std::vector<Value> given = {packed_, keys, values,
                                      int32s({2}, {length(0, 1), length(1, 1)}),
                                      int32s({1}, {length(0, 0)})};
    std::vector<NamedValue> named = sketch_.inputs();
    for (std::size_t index = 0; index < named.size(); ++index) {
      named[index].value = given[index];
    }
    return named;
  }

  bool slides() const { return slides_; }

  std::vector<std::string> outputs;

 private:
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest + static_cast<std::int64_t>(random_() % (highest - lowest + 1));
  }

  Tensor numbers(const Shape& shape, float scale = 1) {
    Tensor tensor(ElementType::kFloat32, shape);
    for (float& element : tensor.elements<float>()) {
      element = scale * static_cast<float>(between(-999, 1000) * 2 - 1) / 2000;
    }
    return tensor;
  }

  std::mt19937 random_;
  Sketch sketch_;
  std::int64_t key_heads_ = between(1, 2);
  std::int64_t group_ = between(1, 3);
  std::int64_t size_ = between(0, 1) == 0 ? 64 : 2 * between(1, 10);
  std::int64_t capacity_ = between(0, 1) == 0 ? between(90, 99) : between(200, 300);
  std::int64_t bits_ = std::max<std::int64_t>(between(-1, 2), 0) * 4;
  bool slides_ = between(0, 2) == 0;
  std::vector<std::int64_t> lengths_ = {0, 0};
  Tensor packed_;
};

TEST(AttentionCache, InPlaceOrNotHasTheDefinitionsBits) {
  const std::vector<std::string> all_targets = targets();
  for (unsigned seed = 0; seed < 48; ++seed) {
    const SessionOptions options{
        .target = all_targets[seed % 2 == 0 ? 0 : seed / 2 % all_targets.size()],
        .threads = static_cast<int>(1 + seed % 3)};
    SCOPED_TRACE(message("seed {} on {}", seed, options.target));
    CachedLayer layer(seed);
    const Session reference = layer.session({.backend = "reference"});
    const Session session = layer.session(options);
    const Tensor keys = layer.empty_cache();
    const Tensor values = layer.empty_cache();
    std::vector<Value> expected = {{}, layer.empty_cache(), layer.empty_cache()};
    while (layer.advance()) {
      const std::vector<Value> copied = session.run(layer.inputs(expected[1], expected[2]));
      expected = reference.run(layer.inputs(expected[1], expected[2]));
      const std::vector<Value> updated = session.run_into(
          layer.inputs(keys, values),
          {{layer.outputs[0], {}}, {layer.outputs[1], keys}, {layer.outputs[2], values}});
      for (std::size_t index = 0; index < expected.size(); ++index) {
        ASSERT_TRUE(same_tensor(copied[index].tensor(), expected[index].tensor()));
        // A sliding cache leaves old tokens in its spare rows.
        if (index == 0 || !layer.slides()) {
          ASSERT_TRUE(same_tensor(updated[index].tensor(), expected[index].tensor()));
        }
      }
    }
  }
}

/// One head of one element, whose keys all score alike.
class SharedCache : public ::testing::Test {
 protected:
  SharedCache() {
    std::ranges::fill(keys.elements<float>(), spare);
    std::ranges::fill(values.elements<float>(), spare);
    std::vector<std::string> inputs(7);
    for (const std::size_t index : {0, 3, 4, 5, 6}) {
      inputs[index] = sketch.input(index < 5 ? keys : int32s({1}, {0}));
    }
    outputs = sketch.node_with_outputs(3, "com.microsoft.GroupQueryAttention", inputs,
                                       {{"num_heads", 1}, {"kv_num_heads", 1}});
    for (const std::string& output : outputs) {
      sketch.output(output);
    }
  }

  /// Makes `value` that of token number `position`, and returns the mean of the values up to it.
  float append(const Session& session, std::int32_t position, float value, std::int32_t total) {
    std::vector<NamedValue> inputs = sketch.inputs();
    inputs[0].value = floats({1, 1, 3}, {0, 0, value});
    inputs[2].value = values;
    inputs[3].value = int32s({1}, {position});
    inputs[4].value = int32s({1}, {total});
    return session.run_into(inputs, {{outputs[0], {}}, {outputs[1], keys}, {outputs[2], values}})[0]
        .tensor()
        .elements<float>()[0];
  }

  static constexpr std::uint32_t kSpareBits = 0xFFC12345;
  const float spare = std::bit_cast<float>(kSpareBits);
  Tensor keys{ElementType::kFloat32, {1, 1, 1000, 1}};
  Tensor values{ElementType::kFloat32, {1, 1, 1000, 1}};
  Sketch sketch;
  std::vector<std::string> outputs;
};

TEST_F(SharedCache, IsNeitherClearedNorSearchedBeyondItsTokens) {
  const Session session = session_for(sketch);
  EXPECT_EQ(append(session, 0, 4, 1), 4);
  EXPECT_EQ(append(session, 1, 8, 2), 6);
  EXPECT_EQ(append(session, 1, 2, 2), 3);
  EXPECT_EQ(values.elements<float>()[1], 2);
  EXPECT_EQ(std::bit_cast<std::uint32_t>(values.elements<float>()[2]), kSpareBits);
  EXPECT_EQ(std::bit_cast<std::uint32_t>(keys.elements<float>()[999]), kSpareBits);
}

TEST_F(SharedCache, ChecksEachRunsLengthsAndKeepsItsTokensAfterAnError) {
  const Session session = session_for(sketch);
  EXPECT_EQ(append(session, 0, 4, 5), 4);
  EXPECT_TRUE(contains(error_of([&] { append(session, 1, 8, 1); }), "total_sequence_length is 1"));
  EXPECT_TRUE(contains(error_of([&] { append(session, 0, 8, 0); }), "there are 1 new tokens"));
  EXPECT_TRUE(contains(error_of([&] { append(session, 1, 8, 1001); }),
                       "is float32[1, 1, 1001, 1], and cannot be written into"));
  EXPECT_EQ(append(session, 1, 8, 2), 6);
}

TEST_F(SharedCache, IsNotMadeOfAnEmptyPastThatStartsWhereThePresentDoes) {
  std::vector<NamedValue> inputs = sketch.inputs();
  inputs[0].value = floats({1, 1, 3}, {0, 0, 4});
  inputs[1].value = Tensor::borrow(keys.type(), {1, 1, 0, 1}, keys.data());
  inputs[2].value = inputs[1].value;
  inputs[4].value = int32s({1}, {1000});
  session_for(sketch).run_into(inputs, {{outputs[1], keys}});
  EXPECT_EQ(keys.elements<float>()[999], 0);
}

TEST_F(SharedCache, HasZerosInItsSpareRowsIfTheModelReadsThem) {
  const std::string total = sketch.node("ReduceSum", {outputs[2]});
  sketch.output(total);
  std::vector<NamedValue> inputs = sketch.inputs();
  inputs[0].value = floats({1, 1, 3}, {0, 0, 4});
  inputs[2].value = values;
  inputs[4].value = int32s({1}, {1});
  const std::vector<Value> results =
      session_for(sketch).run_into(inputs, {{total, {}}, {outputs[2], values}});
  EXPECT_EQ(results[0].tensor().elements<float>()[0], 4);
}

}  // namespace
}  // namespace samebit::testing
