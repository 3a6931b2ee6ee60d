// The operators of ai.onnx.ml that look categories up or that make and read maps: LabelEncoder,
// CategoryMapper, OneHotEncoder, DictVectorizer, CastMap and ZipMap.
#include <algorithm>
#include <cmath>
#include <optional>

#include "base/elements.h"
#include "base/stoppable.h"
#include "numerics/cast.h"
#include "numerics/number_text.h"
#include "ops/core/axes.h"
#include "ops/core/list_attributes.h"
#include "ops/core/registry.h"
#include "ops/ml/key_index.h"
#include "ops/ml/predictor.h"

namespace samebit::ops {
namespace {

using enum ElementType;

constexpr TypeSet kLabelTypes = {kString, kInt16, kInt32, kInt64, kFloat32, kFloat64};

/// Sets each element of `output` to the value at its position, or to `fallback` if it has none.
void select(const Ints& positions, const Tensor& values, const Tensor& fallback, Tensor& output) {
  dispatch_by_size(values.type(), [&]<class Element>() {
    const auto* source = static_cast<const Element*>(values.data());
    const auto* otherwise = static_cast<const Element*>(fallback.data());
    auto* target = static_cast<Element*>(output.data());
    for (const std::int64_t position : stoppable(positions)) {
      *target++ = position == KeyIndex::kAbsent ? *otherwise : source[position];
    }
  });
}

template <class T>
Tensor single(T value) {
  return Tensor::of<T>({1}, {std::move(value)});
}

struct Table {
  Tensor keys;
  Tensor values;
};

/// CategoryMapper and opset 1's LabelEncoder map strings to integers or back, by the input's type.
Table directed_table(const Setup& setup, const Tensor& strings, const Tensor& integers) {
  return setup.input(0, {kString, kInt64}) == kString ? Table{strings, integers}
                                                      : Table{integers, strings};
}

Table category_table(Setup& setup) {
  const Tensor strings = required_list(setup, {{"cats_strings", kString}});
  const Tensor integers = required_list(setup, {{"cats_int64s", kInt64}});
  return directed_table(setup, strings, integers);
}

Table label_table(Setup& setup) {
  if (setup.opset() == 1) {
    const Tensor strings = required_list(setup, {{"classes_strings", kString}});
    return directed_table(setup, strings, Tensor::of(strings.shape(), counting_to(strings.size())));
  }
  return {required_list(setup, {{"keys_strings", kString},
                                {"keys_int64s", kInt64},
                                {"keys_floats", kFloat32},
                                {"keys_tensor"}}),
          required_list(setup, {{"values_strings", kString},
                                {"values_int64s", kInt64},
                                {"values_floats", kFloat32},
                                {"values_tensor"}})};
}

Tensor read_fallback(Setup& setup, ElementType type) {
  const std::string text = setup.find<std::string>("default_string").value_or("_Unused");
  const std::int64_t integer = setup.integer("default_int64", -1);
  const float real = setup.real("default_float", -0.0F);
  Tensor given = find_list(setup, {{"default_tensor"}});
  if (given.type() != kUndefined) {
    if (given.type() != type || given.size() != 1) {
      fail(ErrorCode::kInvalidModel, "attribute 'default_tensor' is {}, but must be one {}", given,
           type);
    }
    return given;
  }
  if (type == kString) {
    return single(text);
  }
  return numerics::cast(kFloatTypes.contains(type) ? single(real) : single(integer), type);
}

class Encoder : public ShapePreserving {
 public:
  Encoder(Setup& setup, Table (*read_table)(Setup&))
      : table_(checked(setup, read_table(setup))),
        index_(table_.keys),
        fallback_(read_fallback(setup, table_.values.type())) {
    setup.set_output(0, table_.values.type());
  }

  void run(Context& context) const override {
    select(index_.find(context.input(0)), table_.values, fallback_, context.output(0));
  }

 private:
  static Table checked(const Setup& setup, Table table) {
    setup.expect_inputs(1);
    if (setup.input(0, kLabelTypes) != table.keys.type()) {
      fail(ErrorCode::kInvalidModel, "the input is {}, but the keys are {}", setup.input(0),
           table.keys.type());
    }
    if (!kLabelTypes.contains(table.values.type())) {
      fail(ErrorCode::kInvalidModel, "the values are {}, but must be {}", table.values.type(),
           kLabelTypes);
    }
    if (table.keys.size() != table.values.size()) {
      fail(ErrorCode::kInvalidModel, "it has {} keys, but {} values", table.keys.size(),
           table.values.size());
    }
    return table;
  }

