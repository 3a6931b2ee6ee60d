// LinearAttention and GatedDeltaNet. Threads share out the heads. The columns of a head's state are
// independent, so a run of tokens passes one band of them while that stays in the cache.

#include <algorithm>
#include <array>

#include "base/memory.h"
#include "cpu/bound_inputs.h"
#include "cpu/recurrent/kernels.h"
#include "cpu/step.h"
#include "numerics/order.h"
#include "ops/attention/linear_state.h"

namespace samebit::cpu {
namespace {

using ops::LinearRecurrence;
using enum LinearRecurrence::Output;
using Layout = LinearRecurrence::Layout;

constexpr Index kTokensAtOnce = 32;
/// Keeps one call of the kernel short enough for a run to stop.
constexpr Index kMostQueries = 64;

class LinearAttentionStep final : public NodeStep<LinearRecurrence> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const std::optional<Layout> found = find_layout(binder);
    if (!found || found->rows > numerics::kDotBlock || found->queries > kMostQueries ||
        std::min({found->batch, found->tokens, found->rows, found->columns}) == 0) {
      std::vector<Shape> shapes;
      for (const ValueId output : node_.outputs) {
        shapes.push_back(output == kNoValue ? Shape() : binder.shape(output));
      }
      bind_definition(graph_, id_, shapes, binder);
      return;
    }
    const Layout layout = *found;
    const Index state_size = layout.rows * layout.columns;
    const Index heads = layout.batch * layout.heads;
    const Strides strides = {layout.heads * state_size, state_size,
                             layout.is_transposed ? 1 : layout.columns,
                             layout.is_transposed ? layout.columns : 1};
    const ValueId past_value = node_.input(layout.past_state);
    const Address past = past_value == kNoValue ? Address() : binder.read(past_value, strides);
    const BoundInputs inputs(graph_, id_, binder);
    const Address result = binder.write_row_major(node_.outputs[kResult]);
    const Address present = node_.output(kPresentState) == kNoValue
                                ? binder.scratch(heads * state_size * sizeof(float))
                                : binder.write(node_.outputs[kPresentState], strides);
    const Index scratch_size = round_up<Index>(
        layout.rows * (band_width() + kTokensAtOnce * LinearRecurrence::kScratchPerRow),
        band_width());
    const Address scratch = binder.scratch(binder.thread_count() * scratch_size * sizeof(float));
    const double flops = static_cast<double>(5 + 2 * layout.queries) *
                         static_cast<double>(state_size) * static_cast<double>(layout.tokens);
    binder.emit("linear attention", flops * static_cast<double>(heads),
                [=, this](const Frame& frame) {
                  const Places places{frame.at<float>(past), frame.at<float>(present),
                                      frame.at<float>(result)};
                  inputs.with_context(frame, [&](const ops::Context& context) {
                    frame.threads.for_ranges(
                        heads, 100 + flops / 40, [&](Index begin, Index end, int worker) {
                          for (Index head = begin; head < end; ++head) {
                            follow_head(context, layout, places, head,
                                        frame.at<float>(scratch) + worker * scratch_size);
                          }
                        });
                  });
                });
  }

 private:
  struct Places {
    const float* past;
    float* present;
    float* result;
  };

  Index band_width() const { return kStateBandVectors * kernels_.lanes; }

  std::optional<Layout> find_layout(Binder& binder) const {
    std::vector<Value> values(node_.inputs.size());
    std::vector<const Value*> inputs(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (const Tensor* outline = binder.argument(node_.inputs[index])) {
        values[index] = *outline;
        inputs[index] = &values[index];
      }
    }
    return op_.layout(ops::Shapes(inputs, {}));
  }

  /// `index` counts the heads of the whole batch.
  void follow_head(const ops::Context& context, const Layout& layout, const Places& places,
                   Index index, float* scratch) const {
    const Index state_size = layout.rows * layout.columns;
    const Index head = index % layout.heads;
    std::array<LinearRecurrence::Token, kTokensAtOnce> given;
    std::array<StateToken, kTokensAtOnce> tokens{};
    StateBand band{.rows = layout.rows,
                   .stride = layout.columns,
                   .present = places.present + index * state_size,
                   .work = scratch,
                   .tokens = tokens.data(),
                   .queries = layout.queries,
                   .scale = layout.scale};
    if (places.past == nullptr) {
      stoppable_fill(band.present, state_size, 0.0F);
    }
    band.past = places.past == nullptr ? band.present : places.past + index * state_size;
    for (Index done = 0; done < layout.tokens; done += kTokensAtOnce) {
      const Index first = index / layout.heads * layout.tokens + done;
      band.token_count = std::min(kTokensAtOnce, layout.tokens - done);
      op_.read_tokens(context, head, first, std::span(given).first(band.token_count),
                      scratch + layout.rows * band_width());
      for (Index place = 0; place < band.token_count; ++place) {
        const LinearRecurrence::Token& token = given[place];
        const Index result_head = ((first + place) * layout.heads + head) * layout.queries;
        tokens[place] = {.factors = token.factors,
                         .key = token.key,
                         .value = token.value,
                         .queries = token.queries,
                         .corrects = token.rate.has_value(),
                         .rate = token.rate.value_or(0),
                         .results = places.result + result_head * layout.columns};
      }
      for (Index column = 0; column < layout.columns; column += band.columns) {
        check_stop();
        const Index left = layout.columns - column;
        band.first_column = column;
        band.columns = left >= band_width() ? band_width() : std::min(left, kernels_.lanes);
        kernels_.recurrent->follow_tokens(band);
      }
      band.past = band.present;
    }
  }
};

}  // namespace

std::optional<Claim> claim_linear_attention(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  if (claimer.float_operator<LinearRecurrence>(id) == nullptr || node.output(kResult) == kNoValue ||
      node.output(kRecord) != kNoValue) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<LinearAttentionStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
