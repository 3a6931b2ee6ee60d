// The base of GreedySearch, Sampling, BeamSearch and WhisperBeamSearch, which each run a language
// model's subgraphs until its sequences end. They differ in how they choose the next tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/generation/decoder.h"
#include "ops/generation/token_rules.h"

namespace samebit::ops {

class Search : public DynamicOperator {
 protected:
  /// `penalty` is the index of repetition_penalty, which the three masks follow.
  Search(Setup& setup, ModelKind usual_kind, std::size_t penalty);

  const LanguageModel& model() const { return model_; }
  std::int64_t end_token() const { return end_token_; }

  Prompt read_prompt(const Context& context) const;
  TokenRules read_rules(const Context& context) const;
  /// The decoder's next logits, without any columns beyond the vocabulary. The caller owns them.
  Tensor next_logits(Decoder& decoder, ThreadTeam& threads) const;
  /// An int32 tensor that holds only padding.
  Tensor padded(const Shape& shape) const;

  static const Tensor* input_or_null(const Context& context, std::size_t index) {
    return context.has_input(index) ? &context.input(index) : nullptr;
  }
  static std::span<float> row_of(Tensor& scores, std::int64_t row) {
    return scores.elements<float>().subspan(row * scores.shape().back(), scores.shape().back());
  }

 private:
  LanguageModel model_;
  std::size_t penalty_;
  std::int64_t end_token_;
  std::int64_t unrepeated_length_;
  std::int64_t vocabulary_;
};

/// An attribute that names a token, or -1 if it is absent and not required.
std::int64_t read_token(Setup& setup, std::string_view name, bool is_required = false);

}  // namespace samebit::ops
