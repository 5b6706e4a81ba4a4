#include <fmt/core.h>

#include <optional>
#include <ranges>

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

/// An output of the last run, and its bytes as a picture if it is one.
struct Saved {
  Tensor tensor;
  std::string png;
};

std::vector<Saved> encode_outputs(Session& session, std::span<const Tensor> outputs, float white) {
  auto drawn = session.pictures.begin();
  return map_list(outputs, [&](const Tensor& output) -> Saved {
    if (output.dtype != DType::kImage) {
      const std::optional<Array> picture = tensor_to_picture(output, white);
      return {output, picture ? encode_png(*picture) : ""};
    }
    TaggedPicture& picture = *drawn++;
    KeptMetadata metadata;
    metadata.set_space(picture.space);
    std::string png = encode_png(picture.pixels, metadata);
    picture.pixels = to_8_bits(std::move(picture.pixels));
    return {picture.pixels.tensor(), std::move(png)};
  });
}

std::string describe_memory(const Executor& executor, const SessionArguments& arguments) {
  if (arguments.executor.memory_budget == 0) return {};
  const MemoryUse use = or_refuse(executor.memory_use());
  return report_text("in {:.1f} MiB of working memory, with {:.2f}x the work\n",
                     static_cast<double>(use.working_bytes) / (1 << 20), use.work);
}

// Both functions return the report.
std::string run_once(Session& session, const SessionArguments& arguments, const std::string& folder,
                     OutputFiles& files) {
  const Stopwatch running;
  const std::span outputs = or_refuse(session.executor.run(session.inputs, session.frames));
  std::string report = report_text("ran in {:.1f} ms\n", running.milliseconds());
  report += describe_memory(session.executor, arguments);
  std::vector<std::string> stale;
  size_t index = 0;
  for (const auto& [output, png] : encode_outputs(session, outputs, arguments.white)) {
    const std::string stem = output_stem(folder, index);
    files.add(stem + ".npy", encode_npy(output));
    report += report_text("{}: {} {} in {}.npy", session.method.outputs[index++],
                          dtype_name(output.dtype), to_text(output.shape), stem);
    if (!png.empty()) {
      files.add(stem + ".png", png);
      report += report_text(" and {}.png", stem);
    } else {
      stale.push_back(stem + ".png");
    }
    report += "\n";
  }
  for (; is_file(output_stem(folder, index) + ".npy"); ++index) {
    stale.push_back(output_stem(folder, index) + ".npy");
    stale.push_back(output_stem(folder, index) + ".png");
  }
  for (const std::string& path : stale) report += remove_stale(path, files);
  return report;
}

/// Each output has a folder, with one file for each frame.
std::string run_frames(Session& session, const SessionArguments& arguments,
                       const std::string& folder, OutputFiles& files, Progress& progress) {
  double milliseconds = 0;
  for (size_t frame = 0; frame < session.runs.size(); ++frame) {
    progress.show("running", frame, session.runs.size());
    const std::filesystem::path source = session.runs[frame][session.video.value_or(0)];
    if (frame > 0)
      refusing_at(source.string(), [&] { return session.read(frame, arguments.white); });
    const Stopwatch running;
    const std::span outputs = refusing_at(source.string(), [&] {
      return or_refuse(session.executor.run(session.inputs, session.frames));
    });
    milliseconds += running.milliseconds();
    size_t index = 0;
    for (const auto& [output, png] : encode_outputs(session, outputs, arguments.white)) {
      const std::string stem = output_stem(folder, index) / source.stem();
      const bool is_drawn = outputs[index++].dtype == DType::kImage;
      files.add(stem + (is_drawn ? ".png" : ".npy"), is_drawn ? png : encode_npy(output));
    }
  }
  std::string report = report_text("ran {} frames in {:.1f} ms each\n", session.runs.size(),
                                   milliseconds / static_cast<double>(session.runs.size()));
  report += describe_memory(session.executor, arguments);
  for (size_t index = 0; index < session.method.outputs.size(); ++index)
    report +=
        report_text("{}: in {}/\n", session.method.outputs[index], output_stem(folder, index));
  return report;
}

}  // namespace

void run(const SessionArguments& arguments, const std::string& output_folder) {
  std::optional<Progress> progress("running");
  bool is_video = false;
  Session session = Session::open(arguments, Missing::kRefused, [&](float done) {
    if (!is_video) progress->show("running", static_cast<size_t>(100 * done), 100);
  });
  is_video = session.video.has_value();
  OutputFiles files;
  files.protect(arguments.program, "the program");
  files.protect(weights_file_of(session.program, arguments.program, arguments.loading),
                "the program's weights");
  for (const std::string& file : session.runs | std::views::join) files.protect(file, "an input");
  const std::string report = is_video
                                 ? run_frames(session, arguments, output_folder, files, *progress)
                                 : run_once(session, arguments, output_folder, files);
  files.commit();
  progress.reset();
  note_fallbacks(session.executor);
  fmt::print("{}", report);
}

}  // namespace lutra::tools
