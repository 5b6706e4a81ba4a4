// Builds the self-test's cases. Sizes are odd, so that each kernel has whole vectors and a
// remainder.
#pragma once

#include "bindings/c/self_test/cases.h"
#include "bindings/c/self_test/layers.h"

namespace lutra::self_test {

inline constexpr Shape kFeatures{1, 11, 13, 35};

using Body = std::function<ValueId(Sample&, ValueId)>;

class CaseList {
 public:
  std::vector<Case> cases;

  /// A function of one input, which is quantized for int8.
  void add(std::string name, const Shape& shape, const Body& body,
           Arithmetic arithmetic = Arithmetic::kFloat) {
    const auto build = [=](Sample& s) {
      const ValueId x = s.input(shape);
      s.output(arithmetic == Arithmetic::kInt8 ? dequantize(s, body(s, quantize(s, x)))
                                               : body(s, x));
    };
    cases.push_back({std::move(name), build, arithmetic});
  }

  /// One node, whose other inputs are lists of integers.
  void add_node(std::string name, const Op& op, const Shape& shape = kFeatures,
                const std::vector<Dims>& lists = {}, Arithmetic arithmetic = Arithmetic::kFloat) {
    const auto body = [=](Sample& s, ValueId x) {
      std::vector<ValueId> inputs{x};
      for (const Dims& list : lists) inputs.push_back(s.integers(list));
      return s.add(op, std::move(inputs));
    };
    add(std::move(name), shape, body, arithmetic);
  }

  void add_conv(std::string name, const Shape& shape, const Filter& filter,
                Weights weights = Weights::kFloats, Arithmetic arithmetic = Arithmetic::kFloat) {
    const auto body = [=](Sample& s, ValueId x) { return conv(s, x, filter, weights); };
    add(std::move(name), shape, body, arithmetic);
  }
};

/// The operators around a network: decisions, searches, warps and recurrences.
void add_glue(CaseList& list);

}  // namespace lutra::self_test
