#include "compiler/tflite/metadata.h"

#include <minizip/unzip.h>

#include "compiler/tflite/metadata_generated.h"
#include "compiler/words.h"
#include "runtime/core/printable.h"
#include "runtime/program/limits.h"

namespace lutra::compiler::tflite {

namespace {

/// Lines of well-formed UTF-8, whatever editor saved them.
std::string clean_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  return join_list(split(text, '\n'), "\n", [](std::string_view line) {
    return printable(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  });
}

/// A member of the zip archive at the model's end. Some tools strip that, and leave the metadata.
std::optional<std::string> read_member(const File& file, const std::string& name, size_t& budget) {
  const std::unique_ptr<void, int (*)(void*)> zip(unzOpen64(file.path().c_str()), unzClose);
  unz_file_info info{};
  if (zip == nullptr || unzLocateFile(zip.get(), name.c_str(), /*iCaseSensitivity=*/1) != UNZ_OK ||
      unzGetCurrentFileInfo(zip.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK) {
    return std::nullopt;
  }
  or_refuse(check_limit("bytes of labels", info.uncompressed_size, budget));
  budget -= info.uncompressed_size;
  std::string text(info.uncompressed_size, '\0');
  // Closing a member checks its CRC.
  if (unzOpenCurrentFile(zip.get()) != UNZ_OK ||
      unzReadCurrentFile(zip.get(), text.data(), text.size()) != std::ssize(text) ||
      unzCloseCurrentFile(zip.get()) != UNZ_OK) {
    refuse("its file '", name, "' is damaged");
  }
  return text;
}

/// Translations follow the first list.
const meta::File* find_labels(const meta::Port& port) {
  for (int64_t index = 0; index < length_of(port.files()); ++index) {
    const meta::File* file = port.files()->Get(index);
    if (file->kind() == meta::FileKind::AXIS_LABELS || file->kind() == meta::FileKind::VALUE_LABELS)
      return file;
  }
  return nullptr;
}

const meta::Normalization* find_normalization(const meta::Port& port) {
  for (int64_t index = 0; index < length_of(port.processing()); ++index) {
    if (const auto* found = port.processing()->Get(index)->step_as_Normalization()) return found;
  }
  return nullptr;
}

void read_ports(const File& file, const meta::Subgraph& subgraph, Description& description) {
  or_refuse(check_limit("inputs and outputs",
                        length_of(subgraph.inputs()) + length_of(subgraph.outputs()), kMaxPorts));
  for (int64_t position = 0; position < length_of(subgraph.inputs()); ++position) {
    const meta::Normalization* found = find_normalization(*subgraph.inputs()->Get(position));
    // Longer lists are not a picture's.
    if (found != nullptr && length_of(found->mean()) <= 3 && length_of(found->deviation()) <= 3)
      description.inputs[position] = {numbers_of(found->mean()), numbers_of(found->deviation())};
  }
  size_t budget = 16 << 20;
  for (int64_t position = 0; position < length_of(subgraph.outputs()); ++position) {
    const meta::File* labels = find_labels(*subgraph.outputs()->Get(position));
    if (labels == nullptr) continue;
    if (const auto text = read_member(file, flatbuffers::GetString(labels->name()), budget))
      description.labels[position] = clean_lines(*text);
  }
}

Description read_metadata(const File& file, std::span<const std::byte> stored) {
  // The copy is aligned, as flatbuffers needs.
  const std::vector bytes(stored.begin(), stored.end());
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!meta::VerifyModelBuffer(verifier)) refuse("it is damaged");
  const meta::Model& model = *meta::GetModel(bytes.data());
  Description description;
  for (const auto& [key, text] : {std::pair("name", model.name()),
                                  {"description", model.description()},
                                  {"version", model.version()},
                                  {"author", model.author()},
                                  {"license", model.license()}}) {
    if (text != nullptr && text->size() > 0)
      description.texts[key] = clean_lines(text->string_view());
  }
  if (length_of(model.subgraphs()) > 0) read_ports(file, *model.subgraphs()->Get(0), description);
  return description;
}

}  // namespace

Description read_description(const File& file) {
  for (int64_t index = 0; index < length_of(file.model().metadata()); ++index) {
    const fb::Metadata& entry = *file.model().metadata()->Get(index);
    if (flatbuffers::GetStringView(entry.name()) != "TFLITE_METADATA") continue;
    return refusing_at("its metadata",
                       [&] { return read_metadata(file, file.buffer(entry.buffer())); });
  }
  return {};
}

}  // namespace lutra::compiler::tflite
