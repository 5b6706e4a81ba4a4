// Adds an operator and a backend to Lutra, from the public headers alone.
#include <lutra/backend.h>
#include <lutra/lutra.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <vector>

namespace {

using lutra::DType;
using lutra::ErrorCode;
using lutra::Status;
using lutra::Tensor;

/// Darkens planes [N, C, H, W] towards their corners.
Status vignette(const lutra::CustomCall& call) {
  const Tensor& image = call.inputs[0];
  const Tensor* strength = call.attribute("strength");
  if (image.dtype != DType::kFloat32 || image.shape.rank() != 4 ||
      call.output.dtype != image.dtype || call.output.shape != image.shape) {
    return {ErrorCode::kInvalidArgument, "it takes and gives floats [N, C, H, W]"};
  }
  if (strength == nullptr || strength->dtype != DType::kFloat32 ||
      strength->shape.element_count() != 1) {
    return {ErrorCode::kInvalidArgument, "its strength must be one float"};
  }
  const auto offset = [](int64_t index, int64_t size) {
    return (static_cast<float>(index % size) + 0.5F) / static_cast<float>(size) - 0.5F;
  };
  for (int64_t at = 0; at < image.shape.element_count(); ++at) {
    const float x = offset(at, image.shape[3]);
    const float y = offset(at / image.shape[3], image.shape[2]);
    const float shade = 1 - *static_cast<const float*>(strength->data) * 2 * (x * x + y * y);
    static_cast<float*>(call.output.data)[at] = static_cast<const float*>(image.data)[at] * shade;
  }
  return {};
}

/// Runs tone curves. A real delegate would build its accelerator's graph here.
class CurvesDelegate final : public lutra::Delegate {
 public:
  explicit CurvesDelegate(const lutra::Subgraph& subgraph)
      : nodes_(subgraph.nodes()), inputs_(subgraph.inputs()), outputs_(subgraph.outputs()) {}

  Status prepare(std::span<const Tensor> values) override {
    for (lutra::ValueId id = 0; id < values.size(); ++id) {
      memory_[id].resize(values[id].shape.element_count());
    }
    return {};
  }

  Status run(const lutra::DelegateCall& call) override {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      std::vector<float>& input = memory_[inputs_[index]];
      std::copy_n(static_cast<const float*>(call.inputs[index].data), input.size(), input.begin());
    }
    for (const lutra::GraphNode& node : nodes_) {
      const std::vector<float>& input = memory_[node.inputs()[0]];
      const auto output = memory_[node.outputs()[0]].begin();
      if (node.op() == "sqrt") {
        std::ranges::transform(input, output, [](float x) { return std::sqrt(x); });
        continue;
      }
      const float min = node.floats("min")[0];
      const float max = node.floats("max")[0];
      std::ranges::transform(input, output,
                             [=](float x) { return std::min(std::max(x, min), max); });
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      std::ranges::copy(memory_[outputs_[index]], static_cast<float*>(call.outputs[index].data));
    }
    return {};
  }

 private:
  std::vector<lutra::GraphNode> nodes_;
  std::vector<lutra::ValueId> inputs_;
  std::vector<lutra::ValueId> outputs_;
  std::map<lutra::ValueId, std::vector<float>> memory_;
};

class CurvesBackend final : public lutra::Backend {
 public:
  std::string_view name() const override { return "curves"; }

  Status supports(const lutra::GraphNode& node, std::span<const Tensor> values) const override {
    const bool is_computed = values[node.inputs()[0]].data == nullptr;
    if (is_computed && (node.op() == "clamp" || node.op() == "sqrt")) return {};
    return {ErrorCode::kUnsupported, "it is not a tone curve"};
  }

  lutra::Result<std::unique_ptr<lutra::Delegate>> compile(
      const lutra::Subgraph& subgraph) override {
    return std::make_unique<CurvesDelegate>(subgraph);
  }
};

Status run(const char* path) {
  const auto program = lutra::Program::load(path);
  if (!program) return program.error();
  auto executor =
      lutra::Executor::create(*program, {.backends = {std::make_shared<CurvesBackend>()},
                                         .operators = {{"acme.Vignette", vignette}}});
  if (!executor) return executor.error();

  constexpr int kSide = 5;
  const std::vector<float> grey(size_t{kSide} * kSide, 0.5F);
  const auto outputs = executor->run({{DType::kFloat32, {1, 1, kSide, kSide}, grey.data()}});
  if (!outputs) return outputs.error();

  const auto placement = executor->placement();
  if (!placement) return placement.error();
  for (const lutra::NodePlacement& node : *placement) {
    std::printf("%-8s on %-8s %s\n", node.op.c_str(), node.backend.c_str(), node.reason.c_str());
  }
  const Tensor& result = (*outputs)[0];
  for (int64_t at = 0; result.dtype == DType::kFloat32 && at < result.shape.element_count(); ++at) {
    std::printf("%.3f%c", static_cast<const float*>(result.data)[at],
                at % kSide == kSide - 1 ? '\n' : ' ');
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: extend PROGRAM\n", stderr);
    return 2;
  }
  const Status status = run(argv[1]);
  if (!status) std::fprintf(stderr, "extend: %s\n", status.message().c_str());
  return status ? 0 : 1;
}
