#include "bindings/python/native/module.h"

#include <unistd.h>

#include "host/error.h"
#include "runtime/core/dtype.h"
#include "runtime/core/printable.h"

namespace lutra::python {

namespace {

/// Python, as it exits, unwinds any daemon thread that asks for the GIL. Passing through C++ would
/// abort the process, so the thread sleeps here instead.
void unless_exiting(const auto& take_gil) {
  try {
    take_gil();
  } catch (...) {
    for (;;) pause();
  }
}

/// Raises a refusal as `error`, with a line for each of its details.
void raise_with_details(const std::exception_ptr& thrown, void* error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Refusal& refusal) {
    if (refusal.details().empty()) throw;
    const std::string text = join_text(printable(refusal.what()), "\n  ",
                                       join_list(refusal.details(), "\n  ", printable));
    PyErr_SetString(static_cast<PyObject*>(error), text.c_str());
  }
}

}  // namespace

InputDescription describe_input(const InputInfo& info) {
  const auto bounds = [](const ShapeRange& range) {
    return std::pair(to_vector(range.min), to_vector(range.max));
  };
  return {info.name, dtype_name(info.dtype), map_list(info.shapes, bounds)};
}

WithoutGil::~WithoutGil() {
  unless_exiting([&] { PyEval_RestoreThread(thread_); });
}

bool WithoutGil::call(nb::handle function, double argument) const {
  bool has_returned = false;
  // The C API, since nanobind's destructors would touch Python's objects during the unwinding.
  unless_exiting([&] {
    PyEval_RestoreThread(thread_);
    PyObject* result = PyObject_CallFunction(function.ptr(), "d", argument);
    has_returned = result != nullptr;
    Py_XDECREF(result);
    PyEval_SaveThread();
  });
  return has_returned;
}

}  // namespace lutra::python

NB_MODULE(_native, module) {
  using namespace lutra::python;
  // Programs in a module's globals, or in a daemon thread, rightly outlive the interpreter.
  nb::set_leak_warnings(false);
  module.attr("__version__") = LUTRA_VERSION;
  const nb::exception<lutra::Refusal> error(module, "Error");
  error.attr("__module__") = "lutra";
  error.attr("__doc__") = "Something is wrong with a model, a file, an input or an option.";
  nb::register_exception_translator(lutra::python::raise_with_details, error.ptr());
  bind_loading(module);
  bind_frames(module);
  bind_running(module);
  bind_color_tables(module);
  bind_compiling(module);
  bind_quantizing(module);
}
