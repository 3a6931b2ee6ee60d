// Runs the library without Python's global lock, and still hears Ctrl-C.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "base/function_ref.h"

namespace samebit::python {

/// Call once, with the lock.
void find_main_thread();

/// On the main thread, Python's signal handlers run meanwhile. If one raises an exception, the work
/// stops and that exception is thrown.
void run_without_gil(FunctionRef<void()> work);

template <class Work>
auto without_gil(const Work& work) {
  std::optional<std::invoke_result_t<Work>> result;
  run_without_gil([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace samebit::python