  Table table_;
  KeyIndex index_;
  Tensor fallback_;
};

class OneHotEncoder : public Operator {
 public:
  explicit OneHotEncoder(Setup& setup)
      : categories_(required_list(setup, {{"cats_strings", kString}, {"cats_int64s", kInt64}})),
        index_(categories_),
        allows_unknown_(setup.flag("zeros", true)) {
    setup.expect_inputs(1);
    setup.input(0, categories_.type() == kString ? TypeSet{kString} : kFeatureTypes);
    setup.set_output(0, kFloat32);
  }

  void infer(Shapes& shapes) const override {
    Shape shape = shapes.input(0);
    shape.push_back(categories_.size());
    shapes.set_output(0, shape);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const bool is_text = input.type() == kString;
    const Ints positions = index_.find(is_text ? input : numerics::cast(input, kInt64));
    const std::vector<double> numbers = to_doubles(is_text ? Tensor() : input);
    const std::span<float> output = context.output(0).elements<float>();
    const float zero = 0;
    fill_elements(kFloat32, &zero, std::ssize(output), output.data());
    for (const std::int64_t index : stoppable(input.size())) {
      // The cast makes 0 of NaN, which is no category at all.
      if (positions[index] != KeyIndex::kAbsent && (is_text || !std::isnan(numbers[index]))) {
        output[index * categories_.size() + positions[index]] = 1;
      } else if (!allows_unknown_) {
        fail(ErrorCode::kRunFailed, "element {} is {}, which is not one of the {} categories",
             index,
             is_text ? quote(input.elements<std::string>()[index]) : message("{}", numbers[index]),
             categories_.size());
      }
    }
  }

 private:
  Tensor categories_;
  KeyIndex index_;
  bool allows_unknown_;
};

/// Checks that the only input is a map, and returns the type of its values.
ElementType map_input(const Setup& setup, ElementType key_type, TypeSet value_types) {
  setup.expect_inputs(1);
  const Type& type = setup.input_type(0);
  if (type.kind != Type::Kind::kMap || type.element != key_type ||
      !type.contents.at(0).is_tensor() || !value_types.contains(type.contents[0].element)) {
    fail(ErrorCode::kInvalidModel, "input 0 is {}, but must be a map from {} to {}", type, key_type,
         value_types);
  }
  return type.contents[0].element;
}

const Value::Map& checked_map(const Context& context) {
  const Value::Map& map = context.input_value(0).map();
  if (map.keys.size() != map.values.size()) {
    fail(ErrorCode::kRunFailed, "the map has {} keys, but {} values", map.keys.size(),
         map.values.size());
  }
  return map;
}

class DictVectorizer : public DynamicOperator {
 public:
  explicit DictVectorizer(Setup& setup)
      : vocabulary_(
            required_list(setup, {{"string_vocabulary", kString}, {"int64_vocabulary", kInt64}})) {
    const ElementType type =
        map_input(setup, vocabulary_.type(), {kString, kInt64, kFloat32, kFloat64});
    zero_ = type == kString ? single(std::string()) : numerics::cast(single(0.0F), type);
    setup.set_output(0, type);
  }

  void run(Context& context) const override {
    const Value::Map& map = checked_map(context);
    Tensor output(zero_.type(), {1, vocabulary_.size()});
    select(KeyIndex(map.keys).find(vocabulary_), map.values, zero_, output);
    context.set_output(0, std::move(output));
  }

