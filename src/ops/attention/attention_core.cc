#include "ops/attention/attention_core.h"

#include <algorithm>
#include <cmath>

#include "base/stoppable.h"
#include "numerics/dot.h"
#include "numerics/math.h"
#include "ops/reduce/softmax.h"

namespace samebit::ops {
namespace {

/// Rough costs in nanoseconds.
constexpr double kTermCost = 2;
constexpr double kWeightCost = 20;

/// A query's place in a tensor whose first axes are batch, head and token.
struct Query {
  Query(const Shape& shape, std::int64_t row)
      : sequence(row / shape[kTokenAxis] / shape[kHeadAxis]),
        head(row / shape[kTokenAxis] % shape[kHeadAxis]),
        token(row % shape[kTokenAxis]),
        head_count(shape[kHeadAxis]) {}

  /// The first element of one token's key or value, in the head that this query's group shares.
  template <class T>
  const T* find(const Tensor& heads, std::int64_t key) const {
    const Shape& shape = heads.shape();
    const std::int64_t shared =
        sequence * shape[kHeadAxis] + head / (head_count / shape[kHeadAxis]);
    return heads.elements<T>().data() + (shared * shape[kTokenAxis] + key) * shape[kElementAxis];
  }

  std::int64_t sequence;
  std::int64_t head;
  std::int64_t token;
  std::int64_t head_count;
};

KeyRange keys_seen(const AttentionProblem& problem, const Query& query) {
  return visible_keys(problem.options, problem.sequences[query.sequence], query.token);
}

template <class T>
void to_weights(std::span<T> scores) {
  if (std::ranges::all_of(scores, [](T score) { return score == numerics::kLowest<T>; })) {
    std::ranges::fill(scores, T{0});
  } else {
    softmax_row(std::ssize(scores), 1, scores.data(), scores.data());
  }
}

/// `weights` has one element for each key in `range`.
template <class T>
void weigh_row(const Query& query, KeyRange range, const T* weights, const Tensor& values,
               T* result) {
  const std::int64_t size = values.shape()[kElementAxis];
  const T* first = query.find<T>(values, range.begin);
  for (const std::int64_t element : stoppable(size, range.count())) {
    result[element] =
        range.count() == 0 ? 0 : numerics::dot(range.count(), weights, 1, first + element, size);
  }
}

/// Works out the scores of one query after another, in one buffer.
template <class T>
class Scorer {
 public:
  explicit Scorer(const AttentionProblem& problem)
      : problem_(problem),
        size_(problem.queries.shape()[kElementAxis]),
        scale_(problem.options.scale ? *problem.options.scale : default_scale<T>(size_)) {}

  /// One score for each key in `range`.
  const T* score(const Query& query, KeyRange range, ScoreStage stage) {
    stoppable_resize(scores_, range.count());
    const T* own = query.find<T>(problem_.queries, query.token);
    const T* keys = query.find<T>(problem_.keys, range.begin);
    for (const std::int64_t key : stoppable(range.count(), size_)) {
      scores_[key] = numerics::dot(size_, own, 1, keys + key * size_, 1) * scale_;
    }
    if (const T cap = problem_.options.softcap; stage >= ScoreStage::kCapped && cap > 0) {
      for (T& score : stoppable(scores_)) {
        score = numerics::tanh(score / cap) * cap;
      }
    }
    if (stage >= ScoreStage::kBiased) {
      add_biases(query, range);
      if (problem_.blocks && range.count() > 0) {
        hide_blocks(query, range, *problem_.blocks);
      }
    }
    if (stage == ScoreStage::kWeight) {
      if (problem_.sinks) {
        scores_.push_back(problem_.sinks->elements<T>()[query.head]);
      }
      to_weights<T>(scores_);
    }
    return scores_.data();
  }

 private:
  void add_biases(const Query& query, KeyRange range) {
    const std::int64_t dropped = problem_.sequences[query.sequence].dropped_keys;
    for (const auto& [tensor, view] : problem_.biases) {
      const Strides& strides = view.strides;
      const std::span<const T> bias = tensor.template elements<T>();
      const std::int64_t row = view.offset + query.sequence * strides[kBatchAxis] +
                               query.head * strides[kHeadAxis] + query.token * strides[kTokenAxis];
      for (std::int64_t key = range.begin; key < range.end; ++key) {
        scores_[key - range.begin] += bias[row + (dropped + key) * strides.back()];
      }
    }
  }

  void hide_blocks(const Query& query, KeyRange range, const BlockMask& mask) {
    const Shape& shape = mask.is_seen.shape();
    const std::int64_t position = problem_.sequences[query.sequence].first_position + query.token;
    const std::int64_t row = query.head % shape[0] * shape[1] + position / mask.block_size;
    const bool* is_seen = &mask.is_seen.elements<bool>()[row * shape[2]];
    for (const std::int64_t key : stoppable(range.count())) {
      if (!is_seen[(range.begin + key) / mask.block_size]) {
        scores_[key] = numerics::kLowest<T>;
      }
    }
  }

