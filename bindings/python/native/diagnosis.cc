#include "diagnosis.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/memory.h"
#include "base/output_file.h"
#include "diff/check/check.h"
#include "diff/check/repair.h"
#include "diff/diff.h"
#include "diff/report/report.h"
#include "formats/data/json.h"
#include "formats/model/onnx.h"
#include "formats/model/onnx_writer.h"
#include "selftest/selftest.h"

namespace samebit::python {
namespace {

using diagnose::Inputs;
using OptionalPath = std::optional<Path>;

Model load_model(nb::handle source) {
  if (!nb::isinstance<nb::bytes>(source)) {
    return formats::read_model(nb::cast<Path>(source));
  }
  const auto bytes = nb::borrow<nb::bytes>(source);
  return formats::parse_model(std::span(static_cast<const std::byte*>(bytes.data()), bytes.size()));
}

/// Copies the tensors, which then need no Python object.
Inputs to_named(nb::handle entries, const Graph& graph) {
  Inputs named;
  for (const auto [key, object] : nb::cast<nb::dict>(entries)) {
    const std::string name = to_text(key);
    const auto declared = std::ranges::find(graph.values, name, &GraphValue::name);
    if (declared == graph.values.end()) {
      fail(ErrorCode::kInvalidArgument, "the model has no tensor {}", quote(name));
    }
    Lenders lenders;
    named.push_back({name, copy_of(to_value(object, declared->type, lenders))});
  }
  return named;
}

std::vector<Inputs> to_samples(const nb::list& feeds, const Graph& graph) {
  std::vector<Inputs> samples;
  for (const nb::handle feed : feeds) {
    samples.push_back(to_named(feed, graph));
  }
  return samples;
}

/// The function gets the inputs and the names of the outputs, and returns a dict of tensors.
diagnose::Side callable_side(nb::handle function, const Graph& graph) {
  const auto record = [function, &graph](const Inputs& inputs) {
    diagnose::Recording recording = {inputs};
    with_gil([&] {
      nb::dict feed;
      for (const auto& [name, value] : inputs) {
        feed[to_str(name)] = to_object(value);
      }
      nb::list outputs;
      for (const ValueId output : graph.outputs) {
        outputs.append(to_str(graph.values[output].name));
      }
      recording.tensors = diagnose::by_name(to_named(function(feed, outputs), graph));
    });
    return recording;
  };
  return {.name = "the given function", .record = record};
}

nb::tuple to_result(const diagnose::Diagnosis& diagnosis, formats::Json json) {
  json["notes"] = diagnosis.notes;
  return nb::make_tuple(to_line(json), to_str(to_text(diagnosis)));
}

void trace(nb::handle source, const nb::list& feeds, const SessionOptions& options,
           const Path& output, const std::string& runtime, bool hashes_only) {
  InputGuard guard;
  const Model model = load_model(source);
  const std::vector<Inputs> samples = to_samples(feeds, model.graph);
  run_without_gil([&] {
    write_trace(output, diagnose::make_trace(model, samples, runtime, options), hashes_only);
  });
}

nb::tuple diff(nb::handle source, const nb::list& feeds, const SessionOptions& options,
               const nb::list& against, const OptionalPath& page, const OptionalPath& reproducers,
               std::optional<double> absolute, std::optional<double> relative) {
  InputGuard guard;
  const Model model = load_model(source);
  const std::vector<Inputs> samples = to_samples(feeds, model.graph);
  std::vector<diagnose::Side> sides;
  for (const nb::handle side : against) {
    sides.push_back(nb::isinstance<nb::str>(side)
                        ? diagnose::open_side(to_text(side), model, options)
                        : callable_side(side, model.graph));
  }
  const diagnose::Diagnosis diagnosis = without_gil(
      [&] { return diagnose::diff(model, sides, samples, options, {absolute, relative}); });
  formats::Json json = to_json(diagnosis);
  if (page) {
    write_page(*page, diagnosis);
  }
  if (reproducers) {
    json["reproducers"] = write_reproducers(*reproducers, diagnosis);
  }
  return to_result(diagnosis, std::move(json));
}

nb::tuple check(nb::handle source, const nb::list& feeds, const SessionOptions& options,
                const std::string& cause, const std::vector<std::string>& nodes,
                const OptionalPath& output) {
  InputGuard guard;
  const Model model = load_model(source);
  const std::vector<Inputs> samples = to_samples(feeds, model.graph);
  const diagnose::Diagnosis diagnosis =
      without_gil([&] { return diagnose::check(model, samples, options); });
  formats::Json json = to_json(diagnosis);
  if (output) {
    const diagnose::Repair repair = diagnose::repair(model, diagnosis, cause, nodes);
    formats::write_model(*output, repair.model);
    json["repaired"] = repair.nodes;
  }
  return to_result(diagnosis, std::move(json));
}

nb::list selftest() {
  nb::list rows;
  for (const auto& [family, kernel, target, fingerprint, expected] :
       without_gil([] { return diagnose::run_selftest([](std::string_view) {}); })) {
    rows.append(
        nb::make_tuple(to_str(family), to_str(kernel), target, fingerprint, to_str(expected)));
  }
  return rows;
}

}  // namespace

void define_diagnosis(nb::module_& module) {
  const nb::arg any;
  module.def("selftest", &selftest);
  module.def("trace", &trace);
  module.def("diff", &diff, any, any, any, any, nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg().none());
  module.def("check", &check, any, any, any, any, any, nb::arg().none());
}

}  // namespace samebit::python
