// What a .tflite file's metadata says of its first subgraph.
#pragma once

#include <map>

#include "compiler/tflite/file.h"

namespace lutra::compiler::tflite {

struct Description {
  /// In the units of a pixel, from 0 to 255. Each list has one number, or one for each channel.
  struct Normalization {
    std::vector<float> mean;
    std::vector<float> deviation;
  };

  /// The model's name, description, version, author and license, as far as it has them.
  std::map<std::string, std::string> texts;
  // Both maps are by position.
  std::map<size_t, Normalization> inputs;
  /// The labels of outputs, one to a line.
  std::map<size_t, std::string> labels;
};

/// The description is empty if the file has no metadata.
Description read_description(const File& file);

}  // namespace lutra::compiler::tflite
