// What the contract promises of every causal attention operator: a token's bits depend only on the
// tokens up to it.

#include <algorithm>
#include <random>

#include "base/format.h"
#include "numerics/cast.h"
#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::int64_t kHeads = 2;
constexpr std::int64_t kSize = 4;
constexpr std::int64_t kWidth = kHeads * kSize;
/// More than one block of a dot product, in the windows too.
constexpr std::int64_t kLength = 300;
constexpr std::int64_t kWindow = 270;

Tensor noise(const Shape& shape, unsigned seed) {
  std::mt19937 generator(seed);
  std::vector<float> elements(shape.element_count());
  std::ranges::generate(elements,
                        [&] { return static_cast<float>(generator() % 4001) / 1e3F - 2; });
  return floats(shape, elements);
}

Tensor tokens(const Tensor& batch, std::int64_t sequence, std::int64_t first, std::int64_t count) {
  const auto start =
      batch.elements<float>().begin() + (sequence * batch.shape()[1] + first) * kWidth;
  return floats({1, count, kWidth}, {start, start + count * kWidth});
}

enum class Kind : std::uint8_t { kStandard, kWindowed, kGroupQuery, kMultiHead, kProjecting };

/// One attention layer of a decoder, which keeps its cache from step to step.
class Layer {
 public:
  Layer(Kind kind, ElementType type) : kind_(kind), type_(type) {}

  /// With `lengths`, the input is a first step with right padding.
  Tensor step(const Tensor& input, const std::vector<std::int32_t>& lengths = {}) {
    Sketch sketch(25);
    const std::vector<std::string> outputs = add_node(sketch, input, lengths);
    sketch.output(sketch.node("Cast", {outputs[0]}, {{"to", 1}}));
    std::for_each(outputs.begin() + 1, outputs.end(),
                  [&](const std::string& name) { sketch.output(name); });
    const std::vector<Value> results = session_for(sketch).run(sketch.inputs());
    cache_.assign(results.begin() + 1, results.end());
    length_ += static_cast<std::int32_t>(input.shape()[1]);
    return results[0].tensor();
  }

 private:
  std::vector<std::string> add_node(Sketch& sketch, const Tensor& input,
                                    const std::vector<std::int32_t>& lengths) const {
    const auto feed = [&](const Tensor& x) { return sketch.input(numerics::cast(x, type_)); };
    // Unlike an input, a product has more bits than its declared type.
    const std::string x = feed(input);
    const auto part = [&](unsigned seed) {
      return sketch.node("Mul", {x, feed(noise({kWidth}, seed))});
    };
    const auto past = [&](std::size_t index) {
      return cache_.empty() ? "" : sketch.input(cache_[index].tensor());
    };
    const std::int64_t batch = input.shape()[0];
    const Tensor given = Tensor::of<std::int32_t>({std::ssize(lengths)}, lengths);
    const std::string mask = lengths.empty() ? "" : sketch.input(given);
    const Attributes unidirectional = {{"num_heads", kHeads}, {"unidirectional", 1}};
    if (kind_ == Kind::kMultiHead) {
      return sketch.node_with_outputs(
          3, "com.microsoft.MultiHeadAttention",
          {part(1), part(2), part(3), feed(noise({3 * kWidth}, 4)), mask, "", past(0), past(1)},
          unidirectional);
    }
    if (kind_ == Kind::kProjecting) {
      return sketch.node_with_outputs(2, "com.microsoft.Attention",
                                      {x, feed(noise({kWidth, 3 * kWidth}, 5)), "", mask, past(0)},
                                      unidirectional);
    }
    if (kind_ == Kind::kGroupQuery) {
      const std::int32_t total = length_ + static_cast<std::int32_t>(input.shape()[1]);
      std::vector<std::int32_t> last(batch, total - 1);
      std::ranges::transform(lengths, last.begin(), [](std::int32_t count) { return count - 1; });
      return sketch.node_with_outputs(
          3, "com.microsoft.GroupQueryAttention",
          {part(1), part(2), part(3), past(0), past(1),
           sketch.input(Tensor::of<std::int32_t>({batch}, last)),
           sketch.input(Tensor::of<std::int32_t>({}, {total})), feed(noise({kLength, 2}, 6)),
           feed(noise({kLength, 2}, 7)), "", "", feed(noise({kHeads}, 8))},
          {{"num_heads", kHeads},
           {"kv_num_heads", kHeads},
           {"do_rotary", 1},
           {"local_window_size", kWindow},
           {"softcap", 5.0F}});
    }
    return sketch.node_with_outputs(
        3, "Attention", {part(1), part(2), part(3), "", past(0), past(1)},
        {{"q_num_heads", kHeads},
         {"kv_num_heads", kHeads},
         {"is_causal", 1},
         {"left_window_size", kind_ == Kind::kWindowed ? kWindow : -1}});
  }

  Kind kind_;
  ElementType type_;
  std::vector<Value> cache_;
  std::int32_t length_ = 0;
};

