// Runs the library without Python's global lock, and still hears Ctrl-C.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "base/function_ref.h"

namespace samebit::python {

/// Call once, with the lock. A forked child then finds its own main thread too.
void find_main_thread();

/// Once Python is ending, it unwinds the stack of any daemon thread that asks for the lock. C++
/// cannot unwind all of ours, and would abort. This makes such a thread wait for the process to end
/// instead, as Python does itself from 3.14 on.
class WaitIfPythonEnds {
 public:
  WaitIfPythonEnds() = default;
  ~WaitIfPythonEnds();
  WaitIfPythonEnds(const WaitIfPythonEnds&) = delete;
  WaitIfPythonEnds& operator=(const WaitIfPythonEnds&) = delete;
};

/// For work that runs without the lock, and calls Python on the way.
void with_gil(FunctionRef<void()> work);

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
