#include "generation.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "base/float_mode.h"
#include "base/format.h"
#include "formats/model/onnx.h"
#include "inspect/summary.h"
#include "runtime/sampler.h"

namespace samebit::python {
namespace {

template <class T>
using NumpyVector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Sampler sampler_of(nb::handle settings) {
  const StandardFloatMode mode;
  return {.temperature = static_cast<float>(nb::cast<double>(settings.attr("temperature"))),
          .top_k = nb::cast<std::int64_t>(settings.attr("top_k")),
          .top_p = nb::cast<double>(settings.attr("top_p")),
          .seed = nb::cast<std::uint64_t>(settings.attr("seed"))};
}

}  // namespace

void define_generation(nb::module_& module) {
  module.def("draw_token", [](nb::handle sampler, const NumpyVector<const float>& logits,
                              std::uint64_t position) {
    return draw_token(sampler_of(sampler), {logits.data(), logits.size()}, position);
  });
  module.def("weigh_tokens", [](nb::handle sampler, const NumpyVector<const float>& logits,
                                const NumpyVector<std::int32_t>& weights) {
    if (weights.size() != logits.size()) {
      fail(ErrorCode::kInvalidArgument, "there must be one weight for each logit");
    }
    weigh_tokens(sampler_of(sampler), {logits.data(), logits.size()},
                 {weights.data(), weights.size()});
  });
  module.def("count_operators", [](const std::filesystem::path& path) {
    return diagnose::summarize(formats::read_model(path, /*copies_files=*/false).graph).operators;
  });
}

}  // namespace samebit::python
