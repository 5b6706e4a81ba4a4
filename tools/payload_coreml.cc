// Payloads for Core ML.
#include <set>

#include "backends/coreml/offline/mil_builder.h"
#include "backends/coreml/offline/package_writer.h"
#include "host/error.h"
#include "tools/io/bytes.h"
#include "tools/payload_maker.h"

namespace lutra::tools {

namespace {

std::string describe_weights(const mil::Function& function) {
  std::set<std::string_view> forms;
  for (const mil::Operation& operation : function.operations) {
    if (operation.type == "constexpr_cast") forms.insert("fp16");
    if (operation.type == "constexpr_blockwise_shift_scale") forms.insert("int4");
    for (const auto& [name, literal] : operation.attributes) {
      if (name != "zero_point") continue;
      const bool has_offset = literal.bytes.find_first_not_of('\0') != std::string::npos;
      forms.insert(has_offset ? "linear" : "linear_symmetric");
    }
  }
  // One layer's zeros may all be zero by chance.
  if (forms.contains("linear")) forms.erase("linear_symmetric");
  return forms.empty() ? "none" : join_list(forms);
}

std::map<std::string, std::string> describe_features(const coreml::LoweredRegion& region) {
  const mil::Function& function = region.function;
  const auto describe = [&](mil::Id id, const coreml::Port& port, const auto& shapes) {
    return join_text(port.name, " ", port.is_picture ? "picture" : mil::name_of(function[id].type),
                     port.is_planar ? " planar " : " ", shapes);
  };
  std::vector<std::string> inputs;
  for (const coreml::PackageInput& input : region.inputs) {
    if (input.name.empty()) continue;
    inputs.push_back(
        describe(function.inputs[inputs.size()], input, join_list(input.shapes, " or ")));
  }
  std::vector<std::string> outputs;
  for (const coreml::Port& output : region.outputs) {
    const mil::Id id = function.outputs[outputs.size()];
    outputs.push_back(describe(id, output, function[id].shape));
  }
  return {{"inputs", join_list(inputs, "; ")}, {"outputs", join_list(outputs, "; ")}};
}

/// The package's files, as a device builds them.
std::vector<std::string> unpack(const coreml::Package& package) {
  std::vector<std::string> files =
      map_list(package.files, [](Bytes file) { return std::string(as_text(file)); });
  std::string weights;
  const auto append = [&](Bytes piece) {
    weights += as_text(piece);
    return Status();
  };
  const Digest digest =
      or_refuse(coreml::follow_recipe(package.files[coreml::kWeightFile], package.values, append));
  if (sha256(std::as_bytes(std::span(weights))) != digest) {
    refuse("the weights of a Core ML payload cannot be rebuilt from the program");
  }
  files[coreml::kWeightFile] = std::move(weights);
  return files;
}

MadeRegion write_region(const coreml::LoweredRegion& region, const Method& method,
                        coreml::Settings settings) {
  settings.allows_low_precision = region.is_half;
  const char* const target =
      kDeploymentTargetNames[static_cast<int>(settings.target) -
                             static_cast<int>(coreml::DeploymentTarget::kIos16)];
  MadeRegion made{region.nodes, {}, {}, {}};
  made.payload.format = coreml::kFormat;
  made.payload.target = target;
  auto& details = made.payload.details;
  details = {{"allow_low_precision", settings.allows_low_precision ? "true" : "false"},
             {"compute_units", kComputeUnitNames[static_cast<int>(settings.units)]},
             {"deployment_target", target},
             {"producer", "lutra " LUTRA_VERSION},
             {"weight_quantization", describe_weights(region.function)}};
  made.bytes = coreml::write_payload(region, settings, details);

  std::vector<std::string> files =
      unpack(or_refuse(coreml::Package::read(made.bytes, method.values)));
  details.merge(describe_features(region));
  const std::string joined = join_list(files, "");
  details["sha256"] = to_hex(sha256(std::as_bytes(std::span(joined))));
  for (size_t file = 0; file < files.size(); ++file) {
    made.files.emplace_back(join_text(".mlpackage/", coreml::kPackageFiles[file]),
                            std::move(files[file]));
  }
  return made;
}

}  // namespace

std::vector<MadeMethod> make_coreml_payloads(const PayloadArguments& arguments,
                                             std::span<const Method> methods) {
  const auto position = [](const auto& names, const std::string& name) {
    return std::ranges::find(names, name) - names.begin();
  };
  const coreml::Settings settings{
      static_cast<coreml::DeploymentTarget>(
          static_cast<int>(coreml::DeploymentTarget::kIos16) +
          position(kDeploymentTargetNames, arguments.deployment_target.value_or("ios16"))),
      static_cast<coreml::ComputeUnits>(
          position(kComputeUnitNames, arguments.compute_units.value_or("all"))),
      arguments.allows_low_precision, false, arguments.takes_pixel_buffers};
  return map_list(methods, [&](const Method& method) {
    coreml::LoweredMethod lowered = coreml::lower_method(method, settings);
    const auto write = [&](const auto& region) { return write_region(region, method, settings); };
    return MadeMethod{map_list(lowered.regions, write), std::move(lowered.reasons)};
  });
}

}  // namespace lutra::tools
