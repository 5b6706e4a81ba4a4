#include "compiler/compile.h"

#include <fmt/core.h>

#include "tools/commands.h"
#include "tools/io/files.h"
#include "tools/progress.h"

namespace lutra::tools {

void compile(const CompileArguments& arguments) {
  protect_input(arguments.model, arguments.output, "the program would overwrite the model");
  const std::vector<std::byte> program = [&] {
    const Progress progress("compiling");
    return compiler::compile_onnx(arguments.model, arguments.options);
  }();
  OutputFiles files;
  files.add(arguments.output, {reinterpret_cast<const char*>(program.data()), program.size()});
  files.commit();
  fmt::print("wrote {} ({} bytes)\n", arguments.output, program.size());
}

}  // namespace lutra::tools
