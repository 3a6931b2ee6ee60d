#include "ops/generation/token_rules.h"

#include <algorithm>
#include <limits>
#include <set>

#include "numerics/log_sum_exp.h"
#include "ops/core/arguments.h"

namespace samebit::ops {
namespace {

/// Finite, so that a row in which all is banned still has a softmax.
constexpr float kBanned = std::numeric_limits<float>::lowest();

/// Bans the tokens from `begin` up to, but without, `end`, as far as the vocabulary has them.
void ban(std::span<float> scores, std::int64_t begin, std::int64_t end) {
  const auto first = std::clamp<std::int64_t>(begin, 0, std::ssize(scores));
  stoppable_fill(scores.data() + first,
                 std::clamp<std::int64_t>(end, first, std::ssize(scores)) - first, kBanned);
}

void ban_token(std::span<float> scores, std::int64_t token) {
  ban(scores, token, token + 1);
}

void ban_masked(std::span<float> scores, const Tensor& mask, std::int64_t row) {
  for (const std::size_t token : stoppable(scores.size())) {
    if (mask.elements<std::int32_t>()[row * scores.size() + token] == 0) {
      scores[token] = kBanned;
    }
  }
}

void penalise_repeats(std::span<float> scores, const Tokens& sequence, float penalty) {
  std::set<std::int32_t> seen;
  for (const std::int32_t token : stoppable(sequence, 20)) {
    if (token >= 0 && token < std::ssize(scores) && seen.insert(token).second) {
      scores[token] = scores[token] < 0 ? scores[token] * penalty : scores[token] / penalty;
    }
  }
}

/// Bans each token that would end a run of `length` tokens which the sequence has already.
void ban_repeated_runs(std::span<float> scores, const Tokens& sequence, std::int64_t length) {
  for (const std::int64_t first : stoppable(std::ssize(sequence) - length + 1, length)) {
    if (std::equal(sequence.end() - (length - 1), sequence.end(), sequence.begin() + first)) {
      ban_token(scores, sequence[first + length - 1]);
    }
  }
}

/// Timestamps come in pairs and never fall, and one comes whenever they outweigh each other token.
void apply_timestamp_rules(std::span<float> scores, const Tokens& sequence,
                           const TimestampTokens& special, std::int64_t end_token) {
  constexpr std::int64_t kLatestFirstTimestamp = 50;
  const std::int64_t count = std::ssize(scores);
  const std::int64_t first = special.first_timestamp;
  if (first < 1 || first >= count) {
    fail(ErrorCode::kRunFailed, "beginning_timestamp_token_id is {}, but there are {} tokens",
         first, count);
  }
  const auto is_timestamp = [&](std::int32_t token) { return token >= first; };
  const bool has_text = std::any_of(sequence.begin(), sequence.end() - 1, is_timestamp);
  ban_token(scores, special.no_timestamps);
  ban_token(scores, special.start_of_language_model);
  if (has_text) {
    for (const std::int64_t token : {special.start, special.translate, special.transcribe}) {
      ban_token(scores, token);
    }
  } else {
    ban(scores, first + kLatestFirstTimestamp + 1, count);
  }
  const bool is_unpaired =
      is_timestamp(sequence.back()) && has_text && !is_timestamp(sequence.end()[-2]);
  if (is_unpaired) {
    ban(scores, 0, end_token);
  } else if (is_timestamp(sequence.back())) {
    ban(scores, first, count);
  }
  if (const auto latest = std::find_if(sequence.rbegin(), sequence.rend(), is_timestamp);
      latest != sequence.rend()) {
    ban(scores, first, std::int64_t{*latest} + (is_unpaired ? 0 : 1));
  }
  const std::span<float> timestamps = scores.subspan(first);
  const auto largest = numerics::largest_of<float>(timestamps, count - first);
  if (numerics::shifted_log_sum_exp(timestamps, count - first, largest) + largest >
      numerics::largest_of<float>(scores, first)) {
    ban(scores, 0, first);
  }
}

}  // namespace

void TokenRules::check(std::int64_t prompts, std::int64_t vocabulary) const {
  const auto expect = [](const Tensor* mask, const Shape& shape, std::string_view name) {
    if (mask != nullptr) {
      expect_shape(mask->shape(), shape, name);
    }
  };
  expect(allowed, {vocabulary}, "vocab_mask");
  expect(allowed_first, {prompts, vocabulary}, "prefix_vocab_mask");
  expect(present, {prompts, vocabulary}, "presence_mask");
}

void TokenRules::apply(const Tokens& sequence, std::int64_t prompt, bool is_first,
                       std::span<float> scores) const {
  if (repetition_penalty != 1) {
    penalise_repeats(scores, sequence, repetition_penalty);
  }
  if (unrepeated_length > 0) {
    ban_repeated_runs(scores, sequence, unrepeated_length);
  }
  if (allowed != nullptr) {
    ban_masked(scores, *allowed, 0);
  }
  if (allowed_first != nullptr && is_first) {
    ban_masked(scores, *allowed_first, prompt);
  }
  if (std::ssize(sequence) < min_length) {
    ban_token(scores, end_token);
  }
  for (const std::size_t token : stoppable(scores.size(), 2)) {
    if (temperature > 0) {
      scores[token] /= temperature;
    }
    if (present != nullptr) {
      scores[token] -=
          static_cast<float>(present->elements<std::int32_t>()[prompt * scores.size() + token]) *
          presence_penalty;
    }
  }
  if (timestamps) {
    apply_timestamp_rules(scores, sequence, *timestamps, end_token);
  }
}

}  // namespace samebit::ops
