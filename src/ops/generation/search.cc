#include "ops/generation/search.h"

#include <limits>

#include "ops/core/arguments.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

constexpr std::size_t kMaxLength = 1;
constexpr std::size_t kMinLength = 2;

/// The indices of the masks, less that of repetition_penalty.
enum MaskInput : std::size_t { kAllowed = 1, kAllowedFirst, kAttentionMask };

}  // namespace

std::int64_t read_token(Setup& setup, std::string_view name, bool is_required) {
  constexpr IntegerBounds kBounds = {-1, std::numeric_limits<std::int32_t>::max()};
  return is_required ? setup.integer_within(name, kBounds)
                     : setup.integer_within(name, kBounds, -1);
}

Search::Search(Setup& setup, ModelKind usual_kind, std::size_t penalty)
    : model_(setup, usual_kind),
      penalty_(penalty),
      end_token_(read_token(setup, "eos_token_id", true)),
      unrepeated_length_(setup.integer("no_repeat_ngram_size", 0)),
      vocabulary_(setup.integer("vocab_size", -1)) {
  setup.input(kMaxLength, {ElementType::kInt32});
  setup.optional_inputs(
      {kMinLength, penalty + kAllowed, penalty + kAllowedFirst, penalty + kAttentionMask},
      {ElementType::kInt32});
  setup.optional_input(penalty, kNarrowFloatTypes);
  setup.set_output(0, ElementType::kInt32);
}

Prompt Search::read_prompt(const Context& context) const {
  return {.input = &context.input(0),
          .mask = input_or_null(context, penalty_ + kAttentionMask),
          .decoder_tokens = nullptr,
          .max_length = only_element<std::int64_t>(context.input(kMaxLength), "max_length")};
}

TokenRules Search::read_rules(const Context& context) const {
  const float penalty =
      optional_element<float>(context, penalty_, "repetition_penalty").value_or(1);
  if (!(penalty > 0)) {
    fail(ErrorCode::kRunFailed, "repetition_penalty is {}, but must be positive", penalty);
  }
  return {
      .end_token = end_token_,
      .min_length = optional_element<std::int64_t>(context, kMinLength, "min_length").value_or(0),
      .unrepeated_length = unrepeated_length_,
      .repetition_penalty = penalty,
      .allowed = input_or_null(context, penalty_ + kAllowed),
      .allowed_first = input_or_null(context, penalty_ + kAllowedFirst)};
}

Tensor Search::next_logits(Decoder& decoder, ThreadTeam& threads) const {
  Tensor logits = decoder.predict();
  if (vocabulary_ > logits.shape()[1]) {
    fail(ErrorCode::kRunFailed, "vocab_size is {}, but there are logits for {} tokens", vocabulary_,
         logits.shape()[1]);
  }
  return vocabulary_ > 0 ? cut(logits, 1, 0, vocabulary_, threads) : logits;
}

Tensor Search::padded(const Shape& shape) const {
  Tensor tokens(ElementType::kInt32, shape);
  stoppable_fill(tokens.elements<std::int32_t>().data(), tokens.size(), model_.pad_token);
  return tokens;
}

}  // namespace samebit::ops
