#include "diff/check/row_scales.h"

#include <algorithm>

#include "base/format.h"

namespace samebit::diagnose {
namespace {

/// The products take this as the zero point of all rows, since ONNX Runtime allows only one.
constexpr double kMiddleLevel = 128;
constexpr int kFirstOpsetWithAxesAsInput = 18;

std::string as_float32(Editor& editor, const std::string& value) {
  return editor.add("Cast", {value}, {{"to", static_cast<std::int64_t>(ElementType::kFloat32)}});
}

/// DynamicQuantizeLinear of each row. The last two have a last axis of length 1.
struct Rows {
  std::string levels;
  std::string scale;
  /// The row's zero point, less kMiddleLevel.
  std::string offset;
};

Rows quantize_rows(Editor& editor, const std::string& x) {
  const std::string zero = editor.scalar(0);
  const std::string one = editor.scalar(1);
  const auto extreme = [&](const std::string& which) {
    const std::string found =
        editor.opset() < kFirstOpsetWithAxesAsInput
            ? editor.add("Reduce" + which, {x}, {{"axes", Ints{-1}}})
            : editor.add("Reduce" + which,
                         {x, editor.constant(Tensor::of<std::int64_t>({1}, {-1}))});
    return editor.add(which, {found, zero});
  };
  const std::string least = extreme("Min");
  const std::string step =
      editor.add("Div", {editor.add("Sub", {extreme("Max"), least}), editor.scalar(255)});
  // A row of zeros may have any scale but 0.
  const std::string scale = editor.add("Max", {step, editor.scalar(0x1p-100)});
  const auto in_steps = [&](const std::string& value) {
    return editor.add("Round", {editor.add("Div", {value, scale})});
  };
  const std::string zero_point = editor.add("Neg", {in_steps(least)});
  const std::string levels = editor.add(
      "QuantizeLinear",
      {editor.add("Add", {in_steps(x), zero_point}), one, editor.scalar(0, ElementType::kUInt8)});
  return {levels, scale, editor.add("Sub", {zero_point, editor.scalar(kMiddleLevel)})};
}

/// The places of a product's weights and their zero point among its inputs.
struct WeightPlaces {
  std::size_t values;
  std::size_t zero_point;
};

std::optional<Tensor> weight_matrix(const Graph& graph, ValueId id) {
  std::optional<Tensor> weights = find_constant(graph, id);
  return weights && weights->rank() == 2 ? weights : std::nullopt;
}

/// The integer sums as float32. Each row's offset times the sums of the weights' columns is taken
/// off afterwards.
std::string multiply_rows(Editor& editor, const Rows& rows, const Node& product,
                          WeightPlaces places) {
  const std::string weights = editor.name_of(product.input(places.values));
  const std::string zero_point = editor.name_of(product.input(places.zero_point));
  const auto times_weights = [&](const std::string& left, const std::string& left_zero_point) {
    return as_float32(editor,
                      editor.add("MatMulInteger", {left, weights, left_zero_point, zero_point}));
  };
  Tensor ones(ElementType::kUInt8,
              {1, weight_matrix(editor.graph(), product.input(places.values))->shape()[0]});
  std::ranges::fill(ones.elements<std::uint8_t>(), 1);
  const std::string columns =
      editor.add("Reshape", {times_weights(editor.constant(ones, "ones"), ""),
                             editor.constant(Tensor::of<std::int64_t>({1}, {-1}))});
  return editor.add("Sub",
                    {times_weights(rows.levels, editor.scalar(kMiddleLevel, ElementType::kUInt8)),
                     editor.add("Mul", {rows.offset, columns})});
}

/// An operand of an integer product as float32, less its zero point. Where a dynamic quantization
/// makes it, this is that node's input, and the node's scale must become 1.
std::string float_operand(Editor& editor, const Node& product, WeightPlaces places) {
  const ValueId id = product.input(places.values);
  if (const Node* quantizer = producer_of(editor.graph(), id, "DynamicQuantizeLinear")) {
    return editor.name_of(quantizer->input(0));
  }
  std::string numbers = as_float32(editor, editor.name_of(id));
  if (product.input(places.zero_point) == kNoValue) {
    return numbers;
  }
  std::string zero_point = as_float32(editor, editor.name_of(product.input(places.zero_point)));
  if (const auto filters = find_constant(editor.graph(), id);
      filters && product.op_type == "ConvInteger") {
    Ints shape(filters->rank(), 1);
    shape[0] = -1;
    zero_point = editor.add(
        "Reshape",
        {zero_point, editor.constant(Tensor::of<std::int64_t>({std::ssize(shape)}, shape))});
  }
  return editor.add("Sub", {numbers, zero_point});
}

/// Ends a fused product: the sums times both scales, plus any bias.
void finish_fused(Editor& editor, const Node& product, const std::string& sums,
                  const std::string& scale, std::size_t weight_scale, std::size_t bias) {
  const std::string scales =
      editor.add("Mul", {scale, editor.name_of(product.input(weight_scale))});
  if (product.input(bias) == kNoValue) {
    editor.replace(product, "Mul", {sums, scales});
  } else {
    editor.replace(product, "Add",
                   {editor.add("Mul", {sums, scales}), editor.name_of(product.input(bias))});
  }
}

void rewrite_fused(Editor& editor, const Node& product) {
  const std::string x = editor.name_of(product.input(0));
  if (weight_matrix(editor.graph(), product.input(1))) {
    const Rows rows = quantize_rows(editor, x);
    finish_fused(editor, product, multiply_rows(editor, rows, product, {1, 3}), rows.scale, 2, 4);
  } else {
    finish_fused(editor, product, editor.add("MatMul", {x, float_operand(editor, product, {1, 3})}),
                 editor.scalar(1), 2, 4);
  }
}

/// Whether all that reads the node's results is what ONNX Runtime's quantizer and optimiser write.
bool has_usual_readers(const Graph& graph, const Node& quantizer) {
  const auto only_feeds = [&](ValueId id, std::initializer_list<std::string_view> op_types) {
    return std::ranges::count(graph.outputs, id) == 0 &&
           std::ranges::all_of(readers_of(graph, id), [&](const Node* reader) {
             return std::ranges::count(op_types, reader->op_type) != 0;
           });
  };
  const std::vector<const Node*> products = readers_of(graph, quantizer.output(0));
  return only_feeds(quantizer.output(0),
                    {"MatMulInteger", "ConvInteger", "MatMulIntegerToFloat"}) &&
         only_feeds(quantizer.output(1), {"Mul", "MatMulIntegerToFloat"}) &&
         only_feeds(quantizer.output(2),
                    {"MatMulInteger", "ConvInteger", "MatMulIntegerToFloat"}) &&
         std::ranges::all_of(products, [&](const Node* product) {
           return product->op_type == "MatMulIntegerToFloat" ||
                  only_feeds(product->output(0), {"Cast"});
         });
}

void rewrite_quantizer(Editor& editor, const Node& quantizer) {
  const Graph& graph = editor.graph();
  const std::vector<const Node*> products = readers_of(graph, quantizer.output(0));
  const bool has_rows = std::ranges::all_of(products, [&](const Node* product) {
    return product->op_type != "ConvInteger" && weight_matrix(graph, product->input(1));
  });
  const Rows rows = has_rows ? quantize_rows(editor, editor.name_of(quantizer.input(0)))
                             : Rows{.scale = editor.scalar(1)};
  editor.remove(quantizer);
  editor.define(editor.name_of(quantizer.output(1)), "Identity", {rows.scale});
  for (const Node* product : products) {
    if (editor.spec(*product).op_type != product->op_type) {
      continue;  // Its other operand's quantizer has done it.
    }
    const bool is_fused = product->op_type == "MatMulIntegerToFloat";
    const std::size_t zero_points = is_fused ? 4 : 2;
    const std::string sums =
        has_rows ? multiply_rows(editor, rows, *product, {1, zero_points + 1})
                 : editor.add(product->op_type == "ConvInteger" ? "Conv" : "MatMul",
                              {float_operand(editor, *product, {0, zero_points}),
                               float_operand(editor, *product, {1, zero_points + 1})},
                              product->attributes);
    if (is_fused) {
      finish_fused(editor, *product, sums, editor.name_of(product->input(2)), 3, 6);
    } else {
      editor.replace(*product, "Identity", {sums});
    }
  }
}

/// Its weights are [directions, inputs, gates], with scales for each direction or for each gate
/// too.
void rewrite_lstm(Editor& editor, const Node& lstm) {
  std::vector<std::string> inputs = editor.spec(lstm).inputs;
  for (std::size_t which = 1; which <= 2; ++which) {
    const std::optional<Tensor> weights = find_constant(editor.graph(), lstm.input(which));
    if (!weights) {
      fail(ErrorCode::kInvalidArgument, "node {} has no constant weights", quote(lstm.name));
    }
    const std::string shape =
        editor.constant(Tensor::of<std::int64_t>({3}, {weights->shape()[0], -1, 1}));
    const auto by_gate = [&](std::size_t place) {
      return editor.add("Reshape", {as_float32(editor, inputs.at(place)), shape});
    };
    const std::string levels =
        editor.add("Transpose", {as_float32(editor, inputs[which])}, {{"perm", Ints{0, 2, 1}}});
    inputs[which] = editor.add(
        "Mul", {editor.add("Sub", {levels, by_gate(7 + 2 * which)}), by_gate(6 + 2 * which)});
  }
  inputs.resize(8);
  editor.replace(lstm, "LSTM", std::move(inputs), lstm.attributes);
}

}  // namespace

bool can_keep_rows_apart(const Site& site) {
  return site.is_any(
             {"com.microsoft.DynamicQuantizeMatMul", "com.microsoft.DynamicQuantizeLSTM"}) ||
         (site.is("DynamicQuantizeLinear") && has_usual_readers(*site.graph, *site.node));
}

void give_rows_their_own_scales(const Site& site, Editor& editor) {
  if (!can_keep_rows_apart(site)) {
    fail(ErrorCode::kInvalidArgument,
         "node {} ({}) is no dynamic quantization that only plain products read, so its rows "
         "cannot be kept apart; quantize the model before it is optimised, or choose other nodes "
         "with --node",
         quote(site.name()), escaped(site.node->op_type));
  }
  if (site.is("com.microsoft.DynamicQuantizeMatMul")) {
    rewrite_fused(editor, *site.node);
  } else if (site.is("com.microsoft.DynamicQuantizeLSTM")) {
    rewrite_lstm(editor, *site.node);
  } else if (!editor.is_removed(*site.node)) {
    rewrite_quantizer(editor, *site.node);
    // A product of two activations now takes both as floats, so the other's quantizer must go too.
    for (const Node* product : readers_of(*site.graph, site.node->output(0))) {
      for (const ValueId operand : {product->input(0), product->input(1)}) {
        if (const Node* other = producer_of(*site.graph, operand, "DynamicQuantizeLinear")) {
          give_rows_their_own_scales({site.graph, other, site.path}, editor);
        }
      }
    }
  }
}

}  // namespace samebit::diagnose
