#include "backends/coreml/payload.h"

#include "backends/coreml/cursor.h"

namespace lutra::coreml {

namespace {

Port read_port(Cursor& cursor, bool has_form) {
  Port port{cursor.name()};
  const uint8_t form = has_form ? cursor.next<uint8_t>() : 0;
  port.is_picture = form == Header::kPictureForm;
  port.is_planar = form != 0 && !port.is_picture;
  port.in_halves = has_form && cursor.next<uint8_t>() != 0;
  return port;
}

Result<PackageInput> read_input(Cursor& cursor, bool has_form) {
  PackageInput input{read_port(cursor, has_form)};
  const auto rank = cursor.next<uint32_t>();
  auto count = cursor.next<uint32_t>();
  if (rank > Shape::kMaxRank || (rank == 0 && count > 0))
    return damaged_payload("an input's rank is wrong");
  for (; count > 0 && cursor.is_sound(); --count) {
    input.shapes.push_back({cursor.shape(rank), cursor.shape(rank)});
  }
  return input;
}

bool is_flexible(const PackageInput& input) {
  const std::vector<ShapeRange>& shapes = input.shapes;
  return shapes.size() > 1 || (!shapes.empty() && shapes[0].min != shapes[0].max);
}

}  // namespace

Result<Package> Package::read(Bytes payload, Operands values) {
  Cursor cursor(payload);
  const auto header = cursor.next<Header>();
  if (!cursor.is_sound() || header.magic != Header::kMagic)
    return damaged_payload("it has no header");
  if (header.version == 0 || header.version > Header::kWithPictures || header.units > 3 ||
      header.target < static_cast<uint8_t>(DeploymentTarget::kIos16) ||
      header.target > static_cast<uint8_t>(DeploymentTarget::kIos26)) {
    return unsupported("its payload needs a newer Lutra");
  }
  Package package{};
  package.settings = {static_cast<DeploymentTarget>(header.target),
                      static_cast<ComputeUnits>(header.units), header.allows_low_precision != 0};
  package.sha256 = header.sha256;
  package.values = values;
  const bool is_extended = header.version > 1;
  package.has_recipe = is_extended;
  while (package.inputs.size() < header.input_count && cursor.is_sound()) {
    LUTRA_ASSIGN(package.inputs.emplace_back(), read_input(cursor, is_extended));
  }
  while (package.outputs.size() < header.output_count && cursor.is_sound()) {
    package.outputs.push_back(read_port(cursor, is_extended));
  }
  if (is_extended) package.alarm = cursor.name();
  package.settings.has_flexible_shapes = std::ranges::any_of(package.inputs, is_flexible);
  for (size_t file = 0; file < package.files.size(); ++file) {
    package.files[file] = cursor.take(header.file_sizes[file]);
  }
  if (!cursor.is_at_end()) return damaged_payload("its parts do not add up to its size");
  return package;
}

Status Package::check_digest() const {
  const Bytes all(files.front().data(), files.back().data() + files.back().size());
  return lutra::sha256(all) == sha256 ? Status() : damaged_payload("its SHA-256 does not match");
}

}  // namespace lutra::coreml
