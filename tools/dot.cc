#include "tools/dot.h"

#include "runtime/core/printable.h"

namespace lutra::tools {

namespace {

/// Graphviz would read a backslash or an ampersand as the start of an escape.
std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '\n') quoted += '\\';
    quoted += each == '\n' ? 'n' : each;
    if (each == '&') quoted += "amp;";
  }
  return printable(quoted + '"');
}

class Cluster {
 public:
  Cluster(const Method& method, size_t number)
      : method_(method), prefix_(join_text("m", number, "_")), writers_(method.values.size()) {}

  std::string draw() && {
    text_ = join_text("  subgraph cluster_", prefix_, " {\n    label=", quote(method_.name), ";\n");
    for (const auto& [info, value] : method_.inputs)
      writers_[value] = add(info.name, "ellipse", {});
    for (const Node& node : method_.nodes) {
      const std::string id = add(join_text(node.op.name(), "\n", node.name), "box", node.inputs);
      for (const ValueId output : node.outputs) writers_[output] = id;
    }
    for (const auto& [name, value] : method_.outputs) add(name, "ellipse", {value});
    return text_ + "  }\n";
  }

 private:
  std::string add(std::string label, std::string_view shape, const std::vector<ValueId>& inputs) {
    std::string id = join_text(prefix_, count_++);
    for (const ValueId input : inputs) {
      const std::string type = join_text(method_.values[input].dtype, method_.values[input].shape);
      if (writers_[input].empty()) {
        label += "\n" + type;
      } else {
        text_ += join_text("    ", writers_[input], " -> ", id, " [label=", quote(type), "];\n");
      }
    }
    text_ += join_text("    ", id, " [shape=", shape, ", label=", quote(label), "];\n");
    return id;
  }

  const Method& method_;
  std::string prefix_;
  /// By value: the vertex that makes it. Empty for a constant.
  std::vector<std::string> writers_;
  std::string text_;
  int count_ = 0;
};

}  // namespace

std::string to_dot(std::span<const Method> methods) {
  std::string text = "digraph program {\n";
  for (size_t index = 0; index < methods.size(); ++index)
    text += Cluster(methods[index], index).draw();
  return text + "}\n";
}

}  // namespace lutra::tools
