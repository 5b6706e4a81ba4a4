#include "tools/payload.h"

#include <fmt/core.h>

#include <set>

#include "backends/arm/offline/target.h"
#include "compiler/emit/writer.h"
#include "host/error.h"
#include "tools/payload_maker.h"
#include "tools/print.h"

namespace lutra::tools {

namespace {

/// Lists the nodes that stay on the CPU, with one line for each operator and reason.
std::string describe_cpu_nodes(const Method& method, std::span<const std::string> reasons) {
  struct Group {
    const Node* first;
    std::string_view reason;
    int others;
  };
  std::vector<Group> groups;
  for (size_t index = 0; index < method.nodes.size(); ++index) {
    if (reasons[index].empty()) continue;
    const Node& node = method.nodes[index];
    const auto group = std::ranges::find_if(groups, [&](const Group& each) {
      return each.first->op.name() == node.op.name() && each.reason == reasons[index];
    });
    if (group == groups.end()) {
      groups.push_back({&node, reasons[index], 0});
    } else {
      ++group->others;
    }
  }
  std::string text;
  for (const auto& [first, reason, others] : groups) {
    text += report_text("  cpu       {}{}: {}\n", first->label(),
                        others > 0 ? fmt::format(" and {} more", others) : "", reason);
  }
  return text;
}

/// Gives the region's nodes their payload, and returns a report.
std::string attach(const MadeRegion& region, int number, Method& method) {
  const auto payload = std::make_shared<Payload>(region.payload);
  payload->node_count = region.nodes.size();
  payload->bytes = region.bytes;
  for (const size_t node : region.nodes) method.nodes[node].payload = payload;
  std::string report = report_text("  region {:<2} {} of the {} nodes, in {} bytes\n", number,
                                   region.nodes.size(), method.nodes.size(), region.bytes.size());
  for (const auto& [key, value] : payload->details)
    report += report_text("    {:9} {}\n", key, value);
  return report;
}

std::string save(const MadeRegion& region, int number, const std::filesystem::path& folder,
                 OutputFiles& files, std::set<std::string>& names) {
  std::string report;
  for (const auto& [ending, content] : region.files) {
    const std::filesystem::path name = join_text("region_", number, ending);
    const std::string path = folder / name;
    names.insert(*name.begin());
    files.add(path, content);
    report += report_text("wrote {} ({} bytes)\n", path, content.size());
  }
  return report;
}

/// Lists the files of an earlier compile's regions, which would pass for this program's.
std::string describe_stale_regions(const std::filesystem::path& folder,
                                   const std::set<std::string>& written) {
  std::set<std::string> stale;
  std::error_code absent;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = path.filename();
    if (name.starts_with("region_") && !written.contains(name)) stale.insert(path);
  }
  return stale.empty() ? "" : report_text("not from this compile: {}\n", join_list(stale));
}

void check_choice(std::string_view option, const std::optional<std::string>& given,
                  std::span<const char* const> choices) {
  if (!given || std::ranges::count(choices, *given) > 0) return;
  refuse(option, " is '", *given, "', expected one of ", join_list(choices));
}

}  // namespace

void check_payload_arguments(const PayloadArguments& arguments) {
  check_choice("--compute-units", arguments.compute_units, kComputeUnitNames);
  check_choice("--deployment-target", arguments.deployment_target, kDeploymentTargetNames);
  if (arguments.target != coreml::kFormat &&
      (arguments.compute_units || arguments.deployment_target || arguments.allows_low_precision ||
       arguments.takes_pixel_buffers)) {
    refuse(
        "--pixel-buffers, --compute-units, --deployment-target and --allow-low-precision are only "
        "for --payload coreml");
  }
  if (!arguments.target) {
    if (arguments.folder.empty() && arguments.tool_arguments.empty()) return;
    refuse("--save-payload and --payload-arg need --payload");
  }
  const std::string& name = *arguments.target;
  if (name != coreml::kFormat &&
      std::ranges::count(arm_offline::kTargets, name, &arm_offline::PayloadTarget::name) == 0) {
    refuse("there is no payload target '", name, "'; the targets are ", coreml::kFormat, ", ",
           join_list(arm_offline::kTargets, ", ", &arm_offline::PayloadTarget::name));
  }
  if ((name == "tosa" || name == coreml::kFormat) && !arguments.tool_arguments.empty()) {
    refuse("--payload ", name, " runs no tool, so --payload-arg has nowhere to go");
  }
}

std::string add_payloads(const PayloadArguments& arguments, const Program& portable,
                         std::vector<std::byte>& program, OutputFiles& files) {
  const ProgramData& data = ProgramData::of(portable);
  std::vector<Method> methods = data.methods;
  for (Method& method : methods) {
    for (Node& node : method.nodes) node.payload.reset();
  }
  const std::vector<MadeMethod> made = arguments.target == coreml::kFormat
                                           ? make_coreml_payloads(arguments, methods)
                                           : make_arm_payloads(arguments, methods);
  std::string report;
  std::string saved;
  std::set<std::string> names;
  int number = 0;
  for (size_t index = 0; index < methods.size(); ++index) {
    report += report_text("payload {} for method {}\n", *arguments.target, methods[index].name);
    for (const MadeRegion& region : made[index].regions) {
      report += attach(region, number, methods[index]);
      if (!arguments.folder.empty()) saved += save(region, number, arguments.folder, files, names);
      ++number;
    }
    if (made[index].regions.empty()) report += "  no region: the whole method runs on the CPU\n";
    report += describe_cpu_nodes(methods[index], made[index].reasons);
  }
  program = compiler::write_methods(methods, data.metadata, nullptr);
  if (!arguments.folder.empty()) saved += describe_stale_regions(arguments.folder, names);
  return report + saved;
}

}  // namespace lutra::tools
