// What the fuzzers of models' files share.
#pragma once

#include "compiler/compile.h"
#include "host/error.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/fuzzer.h"

namespace lutra::test {

/// A model must be refused, or give a program that loads.
inline void compile_and_exercise(std::string_view model) {
  const compiler::Source source{"forward", scratch_folder() / "model"};
  write_bytes(source.path, model);
  std::vector<std::byte> file;
  try {
    file = compiler::compile_models({&source, 1}).program;
  } catch (const Refusal&) {
    return;
  }
  const Result<Program> program = Program::load(file);
  expect(program || program.error().code() == ErrorCode::kUnsupported,
         program.error().message().c_str());
  if (program) exercise(*program);
}

}  // namespace lutra::test
