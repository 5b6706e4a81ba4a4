#include "compiler/compile.h"

#include "compiler/emit/writer.h"
#include "compiler/ir/error.h"
#include "compiler/onnx/importer.h"
#include "compiler/passes/attach_images.h"
#include "compiler/passes/fold_affine.h"
#include "compiler/passes/fuse_images.h"
#include "compiler/passes/layout.h"

namespace lutra::compiler {

Graph optimize(const Graph& graph) { return fold_affine(sink_transposes(fuse_images(graph))); }

std::vector<std::byte> compile_onnx(const std::filesystem::path& model, const Options& options) {
  return refusing_at(model.string(), [&] {
    const Graph graph = optimize(attach_images(import_onnx(model, options), options));
    return write_program({&graph, 1});
  });
}

}  // namespace lutra::compiler
