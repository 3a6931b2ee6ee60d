#include "interrupts.h"

#include <nanobind/nanobind.h>

#include <exception>

#include "base/job.h"

namespace samebit::python {
namespace {

namespace nb = nanobind;

/// Only this thread handles signals. A daemon thread that took the lock at exit would be killed.
unsigned long main_thread = 0;

}  // namespace

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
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
    const nb::gil_scoped_release release;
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
