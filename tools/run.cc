#include <fmt/core.h>

#include <optional>

#include "tools/backends.h"
#include "tools/io/npy.h"
#include "tools/io/output_files.h"
#include "tools/io/picture.h"
#include "tools/io/pixels.h"
#include "tools/print.h"
#include "tools/progress.h"
#include "tools/session.h"

namespace lutra::tools {

void run(const SessionArguments& arguments, const std::string& output_folder) {
  std::optional<Progress> progress("running");
  Session session = Session::open(arguments, Missing::kRefused, [&](float done) {
    progress->show("running", static_cast<size_t>(100 * done), 100);
  });
  const Stopwatch running;
  const std::span outputs = session.run();
  std::string report = report_text("ran in {:.1f} ms\n", running.milliseconds());
  if (const MemoryUse use = or_refuse(session.executor.memory_use()); arguments.memory_budget > 0) {
    report +=
        report_text("in {:.1f} MiB of working memory, with {:.2f}x the work{}\n",
                    static_cast<double>(use.working_bytes) / (1 << 20), use.work,
                    arguments.approximate_statistics ? "; statistics may be approximate" : "");
  }

  OutputFiles files;
  auto drawn = session.pictures.cbegin();
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Array* picture = outputs[index].dtype == DType::kImage ? &*drawn++ : nullptr;
    const Tensor output = picture != nullptr ? picture->tensor() : outputs[index];
    const std::string stem = std::filesystem::path(output_folder) / fmt::format("output_{}", index);
    files.add(stem + ".npy", encode_npy(output));
    report += report_text("{}: {} {} in {}.npy", session.method.outputs[index],
                          dtype_name(output.dtype), to_text(output.shape), stem);
    const auto converted =
        picture == nullptr ? tensor_to_picture(output, arguments.white) : std::nullopt;
    if (converted) picture = &*converted;
    if (picture != nullptr) {
      files.add(stem + ".png", encode_png(*picture));
      report += report_text(" and {}.png", stem);
    }
    report += "\n";
  }
  files.commit();
  progress.reset();
  note_fallbacks(session.executor);
  fmt::print("{}", report);
}

}  // namespace lutra::tools
