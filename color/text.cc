#include "color/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <limits>

namespace lutra::text {

namespace {

/// The last two pad the end of a file that DOS or a crashed program wrote.
constexpr std::string_view kBlanks[] = {" ",        "\t",           "\f",   "\v",
                                        "\xC2\xA0", "\xEF\xBB\xBF", "\x1A", {"\0", 1}};

size_t leading_blank(std::string_view text) {
  if (!text.empty() && text[0] > ' ' && text[0] <= '~') return 0;
  for (const std::string_view blank : kBlanks) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

size_t trailing_blank(std::string_view text) {
  for (const std::string_view blank : kBlanks) {
    if (text.ends_with(blank)) return blank.size();
  }
  return 0;
}

void append_utf8(std::string& text, uint32_t code) {
  constexpr uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  constexpr uint32_t kLimits[] = {0x7F, 0x7FF, 0xFFFF};
  const auto more = static_cast<int>(std::ranges::lower_bound(kLimits, code) - kLimits);
  text += static_cast<char>(kLeads[more] | code >> (6 * more));
  for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | ((code >> shift) & 0x3F));
  }
}

bool take(std::string_view& text, std::string_view any_of) {
  const bool found = !text.empty() && any_of.find(text[0]) != std::string_view::npos;
  if (found) text.remove_prefix(1);
  return found;
}

double take_sign(std::string_view& text) {
  if (take(text, "-")) return -1;
  take(text, "+");
  return 1;
}

/// Appends the leading digits to `value`, and returns how many there were. Once it holds more than
/// a float can tell apart, it only counts them, in `dropped`.
int64_t take_digits(std::string_view& text, double& value, int64_t& dropped) {
  constexpr double kFull = 1e14;
  int64_t count = 0;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1), ++count) {
    if (value < kFull) {
      value = 10 * value + (text[0] - '0');
    } else {
      ++dropped;
    }
  }
  return count;
}

}  // namespace

std::optional<std::string> from_utf16(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes[0] == 0;
  if (!big_endian && !bytes.starts_with("\xFF\xFE") && bytes[1] != 0) return std::nullopt;
  const auto unit = [&](size_t at) -> uint32_t {
    if (at + 1 >= bytes.size()) return 0;
    const auto byte = [&](size_t offset) { return static_cast<uint8_t>(bytes[at + offset]); };
    return big_endian ? byte(0) << 8 | byte(1) : byte(1) << 8 | byte(0);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

std::string_view Lines::next() {
  while (!rest_.empty()) {
    const size_t length =
        std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }) - rest_.begin();
    const std::string_view line = trim(rest_.substr(0, length));
    rest_.remove_prefix(length);
    take(rest_, "\r");
    take(rest_, "\n");
    ++number_;
    if (!line.empty()) return line;
  }
  return {};
}

std::string_view trim(std::string_view text) {
  while (const size_t blank = leading_blank(text)) text.remove_prefix(blank);
  while (const size_t blank = trailing_blank(text)) text.remove_suffix(blank);
  return text;
}

std::string_view take_word(std::string_view& text) {
  while (const size_t blank = leading_blank(text)) text.remove_prefix(blank);
  size_t length = 0;
  while (length < text.size() && leading_blank(text.substr(length)) == 0) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

// strtof follows the locale, and the C++ libraries of phones lack from_chars for floats.
std::optional<float> parse_number(std::string_view word) {
  const double sign = take_sign(word);
  double value = 0;
  int64_t dropped = 0;
  const int64_t whole_digits = take_digits(word, value, dropped);
  const int64_t decimals = take(word, ".") ? take_digits(word, value, dropped) : 0;
  auto exponent = static_cast<double>(dropped - decimals);
  if (take(word, "eE")) {
    const double exponent_sign = take_sign(word);
    double written = 0;
    if (take_digits(word, written, dropped) == 0) return std::nullopt;
    exponent += exponent_sign * written;
  }
  if (whole_digits + decimals == 0 || !word.empty()) return std::nullopt;
  if (value != 0) value *= std::pow(10.0, exponent);
  if (value > std::numeric_limits<float>::max()) return std::nullopt;
  return static_cast<float>(sign * value);
}

void append_number(std::string& text, float number) {
  constexpr int kDecimals = 8;
  // A whole number prints with no decimal point, and so alike in every locale.
  const double scaled = std::round(std::fabs(double{number}) * 1e8);
  std::array<char, 64> digits{};
  const int count = std::snprintf(digits.data(), digits.size(), "%0*.0f", kDecimals + 1, scaled);
  if (number < 0 && scaled > 0) text += '-';
  text.append(digits.data(), count - kDecimals).append(".").append(&digits[count - kDecimals]);
}

void append_exact_number(std::string& text, float number) {
  std::string rounded;
  append_number(rounded, number);
  if (number == 0 || parse_number(rounded) == number) {
    text += rounded;
    return;
  }
  constexpr int kDigits = 10;
  const int exponent = static_cast<int>(std::log10(std::fabs(number))) - kDigits;
  text += std::to_string(std::llround(number * std::pow(10.0, -exponent))) + "e" +
          std::to_string(exponent);
}

}  // namespace lutra::text
