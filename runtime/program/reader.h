// Turns untrusted bytes into a verified program.
#pragma once

#include "runtime/program/program_data.h"

namespace lutra {

/// Fills in `program` from `program.file`. Checks the header, the digests, the flatbuffer's
/// structure and every node's meaning, so that later stages need check nothing.
/// `folder` is what precedes the file's name in its path, if it has one.
Status read_program(ProgramData& program, const LoadOptions& options,
                    std::optional<std::string_view> folder);

}  // namespace lutra
