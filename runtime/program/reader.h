// Turns untrusted bytes into a verified program.
#pragma once

#include "runtime/program/program_data.h"

namespace lutra {

/// Fills in `program` from `program.file`. Checks the header, the digests, the flatbuffer's
/// structure and every node's meaning, so that later stages need check nothing.
Status read_program(ProgramData& program, const LoadOptions& options);

}  // namespace lutra
