// Host code reports failure by throwing. The runtime, which cannot, returns a Status.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "runtime/core/error.h"

namespace lutra {

/// Something wrong with what the user supplied. The message names the cause.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& cause, std::vector<std::string> details = {})
      : std::runtime_error(cause),
        details_(std::make_shared<std::vector<std::string>>(std::move(details))) {}

  /// The lines that follow the message. They are kept apart, since a name may hold a line break.
  const std::vector<std::string>& details() const { return *details_; }

 private:
  /// Copying an exception must not throw.
  std::shared_ptr<const std::vector<std::string>> details_;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Refusal(join_text(parts...));
}

inline void or_refuse(const Status& status) {
  if (!status) refuse(status.message());
}

template <class T>
T or_refuse(Result<T> result) {
  or_refuse(result.error());
  return *std::move(result);
}

/// Runs `work`, and puts `place` in front of any refusal.
template <class Work>
auto refusing_at(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    throw Refusal(join_text(place, ": ", refusal.what()), refusal.details());
  }
}

/// A vector of what `convert` makes of each item, in order.
template <class Items, class Convert>
auto map_list(Items&& items, const Convert& convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *items.begin()))>> results;
  results.reserve(items.size());
  for (auto&& item : items) results.push_back(std::invoke(convert, item));
  return results;
}

/// "a, b, c". `describe` turns an item into text.
template <class Items, class Describe = std::identity>
std::string join_list(const Items& items, std::string_view separator = ", ",
                      const Describe& describe = {}) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += join_text(std::exchange(first, false) ? "" : separator, std::invoke(describe, item));
  }
  return text;
}

}  // namespace lutra
