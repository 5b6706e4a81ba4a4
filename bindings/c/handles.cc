#include "bindings/c/handles.h"

#include <cstdlib>

namespace lutra::c {

namespace {

Status& last_error() {
  thread_local Status error;
  return error;
}

}  // namespace

lutra_status report(const Status& status) {
  static_assert(static_cast<int>(ErrorCode::kBusy) == LUTRA_BUSY);
  if (!status) last_error() = status;
  return static_cast<lutra_status>(status.code());
}

Status null_argument() { return invalid("an argument is null"); }

Status expect_array(const void* first, size_t count) {
  return count == 0 ? Status() : expect_pointers(first);
}

Status give_text(std::string_view text, char** copy) {
  *copy = static_cast<char*>(std::calloc(text.size() + 1, 1));
  if (*copy == nullptr)
    return make_error(ErrorCode::kOutOfMemory, "cannot allocate ", text.size(), " bytes");
  text.copy(*copy, text.size());
  return {};
}

Status copy_options(const void* given, void* known, size_t known_size) {
  constexpr size_t kMostBytes = 4096;
  if (given == nullptr) return {};
  const size_t size = *static_cast<const size_t*>(given);
  if (size < sizeof size || size > kMostBytes)
    return invalid("set the options' `size` to their sizeof");
  std::memcpy(known, given, std::min(size, known_size));
  const auto newer =
      std::span(static_cast<const uint8_t*>(given), size).subspan(std::min(size, known_size));
  if (std::ranges::count(newer, 0) == std::ssize(newer)) return {};
  return unsupported("an option is newer than this library");
}

}  // namespace lutra::c

const char* lutra_last_error() { return lutra::c::last_error().message().c_str(); }
const char* lutra_version() { return LUTRA_VERSION; }
void lutra_text_free(char* text) { std::free(text); }
