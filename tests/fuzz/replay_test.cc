// Replays the corpus: a few sound inputs for each fuzz target, and those that once showed a fault.
#include <gtest/gtest.h>

#include "formats/data/folder.h"
#include "formats/source.h"
#include "targets.h"

namespace samebit::fuzz {
namespace {

TEST(Corpus, GivesResultsOrErrors) {
  set_small_limits();
  for (const Target& target : all_targets()) {
    const auto files = formats::list_folder(std::filesystem::path("corpus") / target.name);
    EXPECT_FALSE(files.empty()) << target.name;
    for (const auto& file : files) {
      EXPECT_NO_THROW(target.run(formats::read_file(file).view)) << file;
    }
  }
}

}  // namespace
}  // namespace samebit::fuzz
