#include "runtime/program/sha256.h"

#include <algorithm>
#include <bit>

namespace lutra {

namespace {

using State = std::array<uint32_t, 8>;
constexpr size_t kBlockBytes = 64;

// The fractions of the square roots, and then the cube roots, of the first primes.
constexpr State kInitialState = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr std::array<uint32_t, 64> kRoundConstants = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

void absorb(State& state, const std::byte* block) {
  using std::rotr;
  std::array<uint32_t, 16> words{};
  for (size_t i = 0; i < kBlockBytes; ++i) {
    words[i / 4] = words[i / 4] << 8 | std::to_integer<uint32_t>(block[i]);
  }
  auto [a, b, c, d, e, f, g, h] = state;
#pragma GCC unroll 16
  for (size_t round = 0; round < 64; ++round) {
    uint32_t& word = words[round % 16];
    if (round >= 16) {
      const uint32_t far = words[(round + 1) % 16];
      const uint32_t near = words[(round + 14) % 16];
      word += (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) + words[(round + 9) % 16] +
              (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
    }
    const uint32_t choice = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (g ^ (e & (f ^ g))) +
                            kRoundConstants[round] + word;
    const uint32_t majority = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) | (c & (a | b)));
    h = g;
    g = f;
    f = e;
    e = d + choice;
    d = c;
    c = b;
    b = a;
    a = choice + majority;
  }
  const State added = {a, b, c, d, e, f, g, h};
  for (size_t i = 0; i < state.size(); ++i) state[i] += added[i];
}

}  // namespace

Digest sha256(std::span<const std::byte> bytes) {
  const uint64_t bit_count = uint64_t{bytes.size()} * 8;
  State state = kInitialState;
  for (; bytes.size() >= kBlockBytes; bytes = bytes.subspan(kBlockBytes)) {
    absorb(state, bytes.data());
  }

  std::array<std::byte, 2 * kBlockBytes> tail{};
  *std::ranges::copy(bytes, tail.begin()).out = std::byte{0x80};
  const size_t length =
      bytes.size() + 1 + sizeof bit_count > kBlockBytes ? tail.size() : kBlockBytes;
  for (size_t i = 0; i < sizeof bit_count; ++i) {
    tail[length - 1 - i] = static_cast<std::byte>(bit_count >> (8 * i));
  }
  for (size_t start = 0; start < length; start += kBlockBytes) absorb(state, &tail[start]);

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
