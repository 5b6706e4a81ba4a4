// `lutra compile --payload`: compiles a program's int8 regions ahead of time for an accelerator.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "compiler/emit/weight_file.h"
#include "tools/commands.h"
#include "tools/io/files.h"

namespace lutra::tools {

/// Refuses an unknown target. It is quick, so it can come before any long work.
void check_payload_target(const PayloadArguments& arguments);

/// Replaces `program` with one that has the same graph, and payloads. Adds the files that are to be
/// saved, and returns a report. Does nothing unless a target is named.
std::string add_payloads(const PayloadArguments& arguments, std::vector<std::byte>& program,
                         compiler::WeightFile* weights, OutputFiles& files);

}  // namespace lutra::tools
