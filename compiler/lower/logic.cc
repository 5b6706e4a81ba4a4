// Comparisons, logic and bits.
#include <cmath>

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

using ops::BitFunction;
using ops::Relation;

template <Relation kRelation, bool kSwapped = false>
ValueId comparison(OnnxNode& node) {
  const auto number = [&](int position) {
    const bool is_bool = node.graph().dtype(node.input(position)) == DType::kBool;
    return is_bool ? cast(node.term(position), DType::kUint8) : node.term(position);
  };
  const Formula a = number(0);
  const Formula b = number(1);
  return node.build(kSwapped ? compare(b, kRelation, a) : compare(a, kRelation, b));
}

ValueId is_nan(OnnxNode& node) {
  const Formula x = node.term(0);
  return node.build(compare(x, Relation::kNotEqual, x));
}

ValueId is_infinite(OnnxNode& node) {
  // NaN stands for a side that is not detected, since nothing equals it.
  const float low = node.flag("detect_negative", true) ? -INFINITY : NAN;
  const float high = node.flag("detect_positive", true) ? INFINITY : NAN;
  const Formula x = node.term(0);
  return node.build(select(equal(x, low), 1, equal(x, high)));
}

ValueId where(OnnxNode& node) { return node.apply(ops::Select{}, 3); }

ValueId logical_and(OnnxNode& node) { return node.build(select(node.term(0), node.term(1), 0)); }
ValueId logical_or(OnnxNode& node) { return node.build(select(node.term(0), 1, node.term(1))); }
ValueId logical_not(OnnxNode& node) { return node.build(select(node.term(0), 0, 1)); }

template <BitFunction kFunction>
ValueId bitwise(OnnxNode& node) {
  return node.apply(ops::Bitwise{{}, kFunction}, 2);
}

ValueId bitwise_not(OnnxNode& node) {
  return node.build({ops::Bitwise{{}, BitFunction::kXor}, {node.term(0), -1}});
}

ValueId bit_shift(OnnxNode& node) {
  return node.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}})
             ? bitwise<BitFunction::kShiftLeft>(node)
             : bitwise<BitFunction::kShiftRight>(node);
}

}  // namespace

Lowerings logic_lowerings() {
  return {
      {"And", logical_and},
      {"BitShift", bit_shift, kUntuned},
      {"BitwiseAnd", bitwise<BitFunction::kAnd>, kUntuned},
      {"BitwiseNot", bitwise_not, kUntuned},
      {"BitwiseOr", bitwise<BitFunction::kOr>, kUntuned},
      {"BitwiseXor", bitwise<BitFunction::kXor>, kUntuned},
      {"Equal", comparison<Relation::kEqual>},
      {"Greater", comparison<Relation::kLess, true>},
      {"GreaterOrEqual", comparison<Relation::kLessOrEqual, true>},
      {"IsInf", is_infinite},
      {"IsNaN", is_nan},
      {"Less", comparison<Relation::kLess>},
      {"LessOrEqual", comparison<Relation::kLessOrEqual>},
      {"Not", logical_not},
      {"Or", logical_or},
      {"Where", where},
      {"Xor", comparison<Relation::kNotEqual>},
  };
}

}  // namespace lutra::compiler
