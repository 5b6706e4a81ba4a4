// Building graphs, and writing programs.
#include "bindings/python/native/module.h"
#include "compiler/emit/writer.h"
#include "compiler/optimize.h"
#include "compiler/tflite/importer.h"
#include "compiler/torch/assembler.h"
#include "runtime/program/reader.h"
#include "tools/payload.h"

namespace lutra::python {

using namespace nb::literals;
using compiler::Assembler;
using compiler::Graph;
using compiler::Options;

namespace {

using Texts = std::map<std::string, std::string>;
using Sizes = std::vector<int64_t>;
using Names = std::vector<std::string>;
using OptionalText = std::optional<std::string>;

/// Each option is spelled as for the `lutra` command.
Options parse_options(const Texts& shapes, const Texts& dtypes, const Texts& renames,
                      const Names& image_inputs, const Names& image_outputs, const Texts& state,
                      bool optimize) {
  Options options;
  options.renames = renames;
  options.optimizes = optimize;
  for (const auto& [name, text] : shapes) options.shapes[name] = compiler::parse_shapes(text);
  for (const auto& [name, text] : dtypes) options.dtypes[name] = compiler::parse_dtype(text);
  for (const auto& [input, output] : state) options.state.push_back({input, output});
  options.image_inputs = map_list(image_inputs, compiler::parse_image_input);
  options.image_outputs = map_list(image_outputs, compiler::parse_image_output);
  return options;
}

compiler::Declaration declare(const std::string& name, const std::optional<std::string>& dtype,
                              const Sizes& min, const Sizes& max) {
  or_refuse(check_shape(Shape(min)));
  return {name, dtype ? std::optional(compiler::parse_dtype(*dtype)) : std::nullopt,
          ShapeRange{Shape(min), Shape(max)}};
}

using Attribute = std::variant<int64_t, double, std::string, Sizes, std::vector<double>, Names>;

std::vector<ValueId> add(Assembler& assembler, std::string_view op,
                         const std::vector<std::optional<ValueId>>& inputs,
                         const std::map<std::string, Attribute>& given, uint16_t output_count) {
  const auto narrow = []<class T>(const T& value) -> compiler::NodeDescription::Attribute {
    if constexpr (std::is_same_v<T, double>) {
      return static_cast<float>(value);
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      return std::vector<float>(value.begin(), value.end());
    } else {
      return value;
    }
  };
  compiler::Attributes attributes;
  for (const auto& [name, value] : given) attributes.emplace_back(name, std::visit(narrow, value));
  return assembler.add(op, inputs, std::move(attributes), output_count);
}

Operand operand(Assembler& assembler, ValueId value) {
  return assembler.graph().operand(assembler.checked(value));
}

std::optional<NumpyArray> elements(Assembler& assembler, ValueId value) {
  const Operand constant = operand(assembler, value);
  if (constant.data == nullptr) return std::nullopt;
  return OwnedTensor::copy_of(constant).to_numpy();
}

ValueId placeholder(Assembler& assembler, const compiler::Declaration& like) {
  return assembler.graph().input({like.name, like.dtype.value(), {like.shape.value()}});
}

Graph finish(Assembler& assembler, const std::vector<ValueId>& outputs) {
  const WithoutGil unlocked;
  return assembler.finish(outputs);
}

/// The finished method, and the metadata that the file gives it.
std::pair<Graph, Texts> compile_tflite(const std::string& path, size_t position,
                                       const std::string& method, Options options) {
  const WithoutGil unlocked;
  return refusing_at(path, [&] {
    compiler::ImportedModel model =
        compiler::tflite::import_method(path, position, method, options);
    return std::pair(complete(std::move(model.graph), options), std::move(model.metadata));
  });
}

OwnedTensor copy_bytes(std::span<const std::byte> bytes) {
  return OwnedTensor::copy_of({DType::kUint8, {std::ssize(bytes)}, bytes.data()});
}

Program load_copy(std::span<const std::byte> bytes) {
  const auto file = std::make_shared<Buffer>(copy_bytes(bytes).bytes);
  auto data = std::make_shared<ProgramData>();
  data->file = {{file->data(), file->size()}, file};
  or_refuse(read_program(*data, {.verify_weights = false}, std::nullopt));
  return ProgramData::publish(std::move(data));
}

Program link(const std::vector<Graph>& graphs, const Metadata& metadata) {
  const WithoutGil unlocked;
  return load_copy(write_program(graphs, metadata));
}

tools::PayloadArguments payload_options(const OptionalText& target, const std::string& folder,
                                        const Names& tool_arguments,
                                        const OptionalText& compute_units,
                                        const OptionalText& deployment_target,
                                        bool allow_low_precision, bool pixel_buffers) {
  tools::PayloadArguments options{
      target,       folder, tool_arguments, compute_units, deployment_target, allow_low_precision,
      pixel_buffers};
  tools::check_payload_arguments(options);
  return options;
}

std::pair<Program, std::string> with_payloads(const Program& portable,
                                              const tools::PayloadArguments& options) {
  if (!options.target) return {portable, ""};
  const WithoutGil unlocked;
  std::vector<std::byte> bytes;
  tools::OutputFiles files;
  std::string report = tools::add_payloads(options, portable, bytes, files);
  Program program = load_copy(bytes);
  files.commit();
  return {std::move(program), std::move(report)};
}

NumpyArray whole_file(const Program& program) {
  const ProgramData& data = ProgramData::of(program);
  if (data.weights_name.empty()) return copy_bytes(data.file.bytes).to_numpy();
  return copy_bytes(compiler::write_methods(data.methods, data.metadata, nullptr)).to_numpy();
}

std::pair<NumpyArray, NumpyArray> split_files(const Program& program, const std::string& name,
                                              const nb::bytes& existing) {
  const ProgramData& data = ProgramData::of(program);
  compiler::WeightFile weights(name,
                               {static_cast<const std::byte*>(existing.data()), existing.size()});
  NumpyArray file = copy_bytes(write_methods(data.methods, data.metadata, &weights)).to_numpy();
  return {std::move(file), copy_bytes(weights.bytes()).to_numpy()};
}

}  // namespace

void bind_compiling(nb::module_& module) {
  using Declarations = std::vector<compiler::Declaration>;
  const nb::class_<Options> options(module, "Options");
  const nb::class_<compiler::Declaration> declaration(module, "Declaration");
  const nb::class_<tools::PayloadArguments> payload(module, "PayloadOptions");
  const nb::class_<Graph> graph(module, "Graph");

  nb::class_<Assembler>(module, "Assembler")
      .def(nb::init<std::string, Declarations, Declarations, Options>(), "method"_a, "inputs"_a,
           "outputs"_a, "options"_a)
      .def("inputs", &Assembler::inputs)
      .def(
          "name_nodes",
          [](Assembler& self, std::string name) { self.graph().name_nodes(std::move(name)); },
          "name"_a)
      .def(
          "constant",
          [](Assembler& self, const GivenArray& array) {
            return self.graph().constant(tensor_of(array));
          },
          "array"_a)
      .def(
          "describe",
          [](Assembler& self, ValueId value) {
            const auto [dtype, shape, data] = operand(self, value);
            return std::tuple(dtype_name(dtype), to_vector(shape), data != nullptr);
          },
          "value"_a)
      .def("elements", elements, "value"_a)
      .def("placeholder", placeholder, "like"_a)
      .def("add", add, "op"_a, "inputs"_a, "attributes"_a, "output_count"_a)
      .def(
          "keep",
          [](Assembler& self, std::string input, std::string output, const GivenArray& first) {
            self.keep(std::move(input), std::move(output), tensor_of(first));
          },
          "input"_a, "output"_a, "first"_a)
      .def("branch", &Assembler::branch, "condition"_a, "if_true"_a, "if_false"_a)
      .def("loop", &Assembler::loop, "condition"_a, "first"_a, "body"_a)
      .def("tied_inputs", &Assembler::tied_inputs)
      .def("finish", finish, "outputs"_a);

  module.def("parse_options", parse_options, "shapes"_a, "dtypes"_a, "renames"_a, "image_inputs"_a,
             "image_outputs"_a, "state"_a, "optimize"_a);
  module.def(
      "options_for",
      [](const std::string& method, const Names& methods, const Options& all) {
        return compiler::options_for(method, methods, all);
      },
      "method"_a, "methods"_a, "options"_a);
  module.def("declare", declare, "name"_a, "dtype"_a.none(), "min"_a, "max"_a);
  module.def(
      "is_tflite", [](const std::string& path) { return compiler::tflite::is_tflite(path); },
      "path"_a);
  module.def(
      "tflite_methods",
      [](const std::string& path, const std::string& name, bool is_alone) {
        return refusing_at(path,
                           [&] { return compiler::tflite::list_methods(path, name, is_alone); });
      },
      "path"_a, "name"_a, "is_alone"_a);
  module.def("compile_tflite", compile_tflite, "path"_a, "position"_a, "method"_a, "options"_a);
  module.def("link", link, "graphs"_a, "metadata"_a);
  module.def("payload_options", payload_options, "target"_a.none(), "folder"_a, "tool_arguments"_a,
             "compute_units"_a.none(), "deployment_target"_a.none(), "allow_low_precision"_a,
             "pixel_buffers"_a);
  module.def("with_payloads", with_payloads, "program"_a, "options"_a);
  module.def("whole_file", whole_file, "program"_a);
  module.def("split_files", split_files, "program"_a, "name"_a, "existing"_a);
}

}  // namespace lutra::python