 private:
  Tensor vocabulary_;
  Tensor zero_;
};

template <class Number>
Tensor parse(const Tensor& texts) {
  std::vector<Number> numbers;
  for (const std::string& text : texts.elements<std::string>()) {
    const std::optional<Number> number = numerics::number_from_text<Number>(text);
    if (!number) {
      fail(ErrorCode::kRunFailed, "{} cannot be read as {}", quote(text), kElementTypeOf<Number>);
    }
    numbers.push_back(*number);
  }
  return Tensor::of(texts.shape(), numbers);
}

class CastMap : public DynamicOperator {
 public:
  explicit CastMap(Setup& setup)
      : type_(std::array{
            kFloat32, kString,
            kInt64}[setup.choice<int>("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})]),
        is_sparse_(setup.choice<bool>("map_form", {"DENSE", "SPARSE"})),
        length_(setup.integer("max_map", 1)),
        zero_(converted(single(std::string("0")))) {
    if (is_sparse_ && length_ < 0) {
      fail(ErrorCode::kInvalidModel, "attribute 'max_map' is {}, but cannot be negative", length_);
    }
    map_input(setup, kInt64, {kString, kFloat32});
    setup.set_output(0, type_);
  }

  void run(Context& context) const override {
    const Value::Map& map = checked_map(context);
    const std::span<const std::int64_t> keys = map.keys.elements<std::int64_t>();
    const Ints ranked = is_sparse_ ? Ints() : positions_by_rank(keys);
    // The output comes first, since its memory counts towards the limit.
    Tensor output(type_, {1, is_sparse_ ? length_ : std::ssize(ranked)});
    select(is_sparse_ ? positions_by_key(keys) : ranked, converted(map.values), zero_, output);
    context.set_output(0, std::move(output));
  }

 private:
  // Of equal keys, the last counts.

  Ints positions_by_key(std::span<const std::int64_t> keys) const {
    Ints positions = stoppable_vector<std::int64_t>(length_, KeyIndex::kAbsent);
    std::optional<std::int64_t> lowest_bad;
    for (const std::int64_t position : stoppable(std::ssize(keys))) {
      const std::int64_t key = keys[position];
      if (key < 0 || key >= length_) {
        lowest_bad = std::min(key, lowest_bad.value_or(key));
      } else {
        positions[key] = position;
      }
    }
    if (lowest_bad) {
      fail(ErrorCode::kRunFailed, "key {} is out of range for a max_map of {}", *lowest_bad,
           length_);
    }
    return positions;
  }

  static Ints positions_by_rank(std::span<const std::int64_t> keys) {
    Ints positions = counting_to(std::ssize(keys));
    std::ranges::sort(positions, [&](std::int64_t a, std::int64_t b) {
      return keys[a] != keys[b] ? keys[a] < keys[b] : a > b;
    });
    const auto repeats =
        std::ranges::unique(positions, {}, [&](std::int64_t a) { return keys[a]; });
    positions.erase(repeats.begin(), repeats.end());
    return positions;
  }

  Tensor converted(const Tensor& values) const {
    if (values.type() == type_) {
      return values;
    }
    if (values.type() == kString) {
      return type_ == kInt64 ? parse<std::int64_t>(values) : parse<float>(values);
    }
    if (type_ != kString) {
      return numerics::cast(values, type_);
    }
    Tensor texts(kString, values.shape());
    std::ranges::transform(values.elements<float>(), texts.elements<std::string>().begin(),
                           numerics::float_to_text<float>);
    return texts;
  }

  ElementType type_;
  bool is_sparse_;
  std::int64_t length_;
  Tensor zero_;
};

class ZipMap : public DynamicOperator {
 public:
  explicit ZipMap(Setup& setup)
      : keys_(required_list(setup,
                            {{"classlabels_strings", kString}, {"classlabels_int64s", kInt64}})) {
    const Ints positions = KeyIndex(keys_).find(keys_);
    for (std::int64_t index = 0; index < keys_.size(); ++index) {
      if (positions[index] != index) {
        fail(ErrorCode::kInvalidModel, "labels {} and {} are the same", index, positions[index]);
      }
    }
    setup.expect_inputs(1);
    const Type map{Type::Kind::kMap, keys_.type(), {Type::tensor(setup.input(0, {kFloat32}))}};
    setup.set_output(0, Type{Type::Kind::kSequence, kUndefined, {map}});
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const FeatureRows rows = feature_rows(input.shape());
    if (rows.width != keys_.size()) {
      fail(ErrorCode::kRunFailed, "a row has {} values, but there are {} labels", rows.width,
           keys_.size());
    }
    // The maps share one copy of the values, so a run that is stopped has little to free.
    const auto values = std::make_shared<const Tensor>(input.clone());
    Value::Sequence maps;
    maps.reserve(rows.count);
    for (const std::int64_t row : stoppable(rows.count, 100)) {
      const float* first = values->elements<float>().data() + row * rows.width;
      maps.emplace_back(Value::Map{keys_, Tensor::borrow(kFloat32, {rows.width}, first, values)});
    }
    context.set_output(0, Value(std::move(maps)));
  }

 private:
  Tensor keys_;
};

}  // namespace

void register_encoders(Registry& registry) {
  registry.add<CastMap>("ai.onnx.ml.CastMap");
  registry.add<Encoder, category_table>("ai.onnx.ml.CategoryMapper");
  registry.add<DictVectorizer>("ai.onnx.ml.DictVectorizer");
  registry.add<Encoder, label_table>("ai.onnx.ml.LabelEncoder");
  registry.add<OneHotEncoder>("ai.onnx.ml.OneHotEncoder");
  registry.add<ZipMap>("ai.onnx.ml.ZipMap");
}

}  // namespace samebit::ops
