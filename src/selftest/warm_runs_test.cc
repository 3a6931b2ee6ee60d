// Counts the heap allocations of a warm run. The linker sends the library's calls of malloc here,
// and so does this program's operator new.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "selftest/generated_models.h"
#include "testing/operator_tester.h"

namespace {
std::atomic<std::size_t> allocations = 0;
}  // namespace

// NOLINTBEGIN(*-identifier-naming): the linker's names.
extern "C" void* __real_malloc(std::size_t size);

extern "C" void* __wrap_malloc(std::size_t size) {
  ++allocations;
  return __real_malloc(size);
}
// NOLINTEND(*-identifier-naming)

void* operator new(std::size_t size) {
  if (void* const block = __wrap_malloc(size)) {
    return block;
  }
  throw std::bad_alloc();
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return __wrap_malloc(size);
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}

namespace samebit::testing {
namespace {

bool runs_a_definition(const Session& session, const Sketch& sketch) {
  Profile profile;
  session.run(sketch.inputs(), {}, {.profile = &profile});
  return std::ranges::count(profile, std::string("definition"), &ProfileEntry::kernel) > 0;
}

TEST(WarmRuns, OfTunedKernelsAllocateOnlyTheirOutputsAndTheListOfThem) {
  int checked = 0;
  for (const diagnose::ModelFamily& family : diagnose::model_families()) {
    for (int seed = 0; seed < 10; ++seed) {
      const Sketch sketch = family.generate(seed);
      const Session session = session_for(sketch, {.threads = 2});
      if (runs_a_definition(session, sketch)) {
        continue;
      }
      // Misaligned inputs would be copied.
      std::vector<NamedValue> inputs = sketch.inputs();
      for (NamedValue& input : inputs) {
        input.value = input.value.tensor().clone();
      }
      session.run(inputs);
      const std::size_t before = allocations;
      const std::vector<Value> outputs = session.run(inputs);
      const std::size_t count = allocations - before;
      EXPECT_GT(count, 0);
      EXPECT_LE(count, outputs.size() + 1) << family.name << ", seed " << seed;
      ++checked;
    }
  }
  EXPECT_GT(checked, 5 * std::ssize(diagnose::model_families()));
}

}  // namespace
}  // namespace samebit::testing