template <class Check>
void for_every_layer(const Check& check) {
  for (const Kind kind :
       {Kind::kStandard, Kind::kWindowed, Kind::kGroupQuery, Kind::kMultiHead, Kind::kProjecting}) {
    for (const ElementType type :
         {ElementType::kFloat32, ElementType::kFloat16, ElementType::kBFloat16}) {
      SCOPED_TRACE(message("kind {} in {}", static_cast<int>(kind), type));
      check(Layer(kind, type));
    }
  }
}

TEST(AttentionCore, GivesATokenTheSameBitsThroughACacheAsAllAtOnce) {
  const Tensor input = noise({1, kLength, kWidth}, 9);
  for_every_layer([&](Layer layer) {
    const Tensor whole = Layer(layer).step(input);
    std::int64_t first = 0;
    for (const std::int64_t count : {1, 1, 1, 252, 1, 1, 30, 1, 1, 11}) {
      EXPECT_TRUE(
          same_tensor(layer.step(tokens(input, 0, first, count)), tokens(whole, 0, first, count)))
          << "from token " << first;
      first += count;
    }
  });
}

TEST(AttentionCore, LetsNeitherTheBatchNorRightPaddingChangeABit) {
  const std::vector<std::int32_t> lengths = {33, 40, 1};
  Tensor batch = noise({3, 40, kWidth}, 10);
  for (std::int64_t sequence = 0; sequence < 3; ++sequence) {
    std::ranges::fill(batch.elements<float>()
                          .subspan(sequence * 40 * kWidth, 40 * kWidth)
                          .subspan(lengths[sequence] * kWidth),
                      kNan);
  }
  for_every_layer([&](const Layer& layer) {
    const Tensor together = Layer(layer).step(batch, lengths);
    for (std::int64_t sequence = 0; sequence < 3; ++sequence) {
      const Tensor alone = Layer(layer).step(tokens(batch, sequence, 0, lengths[sequence]));
      EXPECT_TRUE(same_tensor(tokens(together, sequence, 0, lengths[sequence]), alone));
      EXPECT_TRUE(std::ranges::all_of(alone.elements<float>(), [](float x) { return x < 1e3F; }));
    }
  });
}

/// The last query's result, without causality unless `attributes` has it.
Tensor last_result(const Tensor& queries, const Tensor& keys, Attributes attributes,
                   const std::vector<Tensor>& more = {}) {
  attributes.set("q_num_heads", kHeads);
  attributes.set("kv_num_heads", kHeads);
  Sketch sketch(25);
  std::vector<std::string> inputs = {sketch.input(queries), sketch.input(keys), sketch.input(keys)};
  for (const Tensor& tensor : more) {
    inputs.push_back(tensor.type() == ElementType::kUndefined ? "" : sketch.input(tensor));
  }
  sketch.output(sketch.node("Attention", inputs, attributes));
  return tokens(run_everywhere(sketch, {1, 3})[0].tensor(), 0, queries.shape()[1] - 1, 1);
}

TEST(AttentionCore, CountsBlocksFromTheFirstKeyThatAQuerySees) {
  const Tensor input = noise({1, kLength, kWidth}, 11);
  EXPECT_TRUE(same_tensor(last_result(input, input, {{"left_window_size", kWindow - 1}}),
                          last_result(tokens(input, 0, kLength - 1, 1),
                                      tokens(input, 0, kLength - kWindow, kWindow), {})));
}

TEST(AttentionCore, GivesTheSameBitsWhetherPaddingIsMaskedOrCutOff) {
  const Tensor query = noise({1, 1, kWidth}, 12);
  const Tensor keys = noise({1, kLength, kWidth}, 13);
  const Tensor expected = last_result(query, tokens(keys, 0, 0, kWindow), {});
  std::vector<bool> is_seen(kLength);
  std::fill_n(is_seen.begin(), kWindow, true);
  EXPECT_TRUE(
      same_tensor(last_result(query, keys, {}, {Tensor::of({kLength}, is_seen)}), expected));
  EXPECT_TRUE(same_tensor(last_result(query, keys, {}, {{}, {}, {}, list({kWindow})}), expected));
}

TEST(AttentionCore, HasTheBitsOfMatMulAndSoftmax) {
  Sketch sketch(23);
  const std::string queries = sketch.input(noise({1, 1, 3, kLength}, 14));
  const std::string keys = sketch.input(noise({1, 1, kLength, kLength}, 15));
  const std::string values = sketch.input(noise({1, 1, kLength, 5}, 16));
  sketch.output(sketch.node("Attention", {queries, keys, values}, {{"scale", 0.07F}}));
  const std::string products = sketch.node(
      "MatMul", {queries, sketch.node("Transpose", {keys}, {{"perm", Ints{0, 1, 3, 2}}})});
  const std::string scores = sketch.node("Mul", {products, sketch.constant(floats({}, {0.07F}))});
  sketch.output(sketch.node("MatMul", {sketch.node("Softmax", {scores}), values}));
  const std::vector<Value> results = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(results[0].tensor(), results[1].tensor()));
}

}  // namespace
}  // namespace samebit::testing
