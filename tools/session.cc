#include "tools/session.h"

#include <algorithm>
#include <filesystem>

#include "runtime/program/drawing.h"
#include "runtime/program/program_data.h"
#include "tools/backends.h"
#include "tools/io/files.h"
#include "tools/io/frame_folder.h"
#include "tools/io/pixels.h"

namespace lutra::tools {

namespace {

/// Gives each input's file, or an empty name. Named files go to their input, and the others fill
/// the gaps in order.
std::vector<std::string> assign_files(const MethodInfo& method,
                                      const std::vector<std::string>& given) {
  const std::vector<InputInfo>& inputs = method.inputs;
  const std::string names = join_list(inputs, ", ", &InputInfo::name);
  std::vector<std::string> files(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : given) {
    const auto input = std::ranges::find_if(
        inputs, [&](const InputInfo& each) { return argument.starts_with(each.name + "="); });
    const size_t equals = argument.find('=');
    if (input != inputs.end()) {
      std::string& file = files[input - inputs.begin()];
      if (!file.empty()) refuse("input '", input->name, "' is given twice");
      file = argument.substr(input->name.size() + 1);
    } else if (std::error_code error;
               equals == std::string::npos || std::filesystem::exists(argument, error)) {
      unnamed.push_back(argument);
    } else {
      refuse("there is no input '", argument.substr(0, equals), "'; the inputs are ", names);
    }
  }
  for (const std::string& file : unnamed) {
    const auto gap = std::ranges::find(files, "");
    if (gap == files.end()) refuse(file, " is one input too many; the inputs are ", names);
    *gap = file;
  }
  return files;
}

/// Folders pair their frames in order, and a file serves every run.
void list_runs(const std::vector<std::string>& files, Session& session) {
  session.runs = {files};
  for (size_t input = 0; input < files.size(); ++input) {
    if (std::error_code absent; !std::filesystem::is_directory(files[input], absent)) continue;
    const std::vector frames = list_frames(files[input]);
    if (session.video && frames.size() != session.runs.size()) {
      refuse(files[input], " has ", frames.size(), " frames, and ", files[*session.video], " has ",
             session.runs.size());
    }
    session.video = session.video.value_or(input);
    session.runs.resize(frames.size(), files);
    for (size_t run = 0; run < frames.size(); ++run)
      session.runs[run][input] = frames[run].string();
  }
}

/// Zeros, or a black picture, in the input's default shape.
Array default_input(const InputInfo& input, Missing missing) {
  const std::optional<Shape> shape = default_shape(input);
  if (missing == Missing::kRefused || !shape) {
    refuse("input '", input.name, "' is missing; pass it with -i");
  }
  Array array = input.dtype == DType::kImage ? Array(DType::kUint8, join_dims({*shape, {3}}))
                                             : Array(input.dtype, *shape);
  std::ranges::fill(array.elements<uint8_t>(), 0);
  return array;
}

TaggedPicture picture_for(const Drawing& drawing, const Shape& size,
                          std::span<const TaggedPicture> photos) {
  if (photos.empty()) return {blank_picture(size, drawing.makes_alpha, false)};
  const TaggedPicture& photo = photos[0];
  const bool has_alpha = drawing.makes_alpha || (drawing.passes_alpha && !is_opaque(photo.pixels));
  return {blank_picture(size, has_alpha, photo.has_deep_file),
          drawing.needs_input_space ? photo.space : kSrgb};
}

}  // namespace

Session Session::open(const SessionArguments& arguments, Missing missing,
                      std::function<void(float)> on_progress) {
  const Stopwatch loading;
  LoadOptions load_options = arguments.loading;
  load_options.cache_folder = arguments.cache_folder;
  const Program program = or_refuse(Program::load(arguments.program, load_options));
  ExecutorOptions options = executor_options(arguments);
  options.on_progress = std::move(on_progress);
  Executor executor = or_refuse(Executor::create(program, options));
  const double load_milliseconds = loading.milliseconds();

  const std::span methods = program.methods();
  const MethodInfo& method = options.method.empty()
                                 ? methods[0]
                                 : *std::ranges::find(methods, options.method, &MethodInfo::name);
  Session session{program, method, options.backends, std::move(executor), load_milliseconds, {}};
  list_runs(assign_files(method, arguments.inputs), session);
  session.load_milliseconds += session.read(0, arguments.white, missing);
  return session;
}

double Session::read(size_t run, float white, Missing missing) {
  arrays.clear();
  photos.clear();
  images.clear();
  inputs.clear();
  pictures.clear();
  frames.clear();
  for (const std::string& file : runs[run]) {
    const InputInfo& input = method.inputs[inputs.size()];
    if (input.dtype == DType::kImage) {
      photos.push_back(file.empty() ? TaggedPicture{default_input(input, missing)}
                                    : read_image_input(file));
      inputs.push_back(images.emplace_back(photos.back().image()));
    } else {
      arrays.push_back(file.empty() ? default_input(input, missing)
                                    : read_input(file, input, white));
      inputs.push_back(arrays.back().tensor());
    }
  }
  const Stopwatch preparing;
  const std::vector<Method>& graphs = ProgramData::of(program).methods;
  const Method& graph = *std::ranges::find(graphs, method.name, &Method::name);
  const std::span outputs = or_refuse(executor.prepare(inputs));
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].dtype != DType::kImage) continue;
    pictures.push_back(picture_for(Drawing::of(graph, index), outputs[index].shape, photos));
    frames.push_back(pictures.back().image());
  }
  return preparing.milliseconds();
}

}  // namespace lutra::tools
