#include "tools/payload.h"

#include <fmt/core.h>

#include <deque>

#include "compiler/emit/writer.h"
#include "runtime/program/payload.h"
#include "tools/payload_compilers.h"

namespace lutra::tools {

namespace {

using arm_offline::Family;
using arm_offline::LoweredMethod;
using arm_offline::LoweredRegion;
using arm_offline::Target;

const Target& find_target(const std::string& name) {
  const auto* found = std::ranges::find(arm_offline::kTargets, name, &Target::name);
  if (found == std::end(arm_offline::kTargets)) {
    refuse("there is no payload target '", name, "'; the targets are ",
           join_list(arm_offline::kTargets, ", ", &Target::name));
  }
  return *found;
}

/// The nodes that compute int8 from int8.
std::vector<const Node*> integer_nodes(const Method& method) {
  std::vector<const Node*> nodes;
  for (const Node& node : method.nodes) {
    const auto is_int8 = [&](ValueId id) { return method.values[id].dtype == DType::kInt8; };
    if (is_int8(node.outputs[0]) && is_int8(node.inputs[0])) nodes.push_back(&node);
  }
  return nodes;
}

/// An open input is fine where the int8 nodes do not depend on its size, as with a resized image.
void expect_fixed_sizes(const Method& method) {
  const auto is_open = [&](ValueId id) { return !is_known(method.values[id].shape); };
  const auto input = std::ranges::find_if(method.inputs, is_open, &MethodInput::value);
  if (input == method.inputs.end()) return;
  for (const Node* node : integer_nodes(method)) {
    if (!is_open(node->outputs[0])) continue;
    refuse("a payload needs fixed sizes, and input '", input->info.name, "' has shape ",
           method.values[input->value].shape, "; fix it with --shape");
  }
}

[[noreturn]] void refuse_empty_payload(std::span<const Method> methods,
                                       std::span<const LoweredMethod> lowered,
                                       const Target& target) {
  for (size_t index = 0; index < methods.size(); ++index) {
    const std::vector<const Node*> nodes = integer_nodes(methods[index]);
    if (nodes.empty()) continue;
    // A transpose at the model's edge is seldom the cause.
    const Node* node =
        *std::ranges::max_element(nodes, {}, [](const Node* each) { return each->inputs.size(); });
    refuse(target.name, " can run none of the program: ", node->label(), ": ",
           lowered[index].reasons[node - methods[index].nodes.data()]);
  }
  refuse("--payload ", target.name,
         " needs an int8 model, and this one computes in float; quantize it with --calibrate DIR");
}

/// One line for each operator and reason.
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
    text += fmt::format("  cpu       {}{}: {}\n", first->label(),
                        others > 0 ? fmt::format(" and {} more", others) : "", reason);
  }
  return text;
}

/// Compiles regions, and keeps the results while the payloads refer to them.
class PayloadMaker {
 public:
  PayloadMaker(const PayloadArguments& arguments, const Target& target)
      : arguments_(arguments), target_(target) {}

  /// Gives the region's nodes their payload, and returns a report.
  std::string attach(const LoweredRegion& lowered, Method& method) {
    const std::string name = join_text("region ", made_.size());
    made_.push_back({&lowered, refusing_at(name, [&] { return compile(lowered, method); })});
    const CompiledRegion& compiled = made_.back().compiled;
    const std::vector<const Node*>& nodes = lowered.region.nodes;
    const bool suits_any = target_.family == Family::kTosa || target_.family == Family::kVgf;
    const auto payload = std::make_shared<const Payload>(
        Payload{.format = std::string(suits_any ? target_.name : "ethos-u"),
                .target = std::string(suits_any ? "" : target_.name),
                .node_count = nodes.size(),
                .bytes = compiled.payload,
                .details = compiled.details});
    for (const Node* node : nodes) method.nodes[node - method.nodes.data()].payload = payload;

    std::string report = fmt::format("  {:9} {} of the {} nodes, in {} bytes\n", name, nodes.size(),
                                     method.nodes.size(), compiled.payload.size());
    for (const auto& [key, value] : compiled.details) {
      report += fmt::format("    {:9} {}\n", key, value);
    }
    return report;
  }

  std::string save(OutputFiles& files) const {
    std::string report;
    for (size_t index = 0; index < made_.size(); ++index) {
      const auto add = [&](std::string_view extension, std::string_view content) {
        const std::string path =
            std::filesystem::path(arguments_.folder) / join_text("region_", index, extension);
        files.add(path, content);
        report += fmt::format("wrote {} ({} bytes)\n", path, content.size());
      };
      const auto& [lowered, compiled] = made_[index];
      add(".tosa", {reinterpret_cast<const char*>(lowered->tosa.data()), lowered->tosa.size()});
      if (!compiled.extension.empty()) add(compiled.extension, compiled.file);
    }
    return report;
  }

 private:
  struct Made {
    const LoweredRegion* lowered;
    CompiledRegion compiled;
  };

  CompiledRegion compile(const LoweredRegion& lowered, const Method& method) const {
    if (target_.family == Family::kTosa) return {lowered.tosa};
    if (target_.family == Family::kVgf) {
      return run_model_converter(lowered, arguments_.tool_arguments);
    }
    return run_vela(lowered, method.values, target_, arguments_.tool_arguments);
  }

  const PayloadArguments& arguments_;
  Target target_;
  std::deque<Made> made_;
};

}  // namespace

void check_payload_target(const PayloadArguments& arguments) {
  if (!arguments.target) return;
  if (find_target(*arguments.target).family == Family::kTosa && !arguments.tool_arguments.empty()) {
    refuse("--payload tosa runs no tool, so --payload-arg has nowhere to go");
  }
}

std::string add_payloads(const PayloadArguments& arguments, std::vector<std::byte>& program,
                         compiler::WeightFile* weights, OutputFiles& files) {
  if (!arguments.target) return {};
  const Target& target = find_target(*arguments.target);
  const std::span weight_bytes = weights != nullptr ? weights->bytes() : std::span<std::byte>();
  // Regions are cut from the graph as a device will load it.
  const Program portable =
      or_refuse(Program::load(program, {.verify_weights = false, .weights = weight_bytes}));
  const ProgramData& data = ProgramData::of(portable);
  std::vector<Method> methods = data.methods;
  std::vector<LoweredMethod> lowered;
  for (const Method& method : methods) {
    expect_fixed_sizes(method);
    lowered.push_back(or_refuse(arm_offline::lower_method(method, target)));
  }
  if (std::ranges::all_of(lowered, [](const auto& each) { return each.regions.empty(); })) {
    refuse_empty_payload(methods, lowered, target);
  }

  PayloadMaker maker(arguments, target);
  std::string report;
  for (size_t index = 0; index < methods.size(); ++index) {
    Method& method = methods[index];
    report += fmt::format("payload {} for method {}\n", target.name, method.name);
    for (const LoweredRegion& each : lowered[index].regions) report += maker.attach(each, method);
    report += describe_cpu_nodes(method, lowered[index].reasons);
  }
  program = compiler::write_methods(methods, data.metadata, weights);
  return arguments.folder.empty() ? report : report + maker.save(files);
}

}  // namespace lutra::tools
