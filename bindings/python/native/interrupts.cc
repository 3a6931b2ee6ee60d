#include "interrupts.h"

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>

#include "base/job.h"

namespace samebit::python {
namespace {

namespace nb = nanobind;

/// Only this thread handles signals.
std::atomic<unsigned long> main_thread = 0;

/// The thread that Python is ending on.
std::atomic<unsigned long> last_thread = 0;

/// Not inlined into the destructor that calls it, where the compiler may leave out the guard.
[[gnu::noinline]] void retake_gil(PyThreadState* state) {
  const WaitIfPythonEnds guard;
  PyEval_RestoreThread(state);
}

/// nanobind's gil_scoped_acquire is noexcept, and so would abort before the guard is reached.
[[gnu::noinline]] PyGILState_STATE take_gil() {
  const WaitIfPythonEnds guard;
  return PyGILState_Ensure();
}

}  // namespace

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  if (const nb::module_ os = nb::module_::import_("os"); nb::hasattr(os, "register_at_fork")) {
    os.attr("register_at_fork")(nb::arg("after_in_child") = nb::cpp_function(
                                    [] { main_thread = PyThread_get_thread_ident(); }));
  }
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { last_thread = PyThread_get_thread_ident(); }));
}

WaitIfPythonEnds::~WaitIfPythonEnds() {
  while (Py_IsInitialized() == 0 && PyThread_get_thread_ident() != last_thread) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void with_gil(FunctionRef<void()> work) {
  {
    const WaitIfPythonEnds if_it_has_ended;
  }
  const PyGILState_STATE state = take_gil();
  const auto release = [](const PyGILState_STATE* taken) { PyGILState_Release(*taken); };
  const std::unique_ptr<const PyGILState_STATE, decltype(release)> lock(&state, release);
  const WaitIfPythonEnds guard;
  work();
}

void run_without_gil(FunctionRef<void()> work) {
  std::exception_ptr interruption;
  const auto is_interrupted = [&] {
    if (PyThread_get_thread_ident() != main_thread) {
      return false;
    }
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) {
      interruption = std::make_exception_ptr(nb::python_error());
    }
    return interruption != nullptr;
  };
  try {
    Job job(is_interrupted);
    const std::unique_ptr<PyThreadState, decltype(&retake_gil)> released(PyEval_SaveThread(),
                                                                         retake_gil);
    work();
  } catch (const std::exception&) {
    if (!interruption) {
      throw;
    }
  }
  if (interruption) {
    std::rethrow_exception(interruption);
  }
}

}  // namespace samebit::python
