#include "backends/coreml/offline/package_writer.h"

#include "backends/coreml/offline/model_writer.h"
#include "backends/coreml/offline/payload_bytes.h"

namespace lutra::coreml {

namespace {

/// The manifest's identifiers need to differ only from each other, so they are fixed.
constexpr std::string_view kManifest = R"({
  "fileFormatVersion": "1.0.0",
  "itemInfoEntries": {
    "4c555452-4100-4000-8000-000000000001": {
      "author": "com.apple.CoreML",
      "description": "CoreML Model Specification",
      "name": "model.mlmodel",
      "path": "com.apple.CoreML/model.mlmodel"
    },
    "4c555452-4100-4000-8000-000000000002": {
      "author": "com.apple.CoreML",
      "description": "CoreML Model Weights",
      "name": "weights",
      "path": "com.apple.CoreML/weights"
    }
  },
  "rootModelIdentifier": "4c555452-4100-4000-8000-000000000001"
}
)";

void add_port(PayloadBytes& payload, const Port& port) {
  payload.add_list<char>(port.name);
  payload.add<uint8_t>(port.is_picture ? Header::kPictureForm
                                       : static_cast<uint8_t>(port.is_planar));
  payload.add<uint8_t>(port.in_halves ? 1 : 0);
}

}  // namespace

std::vector<std::byte> write_payload(const LoweredRegion& region, const Settings& settings,
                                     const std::map<std::string, std::string>& metadata) {
  Header header{.target = static_cast<uint8_t>(settings.target),
                .units = static_cast<uint8_t>(settings.units),
                .allows_low_precision = static_cast<uint8_t>(settings.allows_low_precision),
                .input_count = static_cast<uint32_t>(region.inputs.size()),
                .output_count = static_cast<uint32_t>(region.outputs.size())};
  if (std::ranges::any_of(region.inputs, &Port::is_picture) ||
      std::ranges::any_of(region.outputs, &Port::is_picture)) {
    header.version = Header::kWithPictures;
  }
  const ModelFiles written = write_model(region, settings.target, metadata);
  const std::string_view contents[] = {kManifest, written.model, written.recipe};
  std::ranges::transform(contents, header.file_sizes.begin(), std::ranges::size);
  const std::string files = join_text(contents[0], contents[1], contents[2]);
  header.sha256 = sha256(std::as_bytes(std::span(files)));

  PayloadBytes payload;
  payload.add(header);
  for (const PackageInput& input : region.inputs) {
    add_port(payload, input);
    payload.add<uint32_t>(input.shapes.empty() ? 0 : input.shapes[0].min.rank());
    payload.add<uint32_t>(input.shapes.size());
    for (const ShapeRange& range : input.shapes) {
      payload.add_all<int64_t>(range.min);
      payload.add_all<int64_t>(range.max);
    }
  }
  for (const Port& output : region.outputs) add_port(payload, output);
  payload.add_list<char>(region.alarm);
  payload.bytes += files;
  const Bytes bytes = std::as_bytes(std::span(payload.bytes));
  return {bytes.begin(), bytes.end()};
}

}  // namespace lutra::coreml
