// Loads, prepares and runs program files. vulkan_fuzzer is the same on that backend.

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/mutate_program.h"

using namespace lutra::test;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto program =
      lutra::Program::load(std::as_bytes(std::span(data, size)), {.verify_weights = false});
#ifdef LUTRA_FUZZ_VULKAN
  // A backend that is destroyed during the exit leaves the driver's objects, which look leaked.
  static const auto& backend = *new auto(lutra::vulkan_backend());
#else
  const std::shared_ptr<lutra::Backend> backend;
#endif
  if (program) exercise(*program, backend);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  const bool is_blind = dice.one_in(16);
  if (is_blind) size = LLVMFuzzerMutate(data, size, max_size);
  const std::span bytes = std::as_writable_bytes(std::span(data, size));
  ProgramBytes file(bytes.begin(), bytes.end());
  if (is_blind) {
    reseal(file);
  } else {
    file = mutate_program(file, dice);
  }
  if (file.size() > max_size) return size;
  std::ranges::copy(file, bytes.data());
  return file.size();
}
