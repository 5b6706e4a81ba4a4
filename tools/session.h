// A program, prepared for the inputs named on the command line.
#pragma once

#include <list>
#include <vector>

#include "lutra/lutra.h"
#include "runtime/platform/stopwatch.h"
#include "tools/commands.h"
#include "tools/io/colors.h"

namespace lutra::tools {

/// What becomes of an input that is given no file.
enum class Missing : uint8_t { kRefused, kZeros };

struct Session {
  Program program;
  MethodInfo method;
  std::vector<std::shared_ptr<Backend>> backends;
  Executor executor;
  /// The time to load the file, pack its weights and plan for the inputs.
  double load_milliseconds;
  /// For each run, the file that each input is read from, or an empty name. A folder of frames
  /// among the inputs makes a run of each.
  std::vector<std::vector<std::string>> runs;
  /// The input that is the first such folder.
  std::optional<size_t> video{};
  std::vector<Array> arrays{};
  std::vector<TaggedPicture> photos{};
  /// Inputs point into `arrays`, or into `images`, which point into `photos`.
  std::list<Image> images{};
  std::vector<Tensor> inputs{};
  /// Each output that is an image has an RGB or RGBA picture, as deep as the first photo.
  std::vector<TaggedPicture> pictures{};
  std::vector<MutableImage> frames{};

  /// Reads the inputs of the first run.
  static Session open(const SessionArguments& arguments, Missing missing = Missing::kRefused,
                      std::function<void(float)> on_progress = {});
  /// Replaces the inputs and the frames with those of one run, and plans for them. Gives the
  /// milliseconds that the plan took.
  double read(size_t run, float white, Missing missing = Missing::kRefused);
};

}  // namespace lutra::tools
