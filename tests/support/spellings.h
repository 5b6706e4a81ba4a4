// The patterns that the compiler rewrites, spelled out as exporters write them, and near misses.
#pragma once

#include <span>

#include "tests/support/models.h"

namespace lutra::test {

/// Adds nodes. The inputs of a sum or a product go in random order. With a chance of slips, it also
/// gets a constant wrong, mixes up a value, or lets an intermediate be read elsewhere.
class Speller : public Model {
 public:
  explicit Speller(double slip_chance) : slip_chance_(slip_chance) {}

  bool slips() const;
  ValueId apply(const Op& op, std::vector<ValueId> inputs);
  ValueId plus(ValueId a, ValueId b);
  ValueId minus(ValueId a, ValueId b);
  ValueId times(ValueId a, ValueId b);
  ValueId over(ValueId a, ValueId b);

  ValueId about(float number);
  /// Another use of `x`.
  ValueId again(ValueId x);
  /// A constant that varies along these axes of `x`, and stays away from zero.
  ValueId along(ValueId x, const Dims& axes);

 private:
  double slip_chance_;
  int leaks_ = 0;
};

struct Spelling {
  /// What it becomes without slips, apart from transposes and reshapes.
  std::string_view becomes;
  /// `x` has rank 4, four channels on axis 1, and an even height and width.
  ValueId (*spell)(Speller& s, ValueId x);
};

std::span<const Spelling> all_spellings();

}  // namespace lutra::test
