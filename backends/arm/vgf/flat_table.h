// Tables of a FlatBuffer, read by field number. Every read is checked, so no schema or verifier is
// needed.
#pragma once

#include <string>

#include "backends/byte_reader.h"

namespace lutra::arm {

/// A field that is absent reads as zero or as empty. So does one outside the buffer, and then the
/// reader has strayed.
class FlatTable {
 public:
  static FlatTable root(ByteReader& buffer) { return {buffer, buffer.read<uint32_t>(0)}; }

  template <class T>
  T number(int field, T otherwise = {}) const {
    const uint64_t at = find(field);
    return at == kAbsent ? otherwise : buffer_->read<T>(at);
  }

  template <class T>
  std::vector<T> numbers(int field) const {
    const uint64_t at = follow(field);
    if (at == kAbsent) return {};
    return buffer_->read_list<T>(at + kOffsetSize, buffer_->read<uint32_t>(at));
  }

  std::string text(int field) const {
    const std::vector<char> characters = numbers<char>(field);
    return {characters.begin(), characters.end()};
  }

  FlatTable table(int field) const { return {*buffer_, follow(field)}; }

  std::vector<FlatTable> tables(int field) const {
    std::vector<FlatTable> list;
    uint64_t at = follow(field);
    for (const uint32_t offset : numbers<uint32_t>(field)) {
      at += kOffsetSize;
      list.push_back({*buffer_, at + offset});
    }
    return list;
  }

 private:
  static constexpr uint64_t kAbsent = UINT64_MAX;
  static constexpr uint64_t kOffsetSize = 4;

  FlatTable(ByteReader& buffer, uint64_t start) : buffer_(&buffer), start_(start) {}

  /// A table points back to a list of 16-bit numbers: that list's size, the table's size, and then
  /// each field's offset.
  uint64_t find(int field) const {
    if (start_ == kAbsent) return kAbsent;
    const uint64_t list = start_ - buffer_->read<int32_t>(start_);
    const uint64_t entry = 4 + 2 * field;
    if (entry >= buffer_->read<uint16_t>(list)) return kAbsent;
    const auto offset = buffer_->read<uint16_t>(list + entry);
    return offset == 0 ? kAbsent : start_ + offset;
  }

  uint64_t follow(int field) const {
    const uint64_t at = find(field);
    return at == kAbsent ? kAbsent : at + buffer_->read<uint32_t>(at);
  }

  ByteReader* buffer_;
  uint64_t start_;
};

}  // namespace lutra::arm
