#include "tools/calibration.h"

#include <list>
#include <map>

#include "runtime/core/dims.h"
#include "tools/io/file_names.h"
#include "tools/io/files.h"
#include "tools/io/pixels.h"
#include "tools/print.h"

namespace lutra::tools {

namespace {

namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

bool is_sample_file(const fs::path& path) {
  return !is_hidden(path) && !is_folder(path) &&
         (lowercase_extension(path) == ".npy" || picture_format_of(path));
}

/// Whether a folder somewhere under `root` is a link to one of the folders that lead to it.
bool loops_back(const fs::path& folder, const fs::path& root) {
  fs::path above = root;
  std::error_code absent;
  for (const fs::path& part : folder.lexically_relative(root)) {
    if (fs::equivalent(above, folder, absent)) return true;
    above /= part;
  }
  return false;
}

/// The files under a folder, at any depth and in order. A subfolder that is not searched is listed
/// itself: one that is hidden, unreadable, a loop, or among `excluded`.
std::vector<fs::path> list_files(const fs::path& root, const std::vector<fs::path>& excluded = {}) {
  std::vector<fs::path> files;
  for (std::vector<fs::path> pending{root}; !pending.empty();) {
    const fs::path folder = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    const fs::directory_iterator entries(folder, error);
    if (error && folder == root) {
      refuse("cannot read the calibration folder ", root.string(), ": ", error.message());
    }
    if (error) files.push_back(folder);
    for (const fs::path& path : entries) {
      const bool is_searched = is_folder(path) && !is_hidden(path) && !loops_back(path, root) &&
                               std::ranges::count(excluded, path) == 0;
      (is_searched ? pending : files).push_back(path);
    }
  }
  std::ranges::sort(files);
  return files;
}

struct InputFiles {
  fs::path folder;
  std::vector<fs::path> files;
};

/// What the files of one sample have in common.
fs::path sample_name(const fs::path& file, const fs::path& folder) {
  return file.lexically_relative(folder).replace_extension();
}

void check_partners(const InputFiles& first, const InputFiles& second) {
  const auto name_in = [](const InputFiles& input) {
    return [&input](const fs::path& file) { return sample_name(file, input.folder); };
  };
  const auto [a, b] =
      std::ranges::mismatch(first.files, second.files, {}, name_in(first), name_in(second));
  if (a == first.files.end() && b == second.files.end()) return;
  const bool first_has_more = b == second.files.end() ||
                              (a != first.files.end() && name_in(first)(*a) < name_in(second)(*b));
  refuse((first_has_more ? *a : *b).string(), " has no partner in ",
         (first_has_more ? second : first).folder.string());
}

std::string reason_to_skip(const fs::path& path) {
  if (is_hidden(path)) return "hidden";
  if (is_folder(path)) return "an unreadable folder or a loop";
  if (is_sample_file(path)) return "outside the folders of the methods and inputs";
  const std::string extension = lowercase_extension(path);
  return join_text(extension.empty() ? "no extension" : extension, ", not .npy or a picture");
}

/// What a sample's tensors point to.
struct SampleData {
  std::list<Array> arrays;
  std::list<TaggedPicture> pictures;
  std::list<Image> images;
};

Tensor read_sample_input(const fs::path& file, const InputInfo& input, float white,
                         SampleData& data) {
  if (input.dtype == DType::kImage) {
    return data.images.emplace_back(data.pictures.emplace_back(read_image_input(file)).image());
  }
  const Array& array = data.arrays.emplace_back(read_input(file, input, white));
  const auto fits = [&](const ShapeRange& range) { return lies_in(array.shape(), range); };
  if (lowercase_extension(file) != ".npy" && std::ranges::none_of(input.shapes, fits)) {
    refuse(file.string(), ": the picture makes ", array.shape(), ", and input '", input.name,
           "' takes ", join_list(input.shapes, " or "), "; --image-input would resize it");
  }
  return array.tensor();
}

}  // namespace

std::vector<fs::path> SampleFolder::list_samples(const fs::path& folder) const {
  const auto methods_folders = map_list(methods_, [&](const auto& name) { return root_ / name; });
  std::vector<fs::path> files = list_files(folder, methods_folders);
  std::erase_if(files, std::not_fn(is_sample_file));
  if (files.empty()) {
    refuse("the calibration folder ", folder.string(), " has no .npy, ", kPictureKinds, " file");
  }
  std::ranges::sort(files, {}, [](const fs::path& file) {
    return std::pair(fs::path(file).replace_extension(), file);
  });
  return files;
}

compiler::Samples SampleFolder::samples_for(const std::string& method,
                                            std::span<const InputInfo> inputs) {
  if (inputs.empty()) refuse("the model has no input to calibrate");
  const fs::path folder = is_folder(root_ / method) ? root_ / method : root_;
  std::vector<InputFiles> lists;
  for (const InputInfo& input : inputs) {
    fs::path own = folder / fs::path(input.name).relative_path();
    if (inputs.size() > 1 && is_folder(folder) && !is_folder(own)) {
      refuse("the model has several inputs, so the samples for '", input.name, "' belong in ",
             own.string());
    }
    if (!is_folder(own)) own = folder;
    lists.push_back({own, list_samples(own)});
    check_partners(lists.front(), lists.back());
    used_.insert(lists.back().files.begin(), lists.back().files.end());
  }
  const auto read = [lists, white = white_,
                     infos = std::vector(inputs.begin(), inputs.end())](size_t index) {
    const auto data = std::make_shared<SampleData>();
    const auto name = [&](const InputFiles& list) { return list.files[index].string(); };
    compiler::Sample sample{join_list(lists, " with ", name), {}, data};
    for (size_t input = 0; input < infos.size(); ++input) {
      sample.inputs.push_back(
          read_sample_input(lists[input].files[index], infos[input], white, *data));
    }
    return sample;
  };
  return {lists[0].files.size(), read};
}

std::string SampleFolder::describe_skipped() const {
  constexpr size_t kMostNames = 3;
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const fs::path& path : list_files(root_)) {
    if (!used_.contains(path)) by_reason[reason_to_skip(path)].push_back(path);
  }
  std::string notes;
  for (const auto& [reason, paths] : by_reason) {
    const std::span named = std::span(paths).first(std::min(paths.size(), kMostNames));
    notes += report_text("note: calibration skipped {} ({}): {}{}\n", paths.size(), reason,
                         join_list(named), named.size() < paths.size() ? ", ..." : "");
  }
  return notes;
}

}  // namespace lutra::tools
