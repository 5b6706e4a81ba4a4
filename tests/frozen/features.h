// What the format can say of a node, as words that can be counted off.
#pragma once

#include <set>

#include "runtime/ops/catalog.h"
#include "runtime/program/program_data.h"
#include "tests/frozen/frozen.h"

namespace lutra::test {

inline std::vector<Field> fields_of(const OpDef& def) {
  FieldList list;
  void* defaults = def.create(nullptr);
  if (def.list_fields != nullptr) def.list_fields(defaults, list);
  def.destroy(defaults);
  return list.fields;
}

/// "resize", "resize.fill" if that is not its default, and "resize.filter=2".
inline std::set<std::string> features_of(const Op& op) {
  std::set features{std::string(op.name())};
  const std::vector<Field> fields = fields_of(op.def());
  for (const Attribute& attribute : op.attributes()) {
    features.insert(join_text(op.name(), ".", attribute.name));
  }
  for (const Attribute& attribute : op.every_attribute()) {
    if (std::ranges::find(fields, attribute.tag, &Field::tag)->kind != Field::Kind::kChoice)
      continue;
    features.insert(join_text(op.name(), ".", attribute.name, "=", attribute.ints[0]));
  }
  return features;
}

/// Those of this runtime that no frozen program has.
inline std::set<std::string> unfrozen_features() {
  std::set<std::string> features;
  for (const OpDef* def : all_op_defs()) {
    features.emplace(def->name);
    for (const Field& field : fields_of(*def)) {
      const std::string name = join_text(def->name, ".", field.name);
      features.insert(name);
      for (int choice = 0; field.kind == Field::Kind::kChoice && choice <= field.last_choice;
           ++choice) {
        features.insert(join_text(name, "=", choice));
      }
    }
  }
  // Only `resize` has a box to crop, so these two refuse it. No grid has a Lanczos filter.
  for (const char* op : {"clip_tiles", "read_image"})
    features.erase(join_text(op, ".coordinates=6"));
  for (const char* op : {"grid_sample", "sample_image"}) features.erase(join_text(op, ".filter=3"));
  // These two cannot make an image.
  for (const char* name : {"cast.to=7", "custom.dtype=7"}) features.erase(name);
  for (const Frozen& frozen : all_frozen()) {
    for (const Method& method : ProgramData::of(frozen.program).methods) {
      for (const Node& node : method.nodes) {
        for (const std::string& feature : features_of(node.op)) features.erase(feature);
      }
    }
  }
  return features;
}

}  // namespace lutra::test
