#include "bindings/python/native/module.h"

#include <unistd.h>

#include "compiler/ir/error.h"
#include "runtime/core/dtype.h"

namespace lutra::python {

InputDescription describe_input(const InputInfo& info) {
  std::tuple_element_t<2, InputDescription> shapes;
  shapes.reserve(info.shapes.size());
  for (const auto& [min, max] : info.shapes) shapes.emplace_back(to_vector(min), to_vector(max));
  return {info.name, dtype_name(info.dtype), shapes};
}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python is exiting, and ends a daemon thread by unwinding it, which would abort from here.
    for (;;) pause();
  }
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
  bind_loading(module);
  bind_running(module);
  bind_compiling(module);
  bind_quantizing(module);
}
