// Random numbers.
#include "runtime/ops/noise.h"

#include <bit>

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

std::optional<int64_t> seed_of(OnnxNode& node) {
  const std::optional<float> seed = node.real("seed");
  return seed ? std::optional<int64_t>(std::bit_cast<uint32_t>(*seed)) : std::nullopt;
}

/// The `Like` forms take their shape from an input, and by default their dtype too.
template <bool kIsNormal, bool kIsLike>
ValueId random(OnnxNode& node) {
  const std::optional<int64_t> seed = seed_of(node);
  const std::optional<DType> given = node.dtype("dtype");
  const float shift = node.real(kIsNormal ? "mean" : "low").value_or(0);
  const float scale =
      kIsNormal ? node.real("scale").value_or(1) : node.real("high").value_or(1) - shift;
  Builder& graph = node.graph();
  const ValueId shape = kIsLike
                            ? shape_of(graph, node.input(0))
                            : graph.integers(OnnxNode::required("shape", node.integers("shape")));
  const DType dtype = given.value_or(kIsLike ? node.declared_dtype(0) : DType::kFloat32);
  node.give(dtype);
  const Formula numbers = Formula(add_noise(graph, shape, kIsNormal, seed)) * scale + shift;
  return widen(graph, graph.cast(node.build(numbers), dtype)).value;
}

}  // namespace

ValueId add_noise(Builder& graph, ValueId shape, bool is_normal, std::optional<int64_t> seed) {
  std::vector inputs{shape};
  inputs.insert(inputs.end(), graph.iterations.begin(), graph.iterations.end());
  const int64_t unique = -1 - static_cast<int64_t>(graph.value_count());
  return graph.add(ops::Noise{seed.value_or(unique), is_normal}, std::move(inputs));
}

Lowerings noise_lowerings() {
  constexpr std::string_view kLimits = "See [Noise](onnx.md#noise). Reference kernel.";
  return {
      {"RandomNormal", random<true, false>, kLimits},
      {"RandomNormalLike", random<true, true>, kLimits},
      {"RandomUniform", random<false, false>, kLimits},
      {"RandomUniformLike", random<false, true>, kLimits},
  };
}

}  // namespace lutra::compiler
