// Damaged programs give a result or an error. A crash or a hang ends the test.

#include <gmock/gmock.h>

#include "runtime/program/file_bytes.h"
#include "tests/frozen/frozen.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate_program.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

namespace {

/// Whether it ran.
bool try_damaged(const ProgramBytes& file) {
  const Result<Program> program = Program::load(file, {.verify_weights = false});
  EXPECT_TRUE(program || !program.error().message().empty());
  return program && exercise(*program);
}

TEST(Damage, ByTruncationAtEveryByte) {
  for (const Frozen& frozen : all_frozen()) {
    const FileBytes file = *FileBytes::map(frozen.path);
    for (size_t size = 1; size < file.bytes.size(); ++size) {
      ASSERT_THAT(Program::load(file.bytes.first(size)).error().message(),
                  testing::HasSubstr("truncated"));
    }
  }
}

TEST(Damage, ByTruncationThatTheHeaderHides) {
  for (size_t index = 0; index < seed_programs().size(); index += 8) {
    for (ProgramBytes file = seed_programs()[index]; !file.empty();) {
      file.pop_back();
      reseal(file);
      try_damaged(file);
    }
  }
}

TEST(Damage, BySeededMutations) {
  const int trials = trial_count(100'000);
  Dice dice(1);
  ProgramBytes file;
  int ran = 0;
  for (int trial = 0; trial < trials; ++trial) {
    // A mutant that still runs is often mutated again.
    const ProgramBytes mutant =
        mutate_program(file.empty() ? dice.any_of(seed_programs()) : file, dice);
    const bool runs = try_damaged(mutant);
    ran += runs ? 1 : 0;
    file = runs && !dice.one_in(8) ? mutant : ProgramBytes();
  }
  RecordProperty("ran", ran);
  EXPECT_GT(ran, trials / 4);
  EXPECT_LT(ran, trials);
}

}  // namespace

}  // namespace lutra::test
