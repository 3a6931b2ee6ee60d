#include "testing/operator_tester.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/strides.h"
#include "base/system.h"
#include "base/type_set.h"
#include "cuda/fusions.h"
#include "formats/model/onnx_writer.h"
#include "runtime/engine.h"

namespace samebit::testing {
namespace {

/// With `as_weights`, every input but the first is an initializer.
template <class Case>
Sketch sketch_of(const Case& row, std::size_t output_count, bool as_weights) {
  Sketch sketch(row.opset);
  std::vector<std::string> names;
  for (const Tensor& input : row.inputs) {
    if (input.type() == ElementType::kUndefined) {
      names.emplace_back();
    } else {
      names.push_back(as_weights && !names.empty() ? sketch.constant(input) : sketch.input(input));
    }
  }
  for (const std::string& name :
       sketch.node_with_outputs(output_count, row.op_type, names, row.attributes)) {
    sketch.output(name);
  }
  return sketch;
}

std::string show_element(const Tensor& tensor, std::int64_t index) {
  if (tensor.type() == ElementType::kString) {
    return quote(tensor.elements<std::string>()[index]);
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, advance(tensor.data(), tensor.type(), index),
              std::min(size_of(tensor.type()), sizeof(bits)));
  std::string number;
  if ((kNumberTypes - kHalfTypes).contains(tensor.type())) {
    dispatch_number(tensor.type(),
                    [&]<class T>() { number = message("{} = ", tensor.elements<T>()[index]); });
  }
  return message("{}{:#x}", number, bits);
}

bool same_element(const Tensor& actual, const Tensor& expected, std::int64_t index,
                  double tolerance) {
  const ElementType type = expected.type();
  if (type == ElementType::kString) {
    return actual.elements<std::string>()[index] == expected.elements<std::string>()[index];
  }
  bool same = std::memcmp(advance(actual.data(), type, index),
                          advance(expected.data(), type, index), size_of(type)) == 0;
  if (!same && tolerance > 0 && (kFloatTypes - kHalfTypes).contains(type)) {
    dispatch_float(type, [&]<class T>() {
      const double wanted = expected.elements<T>()[index];
      const double error = std::abs(actual.elements<T>()[index] - wanted);
      same = std::isfinite(wanted) && error <= tolerance * std::max(1.0, std::abs(wanted));
    });
  }
  return same;
}

/// The fuzzer of graphs starts from the models of the unit tests, with their inputs as defaults.
void save_seed(const Sketch& sketch, const std::filesystem::path& folder) {
  Model model = sketch.model();
  for (const auto& [name, value] : sketch.inputs()) {
    std::ranges::find(model.graph.values, name, &GraphValue::name)->constant = value.tensor();
  }
  for (const Node& node : model.graph.nodes) {
    model.metadata.opsets[node.domain] = node.opset;
  }
  const std::string bytes = formats::serialize_model(model);
  std::ofstream(folder / std::to_string(std::hash<std::string>()(bytes)), std::ios::binary)
      << bytes;
}

}  // namespace

Session session_for(const Sketch& sketch, const SessionOptions& options) {
  static const std::optional<std::string> seeds = environment_variable("SAMEBIT_SEED_FOLDER");
  if (seeds) {
    error_of([&] { save_seed(sketch, *seeds); });
  }
  return Session(std::make_shared<const Engine>(sketch.model(), options));
}

std::vector<Value> run_everywhere(const Sketch& sketch, const std::vector<int>& thread_counts) {
  std::vector<Value> expected =
      session_for(sketch, {.backend = "reference", .threads = 1}).run(sketch.inputs());
  const auto expect_the_same = [&](const SessionOptions& options) {
    const std::vector<Value> actual = session_for(sketch, options).run(sketch.inputs());
    for (std::size_t index = 0; index < expected.size(); ++index) {
      EXPECT_TRUE(same_tensor(actual.at(index).tensor(), expected[index].tensor()))
          << "output " << index << " on " << options.backend << " " << options.target << " with "
          << options.threads << " threads";
    }
  };
  for (const std::string& target : targets()) {
    for (const int threads : thread_counts) {
      expect_the_same({.target = target, .threads = threads});
    }
  }
  if (cuda::has_gpu()) {
    // This one keeps the GPU started, which takes a real one longer than most tests do.
    static const Session first = session_for(sketch, {.backend = "cuda", .threads = 1});
    expect_the_same({.backend = "cuda", .threads = 1});
  }
  return expected;
}

void expect_outputs(const std::vector<OperatorCase>& cases) {
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const OperatorCase& row = cases[index];
    for (const bool as_weights : {false, true}) {
      SCOPED_TRACE(message("row {}, {}{}", index, row.op_type, as_weights ? " with weights" : ""));
      const std::string error = error_of([&] {
        const std::vector<Value> outputs =
            run_everywhere(sketch_of(row, row.outputs.size(), as_weights));
        for (std::size_t output = 0; output < outputs.size(); ++output) {
          EXPECT_TRUE(same_tensor(outputs[output].tensor(), row.outputs[output], row.tolerance))
              << "output " << output;
        }
      });
      EXPECT_EQ(error, "");
    }
  }
}

void expect_errors(const std::vector<ErrorCase>& cases) {
  for (const ErrorCase& row : cases) {
    for (const char* backend : {"reference", "cpu"}) {
      for (const bool as_weights : {false, true}) {
        const Sketch sketch = sketch_of(row, row.output_count, as_weights);
        const std::string error = error_of(
            [&] { session_for(sketch, {.backend = backend, .threads = 1}).run(sketch.inputs()); });
        EXPECT_TRUE(contains(error, row.message)) << row.op_type << " on " << backend;
      }
    }
  }
}

::testing::AssertionResult same_tensor(const Tensor& actual, const Tensor& expected,
                                       double tolerance) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << message("got {}, expected {}", actual, expected);
  }
  for (std::int64_t index = 0; index < expected.size(); ++index) {
    if (!same_element(actual, expected, index, tolerance)) {
      return ::testing::AssertionFailure()
             << message("element {} of {} is {}, expected {}", index, expected,
                        show_element(actual, index), show_element(expected, index));
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos) {
    return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
  }
  return ::testing::AssertionSuccess();
}

Tensor floats(Shape shape, const std::vector<float>& elements) {
  return Tensor::of(std::move(shape), elements);
}

Tensor doubles(Shape shape, const std::vector<double>& elements) {
  return Tensor::of(std::move(shape), elements);
}

Tensor int64s(Shape shape, const std::vector<std::int64_t>& elements) {
  return Tensor::of(std::move(shape), elements);
}

Tensor list(const std::vector<std::int64_t>& elements) {
  return int64s({std::ssize(elements)}, elements);
}

Tensor from_bits(ElementType type, Shape shape, const std::vector<std::uint64_t>& elements) {
  Tensor tensor(type, std::move(shape));
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    std::memcpy(advance(tensor.data(), type, index), &elements.at(index), size_of(type));
  }
  return tensor;
}

}  // namespace samebit::testing
