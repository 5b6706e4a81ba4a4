// A "coreml" payload: the three files of an .mlpackage, and how to call it.
//
// The payload is a Header, the inputs, the outputs, the alarm's name, and the files' contents. A
// name is a uint32 length and its bytes. A port is a name, and a byte each for `is_planar` and
// `in_halves`. An output is a port. An input is a port, a uint32 rank, a uint32 count of ranges,
// and for each range its smallest and its largest shape as int64. In place of weight.bin stands the
// recipe that weights.h defines.
//
// A payload with pictures has version 3, and their ports have 2 for `is_planar`.
//
// In version 1 a port is only a name, there is no alarm, and weight.bin itself is stored.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backends/byte_reader.h"
#include "backends/coreml/port.h"
#include "runtime/ops/operand.h"
#include "runtime/program/sha256.h"

namespace lutra::coreml {

inline constexpr std::string_view kFormat = "coreml";

/// The paths within a package. They are fixed, so that a payload cannot write elsewhere.
inline constexpr std::array<std::string_view, 3> kPackageFiles = {
    "Manifest.json", "Data/com.apple.CoreML/model.mlmodel",
    "Data/com.apple.CoreML/weights/weight.bin"};
inline constexpr size_t kWeightFile = 2;

/// The numbers are those of MLComputeUnits.
enum class ComputeUnits : uint8_t { kCpuOnly, kCpuAndGpu, kAll, kCpuAndNeuralEngine };

/// The first iOS that runs a program. The numbers are Core ML's specification versions.
enum class DeploymentTarget : uint8_t { kIos16 = 7, kIos17 = 8, kIos18 = 9, kIos26 = 10 };

struct Settings {
  DeploymentTarget target = DeploymentTarget::kIos16;
  ComputeUnits units = ComputeUnits::kAll;
  bool allows_low_precision = false;
  /// Whether an input may have several shapes. Reading a payload finds this from its inputs.
  bool has_flexible_shapes = false;
  /// Whether lowering gives Core ML the reading and drawing of pictures. It is not stored.
  bool takes_pixel_buffers = false;
};

struct Header {
  static constexpr uint32_t kMagic = 0x4C4D434C;  // "LCML"
  static constexpr uint8_t kWithPictures = 3;
  static constexpr uint8_t kPictureForm = 2;

  uint32_t magic = kMagic;
  uint8_t version = 2;
  uint8_t target = 0;
  uint8_t units = 0;
  uint8_t allows_low_precision = 0;
  uint32_t input_count = 0;
  uint32_t output_count = 0;
  std::array<uint64_t, kPackageFiles.size()> file_sizes{};
  /// The digest of the stored files, one after another.
  Digest sha256{};
};
static_assert(sizeof(Header) == 72);

/// The name is empty for an input that only decides a shape, which Core ML is not given.
struct PackageInput : Port {
  /// The shapes that the model's array may have.
  std::vector<ShapeRange> shapes{};
};

/// A package borrows its payload's bytes, and its program's constants.
struct Package {
  Settings settings;
  std::vector<PackageInput> inputs;
  std::vector<Port> outputs;
  std::array<Bytes, kPackageFiles.size()> files;
  Digest sha256{};
  /// The name of one more output, if there is one. It is a float32 [1], which is not zero if the
  /// model met values that only the CPU can handle.
  std::string alarm{};
  /// Whether the file of weights is a recipe, which refers to `values`.
  bool has_recipe = false;
  Operands values{};

  /// Checks the layout, without reading the files. `values` are those of the stored method.
  static Result<Package> read(Bytes payload, Operands values = {});
  Status check_digest() const;
};

}  // namespace lutra::coreml
