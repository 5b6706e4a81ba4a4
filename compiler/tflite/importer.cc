#include "compiler/tflite/importer.h"

#include <charconv>

#include "compiler/passes/read_sizes.h"
#include "compiler/signature.h"
#include "compiler/tflite/metadata.h"
#include "compiler/tflite/subgraph.h"
#include "runtime/program/limits.h"

namespace lutra::compiler::tflite {

namespace {

using NamedTensors = flatbuffers::Vector<flatbuffers::Offset<fb::Port>>;

/// An input or an output of a method.
struct Port {
  const fb::Tensor* tensor;
  /// The tensor's name, which options may use too.
  std::string model_name;
  std::string name;
  /// Set if the port is quantized and is to be an image. The program then has floats for it.
  std::optional<Quantization> picture{};
};

/// The shortest text that reads back as the same float.
std::string exact_text(float number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

void set_normalization(ImageOptions& image, std::span<const float> mean,
                       std::span<const float> deviation) {
  image.white = 255;
  image.mean = to_triple("the metadata's mean", mean);
  image.deviation = to_triple("the metadata's deviation", deviation);
  image.alpha = {mean[0], deviation[0]};
}

class Importer {
 public:
  Importer(const File& file, size_t position, const std::string& method, Options& options)
      : options_(options), import_{Builder(method), file, options.custom_operators} {
    const fb::Signature* signature =
        length_of(file.model().signatures()) > 0
            ? &item_of(file.model().signatures(), static_cast<int64_t>(position), "signature")
            : nullptr;
    subgraph_ = signature != nullptr ? signature->subgraph() : 0;
    if (subgraph_ == 0) description_ = read_description(file);
    const fb::Subgraph& subgraph = file.subgraph(subgraph_);
    inputs_ = find_ports(subgraph.inputs(), signature != nullptr ? signature->inputs() : nullptr,
                         "input");
    outputs_ = find_ports(subgraph.outputs(), signature != nullptr ? signature->outputs() : nullptr,
                          "output");
  }

  ImportedModel run() && {
    const Signature signature =
        make_signature(declare(inputs_, true), declare(outputs_, false), options_);
    Builder& graph = import_.builder;
    std::vector<ValueId> inputs;
    for (const Port& port : inputs_) {
      const ValueId given = add_input(graph, signature.inputs[inputs.size()]).value;
      inputs.push_back(port.picture ? port.picture->quantize(graph, given, port.tensor->type())
                                    : given);
    }
    const auto results = Subgraph(import_, subgraph_).import(inputs);
    import_.faults.refuse_if_any(map_list(signature.inputs, &Signature::Input::info));
    options_.is_dynamic_range = import_.is_dynamic_range;
    for (size_t position = 0; position < results.size(); ++position) {
      const std::optional<Quantization>& picture = outputs_[position].picture;
      const ValueId result = results[position].value();
      add_output(graph, signature.outputs[position],
                 {picture ? picture->dequantize(graph, result) : result});
    }
    return {read_sizes_from_data(std::move(graph).finish()),
            import_.node_count,
            describe(),
            {},
            std::move(import_.used_custom_operators)};
  }

 private:
  /// A port takes its signature's name for it, unless the user gives another.
  std::vector<Port> find_ports(const flatbuffers::Vector<int32_t>* tensors,
                               const NamedTensors* named, std::string_view role) {
    or_refuse(check_limit(join_text(role, "s"), std::max(length_of(tensors), length_of(named)),
                          kMaxPorts));
    std::map<int64_t, std::string> keys;
    for (int64_t index = 0; index < length_of(named); ++index)
      keys.emplace(named->Get(index)->tensor(), flatbuffers::GetString(named->Get(index)->name()));
    std::vector<Port> ports;
    for (const int64_t index : integers_of(tensors)) {
      const fb::Tensor& tensor =
          item_of(import_.file.subgraph(subgraph_).tensors(), index, "tensor");
      const std::string fallback = join_text(role, "_", ports.size());
      const std::string model_name = claim(name_of(tensor), fallback);
      std::string name = keys.contains(index) && keys[index] != model_name
                             ? claim(keys[index], fallback)
                             : model_name;
      if (auto given = options_.renames.extract(name))
        options_.renames.emplace(model_name, given.mapped());
      name = options_.renames.emplace(model_name, name).first->second;
      ports.push_back({&tensor, model_name, name});
    }
    return ports;
  }

  /// The format lets names be empty or repeat.
  std::string claim(std::string name, const std::string& fallback) {
    if (name.empty() || taken_.contains(name)) name = fallback;
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  std::vector<Declaration> declare(std::vector<Port>& ports, bool are_inputs) {
    return map_list(ports, [&](Port& port) {
      return refusing_at(join_text(are_inputs ? "input '" : "output '", port.name, "'"), [&] {
        adapt_image(port, &port - ports.data(), are_inputs);
        const DType dtype = port.picture ? DType::kFloat32 : outer_dtype(port.tensor->type());
        if (!are_inputs) return Declaration{port.model_name, dtype};
        const ShapeRange range = range_of(port);
        prefer_example(port, range);
        return Declaration{port.model_name, dtype, range};
      });
    });
  }

  /// Converters leave the batch open out of habit. Tools that need one size then take the file's.
  void prefer_example(const Port& port, const ShapeRange& range) {
    const Shape example = shape_of(*port.tensor);
    const auto past_batch = [](const Shape& shape) { return sub_dims(shape, 1, shape.rank()); };
    if (range.min != range.max && is_known(example) &&
        past_batch(range.max) == past_batch(example) && !has_shape(port))
      options_.shapes[port.model_name] = {{example, example}, range};
  }

  bool has_shape(const Port& port) const {
    return options_.shapes.contains(port.name) || options_.shapes.contains(port.model_name);
  }

  /// LiteRT lets an app resize any input, and old files mark no size as open. So may --shape.
  ShapeRange range_of(const Port& port) const {
    const bool is_given = has_shape(port);
    const Shape example = shape_of(*port.tensor);
    const std::vector<int64_t> marked = integers_of(port.tensor->open_shape());
    ShapeRange range{example, example};
    for (int axis = 0; axis < example.rank(); ++axis) {
      if (!is_given && is_known(example[axis]) && (axis >= std::ssize(marked) || marked[axis] >= 0))
        continue;
      range.min[axis] = 0;
      range.max[axis] = ShapeRange::kUnbounded;
    }
    return range;
  }

  /// Gives an image its normalization, unless the user has. A mean and a deviation are always those
  /// of real numbers. With none, the integers are the pixel's bytes, less 128 if they are signed.
  void adapt_image(Port& port, size_t position, bool is_input) {
    std::vector<ImageOptions>& images = is_input ? options_.image_inputs : options_.image_outputs;
    const auto image = std::ranges::find_if(images, [&](const ImageOptions& each) {
      return each.name == port.name || each.name == port.model_name ||
             each.name == to_text(position);
    });
    if (image == images.end()) return;
    image->name = port.name;
    const bool is_unsigned = port.tensor->type() == fb::Type::UINT8;
    if (is_unsigned && !image->is_normalized) return;
    port.picture = Quantization::of(*port.tensor);
    if (image->is_normalized) return;
    if (const auto found = description_.inputs.find(position);
        is_input && found != description_.inputs.end()) {
      set_normalization(*image, found->second.mean, found->second.deviation);
    } else if (port.picture) {
      set_normalization(*image, std::array{static_cast<float>(port.picture->zeros[0] - INT8_MIN)},
                        std::array{1 / port.picture->scales[0]});
    }
  }

  /// The program's metadata.
  std::map<std::string, std::string> describe() const {
    std::map<std::string, std::string> metadata = description_.texts;
    for (const auto& [position, labels] : description_.labels) {
      if (position >= outputs_.size()) continue;
      if (!metadata.emplace("labels", labels).second)
        metadata[outputs_[position].name + ".labels"] = labels;
    }
    for (const auto* ports : {&inputs_, &outputs_}) {
      for (const Port& port : *ports) {
        const std::optional<Quantization> own = Quantization::of(*port.tensor);
        if (!own || port.picture || own->scales.size() > 1) continue;
        metadata[port.name + ".scale"] = exact_text(own->scales[0]);
        metadata[port.name + ".zero_point"] = to_text(own->zeros[0]);
      }
    }
    return metadata;
  }

  Options& options_;
  Import import_;
  int64_t subgraph_ = 0;
  Description description_;
  std::set<std::string> taken_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace

bool is_tflite(const std::filesystem::path& path) {
  const Result<FileBytes> file = FileBytes::map(path.string());
  return file && file->bytes.size() >= 8 && fb::ModelBufferHasIdentifier(file->bytes.data());
}

std::vector<std::string> list_methods(const std::filesystem::path& path, const std::string& name,
                                      bool is_alone) {
  const File file(path);
  const auto* signatures = file.model().signatures();
  if (length_of(signatures) <= 1) return {name};
  or_refuse(check_limit("signatures", length_of(signatures), kMaxMethods));
  return map_list(*signatures, [&](const fb::Signature* signature) {
    return join_text(is_alone ? "" : name + "_", flatbuffers::GetStringView(signature->key()));
  });
}

ImportedModel import_method(const std::filesystem::path& path, size_t position,
                            const std::string& method, Options& options) {
  const File file(path);
  return Importer(file, position, method, options).run();
}

}  // namespace lutra::compiler::tflite
