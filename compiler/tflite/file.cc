#include "compiler/tflite/file.h"

namespace lutra::compiler::tflite {

File::File(std::filesystem::path path)
    : path_(std::move(path)), file_(or_refuse(FileBytes::map(path_.string()))) {
  constexpr uint32_t kVersion = 3;
  constexpr int kMaxDepth = 16;
  // No table is smaller than this, so more of them would mean that lists of them are shared.
  constexpr size_t kLeastTableBytes = 4;
  // The weights of a larger file lie beyond its flatbuffer.
  const size_t bytes = std::min<size_t>(size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file_.bytes.data()), bytes,
                                 kMaxDepth, static_cast<uint32_t>(bytes / kLeastTableBytes));
  if (!fb::VerifyModelBuffer(verifier))
    refuse("it is not a whole .tflite file: it is truncated or damaged");
  if (model().version() != kVersion)
    refuse("it has version ", model().version(), " of the .tflite format, and Lutra reads ",
           kVersion);
}

std::span<const std::byte> File::buffer(int64_t index) const {
  // The first buffer stands for none, and some files leave it out.
  if (index == 0 && length_of(model().buffers()) == 0) return {};
  const fb::Buffer& stored = item_of(model().buffers(), index, "buffer");
  if (stored.offset() <= 1) {
    if (stored.data() == nullptr) return {};
    return std::as_bytes(std::span(stored.data()->data(), stored.data()->size()));
  }
  if (stored.offset() > size() || stored.size() > size() - stored.offset())
    refuse("the file is truncated: buffer ", index, " lies beyond its end");
  return file_.bytes.subspan(stored.offset(), stored.size());
}

std::string File::name_of(const fb::Operator& op) const {
  const fb::OperatorCode& code = item_of(model().codes(), op.code(), "operator code");
  const fb::Builtin builtin =
      std::max(code.builtin(), static_cast<fb::Builtin>(code.small_builtin()));
  if (builtin == fb::Builtin::CUSTOM) return flatbuffers::GetString(code.custom());
  return name_or_number(fb::EnumNameBuiltin(builtin), static_cast<int>(builtin));
}

}  // namespace lutra::compiler::tflite
