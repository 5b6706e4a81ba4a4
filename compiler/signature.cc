#include "compiler/signature.h"

#include <set>

#include "host/error.h"
#include "runtime/core/dims.h"

namespace lutra::compiler {

namespace {

bool encloses(const ShapeRange& outer, const ShapeRange& inner) {
  return lies_in(inner.min, outer) && lies_in(inner.max, outer);
}

/// Apps pass and take no float64.
DType outer_dtype(DType dtype) { return dtype == DType::kFloat64 ? DType::kFloat32 : dtype; }

/// The option for an input or output, under its new name or its old. Null if there is none.
template <class Value>
const Value* option_for(const std::map<std::string, Value>& options, const std::string& name,
                        const std::string& model_name) {
  auto found = options.find(name);
  if (found == options.end()) found = options.find(model_name);
  return found != options.end() ? &found->second : nullptr;
}

std::string new_name(const Declaration& value, const Options& options) {
  const auto entry = options.renames.find(value.name);
  return entry == options.renames.end() ? value.name : entry->second;
}

Signature::Input make_input(const Declaration& input, const Options& options) {
  InputInfo info{new_name(input, options), outer_dtype(input.dtype.value()), {}};
  if (const DType* dtype = option_for(options.dtypes, info.name, input.name)) info.dtype = *dtype;
  if (const auto* shapes = option_for(options.shapes, info.name, input.name)) {
    for (const ShapeRange& range : *shapes) {
      if (input.shape && !encloses(*input.shape, range)) {
        refuse("the shape ", range, " does not fit the model's ", *input.shape);
      }
    }
    info.shapes = *shapes;
  } else if (input.shape) {
    info.shapes = {*input.shape};
  } else {
    refuse("the model does not give its rank; set it with --shape");
  }
  return {input.name, *input.dtype, std::move(info)};
}

Signature::Output make_output(const Declaration& output, const Options& options) {
  Signature::Output result{output.name, output.dtype, new_name(output, options), {}};
  if (const DType* dtype = option_for(options.dtypes, result.name, output.name)) {
    result.dtype = *dtype;
  }
  return result;
}

/// An option that names nothing is most likely a typing mistake.
void expect_known(const auto& options, const std::set<std::string>& names, std::string_view kind,
                  std::string_view purpose) {
  for (const auto& entry : options) {
    if (names.contains(entry.first)) continue;
    refuse("there is no ", kind, " '", entry.first, "' to ", purpose, "; there are ",
           join_list(names));
  }
}

void check_names(const Signature& signature, const Options& options) {
  std::set<std::string> model_names;
  std::set<std::string> names;
  std::map<std::string, std::string> sources;
  const auto add = [&](const std::string& model_name, const std::string& name) {
    model_names.insert(model_name);
    names.insert({model_name, name});
    const std::string& first = sources.emplace(name, model_name).first->second;
    if (first != model_name) {
      refuse("'", first, "' and '", model_name, "' would both be named '", name, "'");
    }
  };
  for (const Signature::Input& input : signature.inputs) add(input.model_name, input.info.name);
  expect_known(options.shapes, names, "input", "give a shape");
  for (const Signature::Output& output : signature.outputs) add(output.model_name, output.name);
  expect_known(options.dtypes, names, "input or output", "give a dtype");
  expect_known(options.renames, model_names, "input or output", "rename");
}

}  // namespace

Signature make_signature(std::span<const Declaration> inputs, std::span<const Declaration> outputs,
                         const Options& options) {
  Signature signature;
  for (const Declaration& input : inputs) {
    signature.inputs.push_back(refusing_at(join_text("input '", input.name, "'"),
                                           [&] { return make_input(input, options); }));
  }
  signature.outputs =
      map_list(outputs, [&](const auto& each) { return make_output(each, options); });
  if (signature.outputs.empty()) refuse("the model has no output");
  check_names(signature, options);
  return signature;
}

Imported add_input(Builder& graph, const Signature::Input& input) {
  graph.name_nodes(input.info.name);
  const ValueId given = graph.input(input.info);
  return widen(graph, graph.cast(given, input.model_dtype));
}

void add_output(Builder& graph, const Signature::Output& output, const Imported& result) {
  if (result.sequence) refuse("output '", output.model_name, "' is a sequence, and not a tensor");
  const DType held = graph.dtype(result.value);
  const DType model_dtype = output.model_dtype.value_or(result.is_half ? DType::kFloat16 : held);
  if (held != (model_dtype == DType::kFloat16 ? DType::kFloat32 : model_dtype)) {
    refuse("output '", output.model_name, "' is declared ", model_dtype, ", and is ", held);
  }
  graph.name_nodes(output.name);
  graph.output(output.name,
               graph.cast(result.value, output.dtype.value_or(outer_dtype(model_dtype))));
}

}  // namespace lutra::compiler
