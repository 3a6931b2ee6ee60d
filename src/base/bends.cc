#include "base/bends.h"

#include <algorithm>
#include <utility>

namespace samebit {
namespace {

thread_local BendLog* innermost_log = nullptr;

}  // namespace

BendLog::BendLog() : outer_(std::exchange(innermost_log, this)) {}

BendLog::~BendLog() {
  innermost_log = outer_;
}

BendLog* BendLog::current() {
  return innermost_log;
}

void BendLog::add(std::string sentence) {
  if (std::ranges::find(sentences_, sentence) == sentences_.end()) {
    sentences_.push_back(std::move(sentence));
  }
}

}  // namespace samebit
