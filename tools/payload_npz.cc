#include "tools/payload_npz.h"

#include <cstring>

#include "tools/io/npy.h"

namespace lutra::tools {

namespace {

std::string_view part_of(std::string_view file, size_t offset, size_t size) {
  if (offset > file.size() || size > file.size() - offset) refuse("it is truncated");
  return file.substr(offset, size);
}

template <class T>
size_t number_at(std::string_view file, size_t offset) {
  T number = 0;
  const std::string_view field = part_of(file, offset, sizeof number);
  std::memcpy(&number, field.data(), field.size());
  return number;
}

}  // namespace

// Sizes come from the directory at the end, since NumPy leaves them out of each member's header.
NpzArchive::NpzArchive(std::string_view file) {
  const size_t end = file.rfind("PK\5\6");
  if (end == std::string_view::npos) refuse("it is not a zip file");
  size_t entry = number_at<uint32_t>(file, end + 16);
  for (size_t left = number_at<uint16_t>(file, end + 10); left > 0; --left) {
    if (number_at<uint16_t>(file, entry + 10) != 0) refuse("it is compressed");
    const size_t size = number_at<uint32_t>(file, entry + 20);
    const std::string_view name = part_of(file, entry + 46, number_at<uint16_t>(file, entry + 28));
    const size_t header = number_at<uint32_t>(file, entry + 42);
    const size_t start = header + 30 + number_at<uint16_t>(file, header + 26) +
                         number_at<uint16_t>(file, header + 28);
    members_.emplace(name, part_of(file, start, size));
    entry += 46 + name.size() + number_at<uint16_t>(file, entry + 30) +
             number_at<uint16_t>(file, entry + 32);
  }
}

std::string_view NpzArchive::bytes(std::string_view name) const {
  const std::string_view array = member(name);
  // An array's header is text, and ends with its only line break.
  constexpr size_t kPreambleSize = 12;
  const size_t last = array.find('\n', kPreambleSize);
  if (last == std::string_view::npos) refuse("'", name, "' is truncated");
  return array.substr(last + 1);
}

std::vector<int64_t> NpzArchive::integers(std::string_view name) const {
  const std::string_view file = member(name);
  const Array array = refusing_at(name, [&] { return decode_npy(file); });
  if (array.tensor().dtype != DType::kInt64) refuse("'", name, "' is not int64");
  const std::span elements = array.elements<int64_t>();
  return {elements.begin(), elements.end()};
}

std::string_view NpzArchive::member(std::string_view name) const {
  const auto found = members_.find(join_text(name, ".npy"));
  if (found == members_.end() || !is_npy(found->second)) refuse("it has no array '", name, "'");
  return found->second;
}

}  // namespace lutra::tools
