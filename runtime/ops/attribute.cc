#include "runtime/ops/attribute.h"

#include <cstring>

namespace lutra {

namespace {

template <class T>
bool copy_exactly(const std::vector<T>& values, size_t count, void* field) {
  if (values.size() != count) return false;
  std::memcpy(field, values.data(), count * sizeof(T));
  return true;
}

}  // namespace

Attribute Field::encode() const {
  Attribute attribute{.tag = tag, .name = name};
  const auto* floats = static_cast<const float*>(address);
  const auto* ints = static_cast<const int64_t*>(address);
  switch (kind) {
    case Kind::kFloat:
    case Kind::kTriple:
      attribute.floats.assign(floats, floats + (kind == Kind::kFloat ? 1 : 3));
      break;
    case Kind::kChoice:
      attribute.ints.push_back(*static_cast<const uint8_t*>(address));
      break;
    case Kind::kInteger:
    case Kind::kPair:
      attribute.ints.assign(ints, ints + (kind == Kind::kInteger ? 1 : 2));
      break;
    case Kind::kDims: {
      const Dims& dims = *static_cast<const Dims*>(address);
      attribute.ints.assign(dims.begin(), dims.end());
      break;
    }
    case Kind::kList:
      attribute.ints = *static_cast<const std::vector<int64_t>*>(address);
      break;
  }
  return attribute;
}

bool Field::decode(const Attribute& attribute) const {
  const std::vector<int64_t>& ints = attribute.ints;
  const bool takes_floats = kind == Kind::kFloat || kind == Kind::kTriple;
  if (takes_floats ? !ints.empty() : !attribute.floats.empty()) return false;
  switch (kind) {
    case Kind::kFloat:
    case Kind::kTriple:
      return copy_exactly(attribute.floats, kind == Kind::kFloat ? 1 : 3, address);
    case Kind::kChoice:
      if (ints.size() != 1 || ints[0] < 0 || ints[0] > last_choice) return false;
      *static_cast<uint8_t*>(address) = static_cast<uint8_t>(ints[0]);
      return true;
    case Kind::kInteger:
    case Kind::kPair:
      return copy_exactly(ints, kind == Kind::kInteger ? 1 : 2, address);
    case Kind::kDims:
      *static_cast<Dims*>(address) = Dims(ints);
      return ints.size() <= Dims::kMaxRank;
    case Kind::kList:
      *static_cast<std::vector<int64_t>*>(address) = ints;
      return true;
  }
  return false;
}

void FieldList::add(uint16_t tag, Field::Kind kind, uint8_t last_choice, const char* name,
                    void* address) {
  fields.push_back({tag, kind, last_choice, name, address});
}

}  // namespace lutra
