#include "runtime/program/reader.h"

#include <cstring>

#include "runtime/ops/catalog.h"
#include "runtime/program/alignment.h"
#include "runtime/program/file_header.h"
#include "runtime/program/limits.h"
#include "runtime/program/payload.h"
#include "schema/program_generated.h"

namespace lutra {

namespace {

using Bytes = std::span<const std::byte>;

template <class... Parts>
Status damaged(const Parts&... parts) {
  return make_error(ErrorCode::kInvalidProgram, parts...);
}

// The flatbuffer verifier does not check that a vector's elements are aligned.
template <class T>
std::vector<T> to_vector(const flatbuffers::Vector<T>* stored) {
  std::vector<T> elements(stored == nullptr ? 0 : stored->size());
  if (!elements.empty()) std::memcpy(elements.data(), stored->Data(), elements.size() * sizeof(T));
  return elements;
}

Result<FileHeader> read_header(Bytes file) {
  if (file.empty()) return damaged("the file is empty");
  if (std::memcmp(file.data(), kMagic.data(), std::min(file.size(), kMagic.size())) != 0) {
    return damaged("not a Lutra program; `lutra compile` makes one from a model");
  }
  FileHeader header;
  if (file.size() < sizeof header) return damaged("the file is truncated inside its header");
  std::memcpy(&header, file.data(), sizeof header);
  if (header.version != kFormatVersion) {
    return unsupported("the file has format version ", header.version, ", and this runtime reads ",
                       kFormatVersion);
  }
  if (file.size() != header.file_bytes) {
    return damaged("the file is ", file.size() < header.file_bytes ? "truncated" : "too long",
                   ": it has ", file.size(), " bytes, expected ", header.file_bytes);
  }
  LUTRA_TRY(check_limit("bytes in the file", file.size(), kMaxFileBytes));
  if (header.graph_bytes >= file.size() || header.segments_start() > file.size()) {
    return damaged("the header is damaged: the graph does not fit in the file");
  }
  LUTRA_TRY(check_limit("bytes in the graph", header.graph_bytes, kMaxGraphBytes));
  return header;
}

Result<FileBytes> open_weights(const std::string& name, const LoadOptions& options,
                               std::optional<std::string_view> folder) {
  if (!options.weights.empty()) return open_memory(options.weights, options);
  if (!options.weights_path.empty()) return FileBytes::map(options.weights_path);
  if (!folder) return invalid("it is a separate file, which LoadOptions must supply");
  // A path would let a program hand back any of the app's files as its output.
  if (name.find('/') != std::string::npos) return damaged("it is not beside the program");
  return FileBytes::map(join_text(*folder, name));
}

/// A cache remembers bytes that have passed, by a checksum that is quicker to take.
bool has_digest(Bytes bytes, const fb::Segment& segment, const ProgramData& program) {
  const std::vector<uint8_t> digest = to_vector(segment.sha256());
  const auto passes = [&] { return std::ranges::equal(sha256(bytes), digest); };
  if (!kHasWeightCache || !program.disk_cache) return passes();
  const uint64_t sum = checksum(bytes, checksum(std::as_bytes(std::span(digest))));
  const std::string receipt = join_text("verified-", sum);
  if (program.disk_cache->find(receipt, 0)) return true;
  if (!passes()) return false;
  std::byte empty[WeightCache::kChecksumBytes];
  program.disk_cache->add(receipt, empty);
  return true;
}

/// Other programs may have added to the file since, so only its start is this program's.
Result<Bytes> read_separate_segment(const fb::Segment& segment, const LoadOptions& options,
                                    std::optional<std::string_view> folder, ProgramData& program) {
  if (!program.weights_name.empty()) return unsupported("a program can have only one such file");
  program.weights_name = segment.file()->str();
  LUTRA_ASSIGN(program.weights, open_weights(program.weights_name, options, folder));
  const Bytes file = program.weights.bytes;
  if (file.size() < segment.size()) {
    return damaged("it is truncated, or another program's: it has ", file.size(),
                   " bytes, expected at least ", segment.size());
  }
  LUTRA_TRY(check_limit("bytes in it", segment.size(), kMaxFileBytes));
  const Bytes bytes = file.first(segment.size());
  if (options.verify_weights && !has_digest(bytes, segment, program)) {
    return damaged("it is damaged, or another program's: it fails its SHA-256");
  }
  return bytes;
}

Result<std::vector<Bytes>> read_segments(const fb::Program& stored, Bytes area,
                                         const LoadOptions& options,
                                         std::optional<std::string_view> folder,
                                         ProgramData& program) {
  std::vector<Bytes> segments;
  uint64_t end = 0;
  for (const fb::Segment* segment : *stored.segments()) {
    if (segment->file() != nullptr && segment->file()->size() > 0) {
      const Result<Bytes> bytes = read_separate_segment(*segment, options, folder, program);
      if (!bytes) {
        const std::string& name =
            options.weights_path.empty() ? program.weights_name : options.weights_path;
        return in_context(join_text("weights '", name, "'"), bytes.error());
      }
      segments.push_back(*bytes);
      continue;
    }
    const uint64_t offset = segment->offset();
    if (offset % kAlignment != 0 || offset < end || offset > area.size() ||
        segment->size() > area.size() - offset) {
      return damaged("segment ", segments.size(), " is out of place");
    }
    end = offset + segment->size();
    const Bytes bytes = area.subspan(offset, segment->size());
    if (options.verify_weights && !has_digest(bytes, *segment, program)) {
      return damaged(segments.empty() ? "the weights are" : "a payload is", " damaged: segment ",
                     segments.size(), " fails its SHA-256");
    }
    segments.push_back(bytes);
  }
  return segments;
}

Result<std::vector<const OpDef*>> read_operators(const fb::Program& stored) {
  std::vector<const OpDef*> defs;
  std::string unknown;
  for (const flatbuffers::String* name : *stored.operators()) {
    if (name->size() == 0) return damaged("an operator has no name");
    defs.push_back(find_op_def(name->string_view()));
    if (defs.back() == nullptr) unknown += join_text(unknown.empty() ? "" : ", ", name->str());
  }
  if (unknown.empty()) return defs;
  return unsupported(kIsSelective ? "operators left out of this selective build: "
                                  : "operators unknown to this runtime: ",
                     unknown);
}

InputInfo read_input(const fb::Input& stored) {
  InputInfo info{stored.name()->str(), DType{stored.dtype()}, {}};
  for (const fb::ShapeRange* range : *stored.shapes()) {
    info.shapes.push_back({Shape(to_vector(range->min())), Shape(to_vector(range->max()))});
  }
  return info;
}

/// Nodes may share weights and each pack a copy, so the limit is many times the size of the files.
Status check_weight_bytes(std::string_view which, uint64_t bytes, const ProgramData& program) {
  const uint64_t stored = uint64_t{program.file.bytes.size()} + program.weights.bytes.size();
  return check_limit(which, bytes, (1 << 30) + 64 * stored);
}

/// Finds constants in their segments, and gives each the alignment of its elements.
class ConstantReader {
 public:
  ConstantReader(const ProgramData& program, std::span<const Bytes> segments)
      : program_(program), segments_(segments) {}