  const AttentionProblem& problem_;
  std::int64_t size_;
  T scale_;
  std::vector<T> scores_;
};

/// Calls `body<T>(begin, end)` for ranges of the rows along the last axis of `result`. A row takes
/// `keys` weights and as many dot products of `terms` terms.
template <class Body>
void for_rows(const Tensor& result, std::int64_t keys, std::int64_t terms, ThreadTeam& threads,
              const Body& body) {
  if (result.size() == 0) {
    return;
  }
  const double cost =
      static_cast<double>(keys) * (kWeightCost + kTermCost * static_cast<double>(terms));
  threads.for_ranges(result.size() / result.shape().back(), cost,
                     [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                       dispatch_float(result.type(),
                                      [&]<class T>() { body.template operator()<T>(begin, end); });
                     });
}

}  // namespace

template <class T>
T default_scale(std::int64_t head_size) {
  return 1 / std::sqrt(static_cast<T>(std::max<std::int64_t>(head_size, 1)));
}

template float default_scale(std::int64_t);
template double default_scale(std::int64_t);

std::optional<float> nonzero_scale(Setup& setup) {
  const float scale = setup.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

Shape score_shape(const Shape& queries, const Shape& keys, const Shape& values) {
  if (keys[kBatchAxis] != queries[kBatchAxis] || keys[kElementAxis] != queries[kElementAxis]) {
    fail(ErrorCode::kRunFailed,
         "as heads, the queries are {} and the keys {}, but batch and head size must agree",
         queries, keys);
  }
  if (keys.slice(0, kElementAxis) != values.slice(0, kElementAxis)) {
    fail(ErrorCode::kRunFailed,
         "as heads, the keys are {} and the values {}, but only head size may differ", keys,
         values);
  }
  const std::int64_t shared = keys[kHeadAxis];
  if (shared == 0 ? queries[kHeadAxis] != 0 : queries[kHeadAxis] % shared != 0) {
    fail(ErrorCode::kRunFailed, "{} query heads cannot share {} key heads equally",
         queries[kHeadAxis], shared);
  }
  return {queries[kBatchAxis], queries[kHeadAxis], queries[kTokenAxis], keys[kTokenAxis]};
}

Shape result_shape(const Shape& queries, const Shape& values) {
  return {queries[kBatchAxis], queries[kHeadAxis], queries[kTokenAxis], values[kElementAxis]};
}

KeyRange visible_keys(const AttentionOptions& options, const SequenceExtent& extent,
                      std::int64_t token) {
  const std::int64_t position = extent.first_position + token;
  KeyRange range = {extent.begin_key, extent.end_key};
  // Each comparison comes first, so that the widest window overflows nothing.
  if (options.keys_before >= 0 && options.keys_before < position - range.begin) {
    range.begin = position - options.keys_before;
  }
  if (options.keys_after >= 0 && options.keys_after < range.end - position) {
    range.end = position + options.keys_after + 1;
  }
  return token < extent.query_count && range.count() > 0 ? range : KeyRange{0, 0};
}

Tensor attend(const AttentionProblem& problem, ThreadTeam& threads) {
  const Shape& queries = problem.queries.shape();
  const Shape& values = problem.values.shape();
  Tensor result(problem.queries.type(), result_shape(queries, values));
  for_rows(result, values[kTokenAxis], queries.back() + values.back(), threads,
           [&]<class T>(std::int64_t begin, std::int64_t end) {
             Scorer<T> scorer(problem);
             for (std::int64_t row = begin; row < end; ++row) {
               const Query query(queries, row);
               const KeyRange range = keys_seen(problem, query);
               weigh_row(query, range, scorer.score(query, range, ScoreStage::kWeight),
                         problem.values, &result.elements<T>()[row * values.back()]);
             }
           });
  return result;
}

Tensor attention_scores(const AttentionProblem& problem, ScoreStage stage, ThreadTeam& threads,
                        float unseen) {
  const Shape& queries = problem.queries.shape();
  const std::int64_t keys = problem.keys.shape()[kTokenAxis];
  Tensor result(problem.queries.type(),
                score_shape(queries, problem.keys.shape(), problem.values.shape()));
  for_rows(result, keys, queries.back(), threads,
           [&]<class T>(std::int64_t begin, std::int64_t end) {
             Scorer<T> scorer(problem);
             for (std::int64_t row = begin; row < end; ++row) {
               const Query query(queries, row);
               const KeyRange range =
                   stage < ScoreStage::kBiased ? KeyRange{0, keys} : keys_seen(problem, query);
               T* scores = &result.elements<T>()[row * keys];
               std::fill_n(scores, keys, stage == ScoreStage::kWeight ? 0 : unseen);
               std::copy_n(scorer.score(query, range, stage), range.count(), scores + range.begin);
             }
           });
  return result;
}

Tensor scores_to_weights(const Tensor& scores, ThreadTeam& threads) {
  const std::int64_t keys = scores.shape().back();
  Tensor weights = scores.clone();
  for_rows(weights, keys, 0, threads, [&]<class T>(std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      to_weights(weights.elements<T>().subspan(row * keys, keys));
    }
  });
  return weights;
}

Tensor weigh_values(const Tensor& weights, const Tensor& values, ThreadTeam& threads) {
  const std::int64_t keys = weights.shape().back();
  const std::int64_t size = values.shape()[kElementAxis];
  Tensor result(values.type(), result_shape(weights.shape(), values.shape()));
  for_rows(result, keys, size, threads, [&]<class T>(std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      weigh_row(Query(weights.shape(), row), {0, keys}, weights.elements<T>().data() + row * keys,
                values, &result.elements<T>()[row * size]);
    }
  });
  return result;
}

}  // namespace samebit::ops
