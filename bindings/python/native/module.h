// The parts of lutra._native. lutra/_native.pyi describes them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/frames.h"

namespace lutra::python {

void bind_color_tables(nb::module_& module);
void bind_compiling(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_quantizing(nb::module_& module);
void bind_running(nb::module_& module);

/// A name, a dtype, and the least and greatest shape of each range.
using InputDescription =
    std::tuple<std::string, std::string_view,
               std::vector<std::pair<std::vector<int64_t>, std::vector<int64_t>>>>;
InputDescription describe_input(const InputInfo& info);

/// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Calls a Python function, on the thread that made this. If that raises, it gives false and
  /// leaves Python's error set.
  bool call(nb::handle function, double argument) const;

 private:
  PyThreadState* thread_;
};

}  // namespace lutra::python
