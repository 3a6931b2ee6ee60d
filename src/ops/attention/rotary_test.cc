#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

const std::string kMicrosoft = "com.microsoft.RotaryEmbedding";

// Position 0 turns nothing. Position 1 turns the first pair by a quarter, and the second by a half.
const Tensor kCosines = floats({2, 2}, {1, 1, 0, -1});
const Tensor kSines = floats({2, 2}, {0, 0, 1, 0});
const Tensor kTwoTokens = floats({1, 1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
const Tensor kPositions = int64s({1, 2}, {1, 0});

TEST(RotaryEmbedding, TurnsHalvesOrNeighboursByTheirPosition) {
  const Tensor second_turned = floats({1, 1, 2, 4}, {1, 2, 3, 4, -7, -6, 5, -8});
  expect_outputs({
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, kCosines, kSines, kPositions},
       {floats({1, 1, 2, 4}, {-3, -2, 1, -4, 5, 6, 7, 8})}},
      {"RotaryEmbedding",
       23,
       {{"interleaved", 1}},
       {kTwoTokens, kCosines, kSines, kPositions},
       {floats({1, 1, 2, 4}, {-2, 1, -3, -4, 5, 6, 7, 8})}},
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, kCosines.reshaped({1, 2, 2}), kSines.reshaped({1, 2, 2})},
       {second_turned}},
      {"RotaryEmbedding",
       23,
       {{"num_heads", 2}, {"rotary_embedding_dim", 2}},
       {kTwoTokens.reshaped({1, 1, 8}), floats({1, 1, 1}, {0}), floats({1, 1, 1}, {1})},
       {floats({1, 1, 8}, {-2, 1, 3, 4, -6, 5, 7, 8})}},
      {kMicrosoft, 1, {}, {kTwoTokens, list({0}), kCosines, kSines}, {second_turned}},
      {kMicrosoft,
       1,
       {},
       {kTwoTokens.reshaped({1, 1, 8}), int64s({1, 1}, {1}), kCosines, kSines},
       {floats({1, 1, 8}, {-3, -2, 1, -4, -7, -6, 5, -8})}},
      {kMicrosoft,
       1,
       {},
       {floats({1, 0, 4}, {}), list({9}), kCosines, kSines},
       {floats({1, 0, 4}, {})}},
  });
}

TEST(RotaryEmbedding, RefusesTablesAndPositionsThatDoNotFit) {
  const Tensor column = kCosines.reshaped({4, 1});
  expect_errors({
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, kCosines, kSines, int64s({1, 2}, {0, -1})},
       "position -1 is out of range: cos_cache has 2 rows"},
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, kCosines, kSines, list({0})},
       "position_ids has shape [1]"},
      {"RotaryEmbedding", 23, {}, {kTwoTokens, kCosines, kSines}, "must have rank 3"},
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, kCosines, column, kPositions},
       "sin_cache has shape [4, 1]"},
      {"RotaryEmbedding",
       23,
       {},
       {kTwoTokens, column, column, kPositions},
       "4 elements of each head turn"},
      {"RotaryEmbedding",
       23,
       {{"rotary_embedding_dim", 4}},
       {kTwoTokens.reshaped({1, 2, 2, 2}), kCosines, kSines, kPositions},
       "a head has only 1 pairs"},
      {kMicrosoft, 1, {}, {kTwoTokens, list({1}), kCosines, kSines}, "position 2 is out of range"},
      {kMicrosoft,
       1,
       {{"scale", 2.0F}},
       {kTwoTokens, list({0}), kCosines, kSines},
       "only 1 is supported"},
  });
}

}  // namespace
}  // namespace samebit::testing
