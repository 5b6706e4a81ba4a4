// A .tflite file whose flatbuffer is verified. Its indices are checked as they are followed.
#pragma once

#include <cstring>
#include <filesystem>

#include "compiler/tflite/schema.h"
#include "host/error.h"
#include "runtime/program/file_bytes.h"

namespace lutra::compiler::tflite {

/// A list that is left out is empty.
template <class T>
int64_t length_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

template <class T>
const T& item_of(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index,
                 std::string_view role) {
  if (index < 0 || index >= length_of(list))
    refuse("there is no ", role, " ", index, "; the file has ", length_of(list));
  return *list->Get(index);
}

/// The verifier does not check that a vector's elements are aligned.
template <class T>
std::vector<T> numbers_of(const flatbuffers::Vector<T>* list) {
  std::vector<T> numbers(length_of(list));
  if (!numbers.empty()) std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(T));
  return numbers;
}

inline std::vector<int64_t> integers_of(const flatbuffers::Vector<int32_t>* list) {
  const std::vector<int32_t> numbers = numbers_of(list);
  return {numbers.begin(), numbers.end()};
}

/// A name of the format's, or else its number.
inline std::string name_or_number(const char* name, int number) {
  return *name != '\0' ? name : join_text("number ", number);
}

class File {
 public:
  explicit File(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  size_t size() const { return file_.bytes.size(); }
  const fb::Model& model() const { return *fb::GetModel(file_.bytes.data()); }
  const fb::Subgraph& subgraph(int64_t index) const {
    return item_of(model().subgraphs(), index, "subgraph");
  }
  std::span<const std::byte> buffer(int64_t index) const;
  /// As in "CONV_2D", or a custom operator's own name.
  std::string name_of(const fb::Operator& op) const;

 private:
  std::filesystem::path path_;
  FileBytes file_;
};

}  // namespace lutra::compiler::tflite
