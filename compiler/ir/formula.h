// Arithmetic on a graph's values, written as it reads: x / (1 + abs(x)).
//
// A formula adds nothing until it is built. C++ leaves the order of operands to the compiler, and
// the order of nodes must not depend on that.
#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include "compiler/ir/builder.h"
#include "runtime/ops/logic.h"

namespace lutra::compiler {

class Formula {
 public:
  explicit Formula(ValueId value);
  /// A number takes the dtype of the last input of its operator that is not one.
  template <class Number>
    requires std::floating_point<Number> || std::signed_integral<Number>
  Formula(Number number) : Formula(of_number(static_cast<double>(number))) {}
  Formula(Op op, std::vector<Formula> inputs);

  /// Adds the nodes. A part that has been built before is not built again.
  ValueId build(Builder& graph) const;

 private:
  struct Term;
  explicit Formula(std::shared_ptr<Term> term) : term_(std::move(term)) {}
  static Formula of_number(double number);

  std::shared_ptr<Term> term_;
};

inline Formula operator+(const Formula& a, const Formula& b) { return {ops::Add{}, {a, b}}; }
inline Formula operator-(const Formula& a, const Formula& b) { return {ops::Sub{}, {a, b}}; }
inline Formula operator*(const Formula& a, const Formula& b) { return {ops::Mul{}, {a, b}}; }
inline Formula operator/(const Formula& a, const Formula& b) { return {ops::Div{}, {a, b}}; }
inline Formula operator-(const Formula& x) { return {ops::Neg{}, {x}}; }
inline Formula min(const Formula& a, const Formula& b) { return {ops::Min{}, {a, b}}; }
inline Formula max(const Formula& a, const Formula& b) { return {ops::Max{}, {a, b}}; }
inline Formula pow(const Formula& a, const Formula& b) { return {ops::Pow{}, {a, b}}; }
inline Formula abs(const Formula& x) { return {ops::Abs{}, {x}}; }
inline Formula exp(const Formula& x) { return {ops::Exp{}, {x}}; }
inline Formula log(const Formula& x) { return {ops::Log{}, {x}}; }
inline Formula sqrt(const Formula& x) { return {ops::Sqrt{}, {x}}; }
inline Formula tanh(const Formula& x) { return {ops::Tanh{}, {x}}; }
inline Formula cast(const Formula& x, DType to) { return {ops::Cast{to}, {x}}; }

inline Formula compare(const Formula& a, ops::Relation relation, const Formula& b) {
  return {ops::Compare{{}, relation}, {a, b}};
}
inline Formula equal(const Formula& a, const Formula& b) {
  return compare(a, ops::Relation::kEqual, b);
}
inline Formula operator<(const Formula& a, const Formula& b) {
  return compare(a, ops::Relation::kLess, b);
}
inline Formula operator<=(const Formula& a, const Formula& b) {
  return compare(a, ops::Relation::kLessOrEqual, b);
}
inline Formula select(const Formula& condition, const Formula& a, const Formula& b) {
  return {ops::Select{}, {condition, a, b}};
}
inline Formula sign(const Formula& x) { return select(0 < x, 1, select(x < 0, -1, x)); }

}  // namespace lutra::compiler