  Result<Operand> read(const fb::Constant& stored) {
    const DType dtype{stored.dtype()};
    const Shape shape(to_vector(stored.shape()));
    if (!is_valid(dtype)) return unsupported("a constant's dtype is unknown to this runtime");
    if (dtype == DType::kImage) return damaged("a constant is an image");
    LUTRA_TRY(check_shape(shape));
    if (!is_known(shape)) return damaged("a constant has shape ", shape);
    if (stored.segment() >= segments_.size()) return damaged("a constant's segment is missing");
    const Bytes segment = segments_[stored.segment()];
    const uint64_t offset = stored.offset();
    if (offset % element_size(dtype) != 0 || offset > segment.size() ||
        byte_size(dtype, shape) > segment.size() - offset) {
      return damaged("a constant lies outside its segment");
    }
    Bytes bytes = segment.subspan(offset, byte_size(dtype, shape));
    if (!is_aligned(bytes, element_size(dtype))) {
      misaligned_bytes_ += bytes.size();
      LUTRA_TRY(check_weight_bytes("bytes of misaligned constants", misaligned_bytes_, program_));
      LUTRA_ASSIGN(bytes, aligned_copy(program_, bytes));
    }
    return Operand{dtype, shape, bytes.data()};
  }

 private:
  const ProgramData& program_;
  std::span<const Bytes> segments_;
  uint64_t misaligned_bytes_ = 0;
};

Status read_node(const fb::Node& stored, std::span<const OpDef* const> defs, Method& method) {
  std::string name = stored.name()->str();
  if (stored.op() >= defs.size()) return damaged("node '", name, "' has no operator");
  const OpDef& def = *defs[stored.op()];
  std::vector<Attribute> attributes;
  if (stored.attributes() != nullptr) {
    for (const fb::Attribute* entry : *stored.attributes()) {
      attributes.push_back({entry->tag(), to_vector(entry->ints()), to_vector(entry->floats())});
    }
  }
  const Result<Op> op = def.decode(attributes);
  if (!op) return in_context(join_text(def.name, " '", name, "'"), op.error());
  LUTRA_TRY(method.add_node(*op, std::move(name), to_vector(stored.inputs())).error());
  method.nodes.back().holds_in_halves = stored.holds_in_halves();
  return {};
}

Result<Method> read_method(const fb::Method& stored, std::span<const OpDef* const> defs,
                           ConstantReader& constants) {
  Method method;
  method.name = stored.name()->str();
  for (const fb::Input* input : *stored.inputs()) {
    LUTRA_TRY(method.add_input(read_input(*input)).error());
    if (method.values.back().dtype == DType::kFloat64) return unsupported("an input is float64");
  }
  for (const fb::Constant* constant : *stored.constants()) {
    LUTRA_ASSIGN(const Operand value, constants.read(*constant));
    method.values.push_back(value);
  }
  for (const fb::Node* node : *stored.nodes()) LUTRA_TRY(read_node(*node, defs, method));
  for (const fb::Output* output : *stored.outputs()) {
    if (output->value() >= method.values.size()) {
      return damaged("output '", output->name()->str(), "' is undefined");
    }
    if (output->value() < method.inputs.size()) {
      return damaged("output '", output->name()->str(), "' is an input, which the caller owns");
    }
    if (method.values[output->value()].dtype == DType::kFloat64) {
      return unsupported("an output is float64");
    }
    method.outputs.push_back({output->name()->str(), output->value()});
  }
  // The executor holds no pixels, so each image that a node makes needs a frame from the caller.
  for (const Node& node : method.nodes) {
    const ValueId result = node.outputs[0];
    if (method.values[result].dtype == DType::kImage &&
        std::ranges::count(method.outputs, result, &MethodOutput::value) != 1) {
      return damaged(node.label(), ": its image is not exactly one output");
    }
  }
  return method;
}

Status read_methods(const fb::Program& stored, ConstantReader constants,
                    std::vector<Method>& methods) {
  LUTRA_ASSIGN(const std::vector<const OpDef*> defs, read_operators(stored));
  for (const fb::Method* stored_method : *stored.methods()) {
    const std::string name = stored_method->name()->str();
    if (std::ranges::find(methods, name, &Method::name) != methods.end()) {
      return damaged("two methods are named '", name, "'");
    }
    Result<Method> method = read_method(*stored_method, defs, constants);
    if (!method) {
      const ErrorCode code = method.error().code();
      const bool is_sound = code == ErrorCode::kUnsupported || code == ErrorCode::kOutOfMemory;
      return make_error(is_sound ? code : ErrorCode::kInvalidProgram, "method '", name,
                        "': ", method.error().message());
    }
    methods.push_back(*std::move(method));
  }
  return methods.empty() ? damaged("the program has no method") : Status();
}

Status read_payload(const fb::Payload& stored, std::span<const Bytes> segments,
                    std::span<Method> methods) {
  if (stored.method() >= methods.size()) return damaged("its method is missing");
  if (stored.segment() >= segments.size()) return damaged("its segment is missing");
  std::vector<Node>& nodes = methods[stored.method()].nodes;
  const std::vector<uint32_t> indices = to_vector(stored.nodes());
  if (indices.empty()) return damaged("it has no node");
  if (!std::ranges::is_sorted(indices)) return damaged("its nodes are out of order");
  if (indices.back() >= nodes.size()) return damaged("node ", indices.back(), " is missing");

  const auto payload = std::make_shared<Payload>(Payload{stored.format()->str(),
                                                         stored.target()->str(),
                                                         indices.size(),
                                                         segments[stored.segment()],
                                                         {}});
  payload->values = methods[stored.method()].values;
  for (const fb::Metadata* entry : *stored.details()) {
    payload->details.emplace(entry->name()->str(), entry->value()->str());
  }
  for (const uint32_t index : indices) {
    if (nodes[index].payload) return damaged(nodes[index].label(), " already has a payload");
    nodes[index].payload = payload;
  }
  return {};
}

Status read_payloads(const fb::Program& stored, std::span<const Bytes> segments,
                     std::span<Method> methods) {
  if (stored.payloads() == nullptr) return {};
  for (uint32_t index = 0; index < stored.payloads()->size(); ++index) {
    const Status status = read_payload(*stored.payloads()->Get(index), segments, methods);
    if (!status) return in_context(join_text("payload ", index), status);
  }
  return {};
}

Status check_weight_limit(const ProgramData& program) {
  uint64_t read = 0;
  for (const Method& method : program.methods) {
    for (const Node& node : method.nodes) {
      for (const ValueId input : node.inputs) {
        const Operand& value = method.values[input];
        if (value.data != nullptr) read += byte_size(value.dtype, value.shape);
      }
    }
  }
  return check_weight_bytes("bytes of weights that nodes read", read, program);
}

}  // namespace

Result<FileBytes> open_memory(Bytes bytes, const LoadOptions& options) {
  if (options.in_place) return FileBytes{bytes, nullptr};
  return FileBytes::borrow(bytes);
}

Status read_program(ProgramData& program, const LoadOptions& options,
                    std::optional<std::string_view> folder) {
  const Bytes file = program.file.bytes;
  LUTRA_ASSIGN(const FileHeader header, read_header(file));
  // Flatbuffers reads its numbers in place. Nothing refers to a misaligned graph's copy afterwards.
  LUTRA_ASSIGN(const FileBytes aligned,
               FileBytes::borrow(file.subspan(sizeof header, header.graph_bytes)));
  const Bytes graph = aligned.bytes;
  program.sha256 = to_hex(header.graph_sha256);
  if (sha256(graph) != header.graph_sha256) {
    return damaged("the graph is damaged: it fails its SHA-256");
  }
  // No table is smaller than this, so more of them would mean that lists of them are shared.
  constexpr size_t kLeastTableBytes = 8;
  constexpr int kMaxDepth = 8;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(graph.data()), graph.size(),
                                 kMaxDepth, static_cast<uint32_t>(graph.size() / kLeastTableBytes));
  if (!fb::VerifyProgramBuffer(verifier)) return damaged("the graph is malformed");

  const fb::Program& stored = *fb::GetProgram(graph.data());
  LUTRA_TRY(check_graph_limits(stored, graph.size()));
  if (kHasWeightCache && !options.cache_folder.empty()) {
    program.disk_cache.emplace(options.cache_folder, program.sha256, options.verify_weights);
  }
  LUTRA_ASSIGN(
      const std::vector<Bytes> segments,
      read_segments(stored, file.subspan(header.segments_start()), options, folder, program));
  program.compiler = flatbuffers::GetString(stored.compiler());
  for (const fb::Metadata* entry : *stored.metadata()) {
    program.metadata.emplace(entry->name()->str(), entry->value()->str());
  }
  LUTRA_TRY(read_methods(stored, {program, segments}, program.methods));
  LUTRA_TRY(check_weight_limit(program));
  uint32_t count = 0;
  for (Method& method : program.methods) {
    for (Node& node : method.nodes) node.number = count++;
  }
  return read_payloads(stored, segments, program.methods);
}

}  // namespace lutra
