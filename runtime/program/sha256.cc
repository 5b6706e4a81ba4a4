#include "runtime/program/sha256.h"

#include <algorithm>

#include "runtime/program/sha256_rounds.h"

namespace lutra {

Digest sha256(std::span<const std::byte> bytes) {
  using sha256_rounds::kBlockBytes;
  const sha256_rounds::Absorb absorb = sha256_rounds::fastest();
  // The fractions of the square roots of the first primes.
  sha256_rounds::State state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  const uint64_t bit_count = uint64_t{bytes.size()} * 8;
  absorb(state, bytes.first(bytes.size() / kBlockBytes * kBlockBytes));
  bytes = bytes.last(bytes.size() % kBlockBytes);

  std::array<std::byte, 2 * kBlockBytes> tail{};
  *std::ranges::copy(bytes, tail.begin()).out = std::byte{0x80};
  const size_t length =
      bytes.size() + 1 + sizeof bit_count > kBlockBytes ? tail.size() : kBlockBytes;
  for (size_t i = 0; i < sizeof bit_count; ++i) {
    tail[length - 1 - i] = static_cast<std::byte>(bit_count >> (8 * i));
  }
  absorb(state, std::span(tail).first(length));

  Digest digest{};
  for (size_t i = 0; i < digest.size(); ++i) {
    digest[i] = static_cast<uint8_t>(state[i / 4] >> (24 - 8 * (i % 4)));
  }
  return digest;
}

std::string to_hex(const Digest& digest) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : digest) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace lutra
