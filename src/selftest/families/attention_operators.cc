#include "selftest/families/attention_operators.h"

#include <algorithm>
#include <vector>

namespace samebit::diagnose {
namespace {

/// The first in which Attention has windows.
constexpr int kOpset = 25;

/// One node's sizes, and its inputs, which are all of one float type.
struct Layer {
  explicit Layer(Generator& generator) : draw(generator) {
    draw.sketch() = Sketch(kOpset);
    type = draw.pick({ElementType::kFloat32, ElementType::kFloat32, ElementType::kFloat32,
                      ElementType::kFloat16, ElementType::kBFloat16});
    batch = draw.between(1, 2);
    key_heads = draw.between(1, 2);
    heads = key_heads * draw.pick({1, 1, 2, 3, 4});
    size = draw.pick({2, 6, 8, 16, 18, 32, 64});
    tokens = draw.one_in(3) ? 1 : draw.length(56);
    const Length keys = rest_of(kWork / 2, batch * heads * tokens * (size + 8));
    past = draw.one_in(4) ? 0 : draw.between(0, std::min<Length>(keys, 600));
  }

  std::string floats(const Shape& shape) const {
    const std::string name = draw.operand(shape).name;
    return type == ElementType::kFloat32
               ? name
               : draw.sketch().node("Cast", {name}, {{"to", static_cast<Length>(type)}});
  }

  std::string floats_if(bool is_given, const Shape& shape) const {
    return is_given ? floats(shape) : std::string();
  }

  /// As (batch, token, head * element), or as heads.
  std::string part(Length count, Length length, Length elements, bool is_merged = true) const {
    return floats(is_merged ? Shape{batch, length, count * elements}
                            : Shape{batch, count, length, elements});
  }

  template <class T>
  std::string integers(const Shape& shape, Length low, Length high) const {
    std::vector<T> elements(shape.element_count());
    std::generate(elements.begin(), elements.end(),
                  [&] { return static_cast<T>(draw.between(low, high)); });
    return draw.sketch().input(Tensor::of(shape, elements));
  }

  /// A window that is often longer than a block of rule 2.
  Length window() const { return draw.one_in(2) ? draw.between(1, 40) : draw.between(240, 300); }

  Shape scores() const { return {batch, heads, tokens, past + tokens}; }

  /// The node has its result alone, or its `caches` too.
  void finish(const std::string& op_type, std::vector<std::string> inputs, Attributes attributes,
              std::size_t caches) const {
    while (inputs.back().empty()) {
      inputs.pop_back();
    }
    for (const std::string& output : draw.sketch().node_with_outputs(
             draw.one_in(3) ? 1 : 1 + caches, op_type, std::move(inputs), std::move(attributes))) {
      draw.sketch().output(output);
    }
  }

