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
  });
}

TEST(RotaryEmbedding, ReadsATableOfHalfAHeadInShorterRowsAndIgnoresTheScale) {
  const Tensor input = floats({1, 1, 4}, {1, 2, 3, 4});
  const Tensor cosines = floats({2, 2}, {5, 0, 6, 7});
  const Tensor sines = floats({2, 2}, {5, 1, 6, 7});
  expect_outputs({
      {kMicrosoft,
       1,
       {{"num_heads", 1}, {"rotary_embedding_dim", 2}, {"scale", 2.0F}},
       {input, list({1}), cosines, sines},
       {floats({1, 1, 4}, {-2, 1, 3, 4})}},
  });
}

TEST(MRotaryEmbedding, TakesEachColumnFromItsOwnPosition) {
  const std::string name = "com.microsoft.MRotaryEmbedding";
  const std::vector<Tensor> inputs = {floats({1, 1, 1, 8}, {1, 1, 1, 1, 0, 0, 0, 0}),
                                      int64s({3, 1, 1}, {0, 1, 2}),
                                      floats({3, 4}, {1, 2, 3, 4, 11, 12, 13, 14, 21, 22, 23, 24}),
                                      floats({3, 4}, {5, 5, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7})};
  const Ints sections = {2, 1, 1};
  expect_outputs({
      {name,
       1,
       {{"mrope_section", sections}},
       inputs,
       {floats({1, 1, 1, 8}, {1, 2, 13, 24, 5, 5, 6, 7})}},
      {name,
       1,
       {{"mrope_section", sections}, {"mrope_layout", 1}, {"scale", 2.0F}},
       inputs,
       {floats({1, 1, 1, 8}, {2, 24, 46, 8, 10, 12, 14, 10})}},
  });
  expect_errors({
      {name, 1, {{"mrope_section", Ints{4}}}, inputs, "must be three lengths"},
      {name, 1, {{"mrope_section", Ints{1, 1, 1}}}, inputs, "the tables have 4 columns"},
      {name,
       1,
       {{"mrope_section", sections}},
       {inputs[0], int64s({3, 1, 1}, {0, 3, 0}), inputs[2], inputs[3]},
       "position 3 is out of range"},
  });
}

}  // namespace
}  // namespace samebit::testing
