// The rewrite rules, by family. docs/compiler.md lists them.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/rewrite/matcher.h"

namespace lutra::compiler::rewrite {

/// The new nodes take the name of the root, unless `rewrite` names them.
struct RewriteRule {
  std::string_view name;
  Pattern pattern;
  Rewrite rewrite;
};

/// The first rule that fits is the one that fires.
using Rules = std::vector<RewriteRule>;

Rules activation_rules();
/// Gives each piece of arithmetic one spelling, so that other rules need know only that one.
Rules arithmetic_rules();
Rules attention_rules();
/// Folds nodes into the weights or the padding of a layer. The rules need channels last.
Rules layer_rules();
/// Removes a comparison that decides nothing. It runs first, since passes heed comparisons.
RewriteRule lerp_rule();
Rules norm_rules();
/// These rules move transposes backwards, so they run after the layout is settled.
Rules quantization_rules();
Rules shape_rules();

}  // namespace lutra::compiler::rewrite
