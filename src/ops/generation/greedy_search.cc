// GreedySearch and Sampling, which follow one sequence for each prompt.

#include <algorithm>
#include <cmath>
#include <vector>

#include "numerics/log_sum_exp.h"
#include "numerics/random.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"
#include "ops/generation/search.h"
#include "ops/reduce/ranking.h"

namespace samebit::ops {
namespace {

class SingleSearch : public Search {
 protected:
  explicit SingleSearch(Setup& setup) : Search(setup, ModelKind::kGpt, 3) {}

  /// Picks a token from the scores, which it may change. It is also told where in the output the
  /// token will lie.
  using Chooser = FunctionRef<std::int64_t(std::span<float>, std::int64_t)>;

  /// Sets the first output, and returns the last step's scores.
  Tensor generate(Context& context, const TokenRules& rules, Chooser choose) const {
    const Prompt prompt = read_prompt(context);
    Decoder decoder(model(), prompt, context.services());
    const std::int64_t rows = std::ssize(decoder.sequences());
    const std::int64_t given = std::ssize(decoder.sequences().front());
    Tensor output = padded({rows, prompt.max_length});
    std::vector<bool> has_ended(rows);
    Tensor scores;
    for (std::int64_t length = given;
         length < prompt.max_length && std::ranges::count(has_ended, true) < rows; ++length) {
      scores = next_logits(decoder, context.threads());
      rules.check(rows, scores.shape()[1]);
      Tokens tokens;
      for (const std::int64_t row : stoppable(rows, 20 * scores.shape()[1] + length)) {
        rules.apply(decoder.sequences()[row], row, length == given, row_of(scores, row));
        const std::int64_t token =
            has_ended[row] ? end_token()
                           : choose(row_of(scores, row), row * prompt.max_length + length);
        has_ended[row] = token == end_token();
        tokens.push_back(has_ended[row] ? model().pad_token : static_cast<std::int32_t>(token));
      }
      decoder.extend(counting_to(rows), tokens);
    }
    for (const std::int64_t row : stoppable(rows, prompt.max_length)) {
      std::ranges::copy(decoder.sequences()[row],
                        &output.elements<std::int32_t>()[row * prompt.max_length]);
    }
    context.set_output(0, output);
    return scores;
  }
};

class GreedySearch : public SingleSearch {
 public:
  explicit GreedySearch(Setup& setup) : SingleSearch(setup) { setup.expect_inputs(2, 7); }

  void run(Context& context) const override {
    generate(context, read_rules(context), [](std::span<float> scores, std::int64_t /*place*/) {
      return best_indices(scores, 1)[0];
    });
  }
};

class Sampling : public SingleSearch {
 public:
  explicit Sampling(Setup& setup)
      : SingleSearch(setup),
        temperature_(setup.real("temperature", 1)),
        presence_penalty_(setup.real("presence_penalty", 0)),
        share_(setup.real("top_p", 0)),
        filtered_(setup.real("filter_value", -1e20F)),
        fewest_(setup.integer("min_tokens_to_keep", 0)),
        is_custom_(setup.flag("custom")) {
    setup.expect_inputs(2, kSeed + 1);
    setup.optional_inputs({kPresent, kSeed}, {ElementType::kInt32});
    setup.is_random();
    setup.set_output(1, ElementType::kFloat32);
  }

  void run(Context& context) const override {
    TokenRules rules = read_rules(context);
    rules.temperature = temperature_;
    rules.presence_penalty = presence_penalty_;
    rules.present = input_or_null(context, kPresent);
    const Randomness randomness = context.services().randomness();
    const std::optional<std::int32_t> seed = optional_element<std::int32_t>(context, kSeed, "seed");
    // A caller who gives the seed with each run expects the same text for the same seed.
    const numerics::RandomStream numbers(
        seed ? static_cast<std::uint32_t>(*seed) : randomness.session_seed, randomness.place,
        seed ? 0 : randomness.run_index);
    context.set_output(
        1, generate(context, rules, [&](std::span<float> scores, std::int64_t place) {
          keep_likeliest(scores);
          const std::vector<double> totals =
              running_weights(scores, counting_to(std::ssize(scores)));
          // A product with a number below 1 rounds to less than the total, so a token is found.
          return std::int64_t{
              std::ranges::upper_bound(totals, numbers.uniform(place) * totals.back()) -
              totals.begin()};
        }));
  }

 private:
  enum Input : std::size_t { kPresent = 7, kSeed };

  /// The sums of the first one, two and so on of the tokens' softmax weights, taken in `order`.
  static std::vector<double> running_weights(std::span<const float> scores, const Ints& order) {
    const auto largest = numerics::largest_of<float>(scores, std::ssize(scores));
    if (!std::isfinite(largest)) {
      fail(ErrorCode::kRunFailed, "no token can be drawn, since the largest score is {}", largest);
    }
    std::vector<double> totals;
    double total = 0;
    for (const std::int64_t token : stoppable(order, 20)) {
      total += numerics::softmax_weight(scores[token] - largest);
      totals.push_back(total);
    }
    return totals;
  }

  /// Filters out each token whose betters already have the share `top_p` of the weight.
  void keep_likeliest(std::span<float> scores) const {
    if (share_ >= 1) {
      return;
    }
    const Ints order = best_indices(scores, std::ssize(scores));
    const std::vector<double> totals = running_weights(scores, order);
    const double enough = share_ * totals.back();
    for (const std::int64_t rank : stoppable(std::ssize(order))) {
      if (rank > 0 && (is_custom_ ? totals[rank - 1] > enough
                                  : totals[rank - 1] >= enough && rank >= fewest_)) {
        scores[order[rank]] = filtered_;
      }
    }
  }

  float temperature_;
  float presence_penalty_;
  float share_;
  float filtered_;
  std::int64_t fewest_;
  bool is_custom_;
};

}  // namespace

void register_greedy_search(Registry& registry) {
  registry.add<GreedySearch>("com.microsoft.GreedySearch");
  registry.add<Sampling>("com.microsoft.Sampling");
}

}  // namespace samebit::ops
