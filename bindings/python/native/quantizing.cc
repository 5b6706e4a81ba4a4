// The options that quantize, and the samples that they read from Python.
#include <nanobind/stl/function.h>

#include <list>

#include "bindings/python/native/module.h"
#include "compiler/options.h"
#include "host/error.h"

namespace lutra::python {

using namespace nb::literals;
using compiler::Calibration;
using compiler::CalibrationReport;

namespace {

using SampleArrays = std::vector<GivenInput>;
using SampleReader = std::function<std::vector<SampleArrays>(std::vector<InputDescription>)>;
using ReportWriter = std::function<void(CalibrationReport)>;
using Metric = std::function<double(std::vector<NumpyArray>, std::vector<NumpyArray>)>;

compiler::Sample describe_sample(size_t index, const SampleArrays& arrays,
                                 std::span<const InputInfo> inputs) {
  compiler::Sample sample{join_text("sample ", index), {}, {}};
  for (size_t position = 0; position < inputs.size(); ++position) {
    sample.inputs.push_back(
        refusing_at(sample.name, [&] { return input_of(arrays.at(position)); }));
  }
  return sample;
}

std::vector<NumpyArray> to_arrays(std::span<const Tensor> tensors) {
  return map_list(tensors,
                  [](const Tensor& tensor) { return OwnedTensor::copy_of(tensor).to_numpy(); });
}

/// The compiler runs without the GIL, and each of these functions takes it when it is called.
Calibration make_calibration(const SampleReader& read, const ReportWriter& write,
                             const std::optional<Metric>& metric) {
  Calibration calibration;
  calibration.samples = [read](const std::string& /*method*/, std::span<const InputInfo> inputs) {
    const auto descriptions = map_list(inputs, describe_input);
    const auto all = std::make_shared<const std::vector<SampleArrays>>(read(descriptions));
    return compiler::Samples{
        all->size(), [all, infos = std::vector(inputs.begin(), inputs.end())](size_t index) {
          return describe_sample(index, all->at(index), infos);
        }};
  };
  calibration.on_report = write;
  if (!metric) return calibration;
  calibration.metric = [score = *metric](std::span<const Tensor> actual,
                                         std::span<const Tensor> expected) {
    const nb::gil_scoped_acquire locked;
    return score(to_arrays(actual), to_arrays(expected));
  };
  return calibration;
}

compiler::Options with_quantization(compiler::Options options,
                                    const std::optional<std::string>& weights, bool dynamic_int8,
                                    const std::optional<Calibration>& calibration) {
  if (weights) options.weights = compiler::parse_weight_format(*weights);
  options.dynamic_int8 = dynamic_int8;
  options.calibration = calibration;
  return options;
}

void bind_report(nb::module_& module) {
  using compiler::Accuracy;
  nb::class_<Accuracy>(module, "Accuracy")
      .def("outputs",
           [](const Accuracy& self) {
             return map_list(self.outputs, [](const compiler::OutputAccuracy& each) {
               return std::tuple(each.output,
                                 compiler::kOutputKindNames[static_cast<int>(each.kind)],
                                 each.figures, each.floor);
             });
           })
      .def("cosines",
           [](const Accuracy& self) {
             return self.similarity
                        ? std::optional(std::pair(self.similarity->mean, self.similarity->lowest))
                        : std::nullopt;
           })
      .def_ro("metric", &Accuracy::metric);
  nb::class_<CalibrationReport>(module, "CalibrationReport")
      .def_ro("samples", &CalibrationReport::samples)
      .def_ro("held_out", &CalibrationReport::held_out)
      .def_ro("int8_layers", &CalibrationReport::int8_layers)
      .def_ro("int4_layers", &CalibrationReport::int4_layers)
      .def_ro("dynamic_layers", &CalibrationReport::dynamic_layers)
      .def_ro("float_layers", &CalibrationReport::float_layers)
      .def_ro("half_nodes", &CalibrationReport::half_nodes)
      .def_ro("float32_nodes", &CalibrationReport::float32_nodes)
      .def_ro("accuracy", &CalibrationReport::accuracy)
      .def_ro("half_accuracy", &CalibrationReport::half_accuracy)
      .def("ranking", [](const CalibrationReport& self) {
        return map_list(self.ranking, [](const compiler::LayerSensitivity& layer) {
          return std::tuple(layer.op, layer.name, layer.sensitivity, layer.stays_float);
        });
      });
}

}  // namespace

void bind_quantizing(nb::module_& module) {
  bind_report(module);
  nb::class_<Calibration>(module, "Calibration")
      .def_rw("percentile", &Calibration::percentile, nb::arg().none())
      .def_rw("keep_float", &Calibration::keep_float)
      .def_rw("min_cosine", &Calibration::min_cosine, nb::arg().none())
      .def_rw("ranks_layers", &Calibration::ranks_layers)
      .def_rw("checks_only_halves", &Calibration::checks_only_halves)
      .def_rw("min_metric", &Calibration::min_metric, nb::arg().none())
      .def(
          "add_floor",
          [](Calibration& self, std::string_view text) {
            compiler::parse_floor(text, self.floors);
          },
          "text"_a);
  module.def("make_calibration", make_calibration, "read"_a, "write"_a, "metric"_a.none());
  module.def("with_quantization", with_quantization, "options"_a, "weights"_a.none(),
             "dynamic_int8"_a, "calibration"_a.none());
}

}  // namespace lutra::python
