#include <fmt/core.h>

#include <optional>

#include "tools/backends.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"
#include "tools/io/output_files.h"
#include "tools/io/picture.h"
#include "tools/io/pixels.h"
#include "tools/print.h"
#include "tools/progress.h"
#include "tools/session.h"

namespace lutra::tools {

namespace {

std::string output_stem(const std::filesystem::path& folder, size_t index) {
  return folder / fmt::format("output_{}", index);
}

bool is_file(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

/// Removes an earlier run's file, which would pass for a result. Returns a line for the report.
std::string remove_stale(const std::string& path, OutputFiles& files) {
  if (!is_file(path)) return {};
  return files.remove(path) ? report_text("removed {}, from an earlier run\n", path)
                            : report_text("kept {}, which is not from this run\n", path);
}

}  // namespace

void run(const SessionArguments& arguments, const std::string& output_folder) {
  std::optional<Progress> progress("running");
  Session session = Session::open(arguments, Missing::kRefused, [&](float done) {
    progress->show("running", static_cast<size_t>(100 * done), 100);
  });
  const Stopwatch running;
  const std::span outputs = or_refuse(session.executor.run(session.inputs, session.frames));
  std::string report = report_text("ran in {:.1f} ms\n", running.milliseconds());
  if (arguments.executor.memory_budget > 0) {
    const MemoryUse use = or_refuse(session.executor.memory_use());
    report += report_text("in {:.1f} MiB of working memory, with {:.2f}x the work\n",
                          static_cast<double>(use.working_bytes) / (1 << 20), use.work);
  }

  OutputFiles files;
  files.protect(arguments.program, "the program");
  files.protect(weights_file_of(session.program, arguments.program, arguments.loading),
                "the program's weights");
  for (const std::string& file : session.input_files) files.protect(file, "an input");
  std::vector<std::string> stale;
  auto drawn = session.pictures.begin();
  for (size_t index = 0; index < outputs.size(); ++index) {
    Tensor output = outputs[index];
    std::string png;
    if (output.dtype == DType::kImage) {
      TaggedPicture& picture = *drawn++;
      KeptMetadata metadata;
      metadata.set_space(picture.space);
      png = encode_png(picture.pixels, metadata);
      picture.pixels = to_8_bits(std::move(picture.pixels));
      output = picture.pixels.tensor();
    } else if (const std::optional<Array> picture = tensor_to_picture(output, arguments.white)) {
      png = encode_png(*picture);
    }
    const std::string stem = output_stem(output_folder, index);
    files.add(stem + ".npy", encode_npy(output));
    report += report_text("{}: {} {} in {}.npy", session.method.outputs[index],
                          dtype_name(output.dtype), to_text(output.shape), stem);
    if (!png.empty()) {
      files.add(stem + ".png", png);
      report += report_text(" and {}.png", stem);
    } else {
      stale.push_back(stem + ".png");
    }
    report += "\n";
  }
  for (size_t index = outputs.size(); is_file(output_stem(output_folder, index) + ".npy");
       ++index) {
    stale.push_back(output_stem(output_folder, index) + ".npy");
    stale.push_back(output_stem(output_folder, index) + ".png");
  }
  for (const std::string& path : stale) report += remove_stale(path, files);
  files.commit();
  progress.reset();
  note_fallbacks(session.executor);
  fmt::print("{}", report);
}

}  // namespace lutra::tools
