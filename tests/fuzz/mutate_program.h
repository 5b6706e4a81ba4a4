// Changes to a program that keep its digests right, and most often its structure too.
#pragma once

#include <vector>

#include "tests/fuzz/dice.h"

namespace lutra::test {

using ProgramBytes = std::vector<std::byte>;

/// Each method of the frozen programs, as a program of its own.
const std::vector<ProgramBytes>& seed_programs();

/// Makes the sizes and the graph's digest fit, as far as there is a header.
void reseal(ProgramBytes& file);

/// Load the result without verifying its weights.
ProgramBytes mutate_program(const ProgramBytes& file, Dice& dice);

}  // namespace lutra::test
