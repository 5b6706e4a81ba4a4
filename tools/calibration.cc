#include "tools/calibration.h"

#include <fmt/core.h>

#include <list>

#include "runtime/core/dims.h"
#include "tools/io/files.h"
#include "tools/io/pixels.h"
#include "tools/print.h"

namespace lutra::tools {

namespace {

namespace fs = std::filesystem;

bool is_sample_file(const fs::path& path) {
  const std::string extension = lowercase_extension(path);
  return !path.filename().string().starts_with('.') &&
         (extension == ".npy" || extension == ".png" || extension == ".jpg" ||
          extension == ".jpeg");
}

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

std::vector<fs::path> list_samples(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) refuse("cannot read the calibration folder ", folder.string(), ": ", error.message());
  std::vector<fs::path> files;
  std::copy_if(begin(entries), end(entries), std::back_inserter(files), is_sample_file);
  if (files.empty()) {
    refuse("the calibration folder ", folder.string(), " has no .npy, PNG or JPEG file");
  }
  std::ranges::sort(files, {}, [](const fs::path& file) { return std::pair(file.stem(), file); });
  return files;
}

void check_partners(const std::vector<fs::path>& first, const std::vector<fs::path>& second) {
  const auto stem = [](const fs::path& file) { return file.stem(); };
  const auto [a, b] = std::ranges::mismatch(first, second, {}, stem, stem);
  if (a == first.end() && b == second.end()) return;
  const bool first_has_more = b == second.end() || (a != first.end() && a->stem() < b->stem());
  refuse((first_has_more ? *a : *b).string(), " has no partner in ",
         (first_has_more ? second : first)[0].parent_path().string());
}

/// What a sample's tensors point to.
struct SampleData {
  std::list<Array> arrays;
  std::list<Image> images;
};

Tensor read_sample_input(const fs::path& file, const InputInfo& input, float white,
                         SampleData& data) {
  const Array& array = data.arrays.emplace_back(read_input(file, input, white));
  if (input.dtype == DType::kImage) {
    return data.images.emplace_back(refusing_at(file.string(), [&] { return image_of(array); }));
  }
  const auto fits = [&](const ShapeRange& range) { return lies_in(array.shape(), range); };
  if (lowercase_extension(file) != ".npy" && std::ranges::none_of(input.shapes, fits)) {
    refuse(file.string(), ": the picture makes ", array.shape(), ", and input '", input.name,
           "' takes ", join_list(input.shapes, " or "), "; --image-input would resize it");
  }
  return array.tensor();
}

}  // namespace

compiler::Samples samples_in(fs::path folder, const std::string& method,
                             std::span<const InputInfo> inputs, float white) {
  if (inputs.empty()) refuse("the model has no input to calibrate");
  if (is_folder(folder / method)) folder /= method;
  std::vector<std::vector<fs::path>> files;
  for (const InputInfo& input : inputs) {
    const fs::path own = folder / fs::path(input.name).relative_path();
    if (inputs.size() > 1 && is_folder(folder) && !is_folder(own)) {
      refuse("the model has several inputs, so the samples for '", input.name, "' belong in ",
             own.string());
    }
    files.push_back(list_samples(is_folder(own) ? own : folder));
    check_partners(files.front(), files.back());
  }
  const auto read = [=, infos = std::vector(inputs.begin(), inputs.end())](size_t index) {
    const auto data = std::make_shared<SampleData>();
    const auto name = [&](const std::vector<fs::path>& list) { return list[index].string(); };
    compiler::Sample sample{join_list(files, " with ", name), {}, data};
    for (size_t input = 0; input < infos.size(); ++input) {
      sample.inputs.push_back(read_sample_input(files[input][index], infos[input], white, *data));
    }
    return sample;
  };
  return {files[0].size(), read};
}

std::string describe_calibration(const compiler::CalibrationReport& report) {
  std::string text = report_text("calibration of {}\n", report.method);
  text += report_text("  samples   {}\n", report.samples);
  text += report_text("  int8      {} of {} layers\n", report.int8_layers,
                      report.int8_layers + report.float_layers.size());
  if (!report.float_layers.empty()) {
    text += report_text("  float     {}\n", join_list(report.float_layers));
  }
  if (report.similarity) {
    text += report_text("  cosine    {:.6f} on average, {:.6f} at worst\n", report.similarity->mean,
                        report.similarity->lowest);
  }
  if (!report.ranking.empty()) text += report_text("  damage    in     {:<12} layer\n", "operator");
  for (const auto& [op, name, damage, stays_float] : report.ranking) {
    text += report_text("  {:<9.1e} {:<6} {:<12} {}\n", damage, stays_float ? "float" : "int8", op,
                        name);
  }
  return text;
}

}  // namespace lutra::tools
