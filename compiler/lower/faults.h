// Collects what is wrong with a model, so that one message can list all of it.
#pragma once

#include <exception>
#include <set>
#include <string>
#include <vector>

#include "runtime/program/graph.h"

namespace lutra::compiler {

/// The exception for reading a value whose node was refused, a fault that is already listed.
struct UpstreamFault : std::exception {};

/// Nodes with one operator whose causes differ only in their numbers have one *kind* of fault.
class Faults {
 public:
  void add(const std::string& op, const std::string& node, const std::string& cause);
  /// For an operator that no lowering knows. `cure` is advice that suits better than --custom-op.
  void add_unknown(const std::string& op, const std::string& node, std::string_view cure = {});

  /// Gives one short line for each kind. `inputs` tell whether fixing a size could help.
  void refuse_if_any(std::span<const InputInfo> inputs) const;

 private:
  struct Kind {
    std::string op;
    /// The first node's cause, and the same without its numbers.
    std::string cause;
    std::string pattern;
    std::set<std::string> nodes;
    /// The first few nodes, in the model's order.
    std::vector<std::string> shown;
  };

  std::vector<Kind> kinds_;
  bool has_more_ = false;
};

}  // namespace lutra::compiler
