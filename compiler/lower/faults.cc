#include "compiler/lower/faults.h"

#include "host/error.h"

namespace lutra::compiler {

namespace {

constexpr size_t kMostKinds = 40;
constexpr size_t kShownNodes = 3;
constexpr size_t kLongestName = 60;

/// The end of a path of scopes says the most.
std::string shortened(const std::string& name) {
  return name.size() <= kLongestName ? name : "..." + name.substr(name.size() - kLongestName);
}

/// Drops the numbers of shapes, sizes and axes. Those in a quoted name or a type's name stay.
std::string pattern_of(std::string_view cause) {
  std::string pattern;
  for (const char letter : cause) {
    const bool is_digit = letter >= '0' && letter <= '9';
    const bool ends_word = !pattern.empty() && pattern.back() != ' ' && pattern.back() != '[';
    if (!is_digit || ends_word) pattern += letter;
  }
  return pattern;
}

/// Whether a cause is one that an open size can bring about, and does not name its cure yet.
bool may_need_sizes(std::string_view cause) {
  const auto has = [&](std::string_view words) {
    return cause.find(words) != std::string_view::npos;
  };
  return !has("--shape") && (has("fixed") || has("must be constant") || has("?"));
}

}  // namespace

void Faults::add(const std::string& op, const std::string& node, const std::string& cause) {
  std::string pattern = pattern_of(cause);
  auto kind = std::ranges::find_if(
      kinds_, [&](const Kind& other) { return other.op == op && other.pattern == pattern; });
  if (kind == kinds_.end()) {
    has_more_ = kinds_.size() == kMostKinds;
    if (has_more_) return;
    kind = kinds_.insert(kind, {op, cause, std::move(pattern), {}, {}});
  }
  if (kind->nodes.insert(node).second && kind->shown.size() < kShownNodes)
    kind->shown.push_back(join_text("'", shortened(node), "'"));
}

void Faults::add_unknown(const std::string& op, const std::string& node, std::string_view cure) {
  const std::string usual = join_text("--custom-op ", shortened(op), " leaves it to the app");
  add(op, node, join_text("unsupported operator; ", cure.empty() ? usual : cure));
}

void Faults::refuse_if_any(std::span<const InputInfo> inputs) const {
  if (kinds_.empty()) return;
  const auto open = std::ranges::find_if(inputs, [](const InputInfo& input) {
    return input.shapes.size() > 1 || input.shapes[0].min != input.shapes[0].max;
  });
  std::vector<std::string> lines = map_list(kinds_, [&](const Kind& kind) {
    const size_t count = kind.nodes.size();
    std::string line = join_text(shortened(kind.op), " ", join_list(kind.shown),
                                 count > kShownNodes ? join_text(", ... (", count, " nodes)") : "",
                                 ": ", kind.cause);
    if (open != inputs.end() && may_need_sizes(kind.cause))
      line += join_text("; try fixing input '", shortened(open->name), "' with --shape");
    return line;
  });
  if (lines.size() == 1) refuse(lines[0]);
  const std::string summary =
      join_text(has_more_ ? "over " : "", lines.size(), " kinds of node cannot be compiled:");
  throw Refusal(summary, std::move(lines));
}

}  // namespace lutra::compiler