  Generator& draw;
  ElementType type;
  Length batch;
  Length key_heads;
  Length heads;
  Length size;
  Length tokens;
  Length past;
};

std::string draw_key_mask(const Layer& layer) {
  const Length keys = layer.past + layer.tokens;
  switch (layer.draw.between(0, 5)) {
    case 0:
      return layer.integers<std::int32_t>({layer.batch * layer.draw.between(1, 2)}, 0, keys);
    case 1:
      return layer.integers<std::int32_t>({layer.batch, keys}, -1, 3);
    case 2:
      return layer.integers<std::int32_t>({layer.batch, layer.tokens, keys}, 0, 1);
    case 3:
      return keys > 100 ? ""
                        : layer.integers<std::int32_t>({layer.batch, 1, keys + 1, keys + 1}, 0, 1);
    default:
      return {};
  }
}

}  // namespace

void draw_standard_attention(Generator& draw) {
  const Layer layer(draw);
  const Length value_size = draw.one_in(2) ? layer.size : draw.length(70);
  const bool is_merged = draw.one_in(2);
  const bool has_past = draw.one_in(2);
  const Length fresh = layer.tokens + (has_past ? 0 : layer.past);
  Shape mask = draw.narrower(layer.scores());
  if (mask.rank() > 0 && mask.back() > 2 && draw.one_in(4)) {
    --mask.back();
  }
  const Length mask_kind = draw.between(0, 2);
  const std::vector inputs = {
      layer.part(layer.heads, layer.tokens, layer.size, is_merged),
      layer.part(layer.key_heads, fresh, layer.size, is_merged),
      layer.part(layer.key_heads, fresh, value_size, is_merged),
      mask_kind == 0 ? layer.integers<bool>(mask, 0, 2) : layer.floats_if(mask_kind == 1, mask),
      layer.floats_if(has_past, {layer.batch, layer.key_heads, layer.past, layer.size}),
      layer.floats_if(has_past, {layer.batch, layer.key_heads, layer.past, value_size}),
      has_past || draw.one_in(2) ? "" : layer.integers<Length>({layer.batch}, 0, fresh)};
  const Attributes attributes = {{"q_num_heads", layer.heads},
                                 {"kv_num_heads", layer.key_heads},
                                 {"is_causal", draw.between(0, 1)},
                                 {"softcap", draw.pick({0.0F, 0.0F, 3.0F})},
                                 {"left_window_size", draw.one_in(2) ? -1 : layer.window()},
                                 {"right_window_size", draw.pick<Length>({-1, -1, 3})}};
  layer.finish("Attention", inputs, attributes, draw.one_in(8) ? 3 : 2);
}

void draw_group_query_attention(Generator& draw) {
  const Layer layer(draw);
  const Length total = layer.past + layer.tokens;
  const Shape past = {layer.batch, layer.key_heads, draw.one_in(3) ? total + 2 : layer.past,
                      layer.size};
  const Shape table = {total + 1,
                       draw.one_in(2) ? layer.size / 2 : draw.between(1, layer.size / 2)};
  const bool is_packed = draw.one_in(2);
  const bool rotates = !draw.one_in(3);
  const bool has_past = past[2] > 0;
  const Shape fresh = {layer.batch, layer.tokens, layer.key_heads * layer.size};
  const std::vector inputs = {
      layer.part(layer.heads + (is_packed ? 2 * layer.key_heads : 0), layer.tokens, layer.size),
      layer.floats_if(!is_packed, fresh),
      layer.floats_if(!is_packed, fresh),
      layer.floats_if(has_past, past),
      layer.floats_if(has_past, past),
      layer.integers<std::int32_t>({layer.batch}, draw.one_in(2) ? total - 1 : -1, total - 1),
      layer.integers<std::int32_t>({}, total, total),
      layer.floats_if(rotates, table),
      layer.floats_if(rotates, table),
      draw.one_in(3) ? layer.integers<Length>({layer.batch, layer.tokens}, 0, total) : "",
      layer.floats_if(draw.one_in(4), {1, layer.heads, layer.tokens, total}),
      layer.floats_if(draw.one_in(4), {layer.heads})};
  const Attributes attributes = {{"num_heads", layer.heads},
                                 {"kv_num_heads", layer.key_heads},
                                 {"do_rotary", rotates ? 1 : 0},
                                 {"rotary_interleaved", draw.between(0, 1)},
                                 {"smooth_softmax", draw.one_in(4) ? 1 : 0},
                                 {"scale", draw.pick({0.0F, 0.3F})},
                                 {"local_window_size", draw.one_in(2) ? -1 : layer.window()}};
  layer.finish("com.microsoft.GroupQueryAttention", inputs, attributes, 2);
}

void draw_multi_head_attention(Generator& draw) {
  const Layer layer(draw);
  const Length width = layer.heads * layer.size;
  const Shape past = {layer.batch, layer.heads, layer.past, layer.size};
  const Attributes attributes = {{"num_heads", layer.heads},
                                 {"unidirectional", draw.between(0, 1)}};
  const std::string mask = draw_key_mask(layer);
  const Shape bias_shape = draw.narrower(layer.scores());
  const std::string score_bias = layer.floats_if(draw.one_in(3), bias_shape);
  const std::string bias = layer.floats_if(!draw.one_in(3), {3 * width});
  if (layer.type == ElementType::kFloat32 && draw.one_in(2)) {
    const Length depth = draw.length(12);
    layer.finish(
        "com.microsoft.Attention",
        {layer.floats({layer.batch, layer.tokens, depth}), draw.weights({depth, 3 * width}), bias,
         mask, layer.floats_if(layer.past > 0, joined({2}, past)), score_bias},
        attributes, 1);
    return;
  }
  // The last input that is given holds all the parts from its own on.
  const Length packed = draw.pick({1, 1, 2, 3});
  std::vector<std::string> inputs;
  for (Length part = 0; part < 3 - (packed > 1 ? packed : 0); ++part) {
    inputs.push_back(
        layer.part(layer.heads, layer.tokens, layer.size, part == 0 || !draw.one_in(4)));
  }
  if (packed > 1) {
    inputs.push_back(layer.floats({layer.batch, layer.tokens, layer.heads, packed, layer.size}));
  }
  inputs.resize(3);
  inputs.insert(inputs.end(), {bias, mask, score_bias, layer.floats_if(layer.past > 0, past),
                               layer.floats_if(layer.past > 0, past)});
  layer.finish("com.microsoft.MultiHeadAttention", inputs, attributes, 2);
}

void draw_rotary_embedding(Generator& draw) {
  const Layer layer(draw);
  const Length pairs = draw.one_in(2) ? layer.size / 2 : draw.between(1, layer.size / 2);
  const std::string x = layer.part(layer.heads, layer.tokens, layer.size, draw.one_in(2));
  const Attributes attributes = {{"num_heads", layer.heads},
                                 {"rotary_embedding_dim", 2 * pairs},
                                 {"interleaved", draw.between(0, 1)}};
  const bool is_standard = draw.one_in(2);
  const bool has_positions = draw.one_in(2);
  const Shape table = is_standard && !has_positions ? Shape{layer.batch, layer.tokens, pairs}
                                                    : Shape{layer.tokens + 6, pairs};
  const std::string cosines = layer.floats(table);
  const std::string sines = layer.floats(table);
  const std::string positions =
      layer.integers<Length>(has_positions ? Shape{layer.batch, layer.tokens} : Shape{1}, 0, 5);
  if (is_standard) {
    layer.finish("RotaryEmbedding", {x, cosines, sines, has_positions ? positions : ""}, attributes,
                 0);
  } else {
    layer.finish("com.microsoft.RotaryEmbedding", {x, positions, cosines, sines}, attributes, 0);
  }
}

}  // namespace samebit::diagnose
