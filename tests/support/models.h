// Building small programs in tests.
#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "compiler/ir/builder.h"
#include "lutra/lutra.h"
#include "tests/support/test_tensor.h"

namespace lutra::test {

class Model : public compiler::Builder {
 public:
  explicit Model(std::string name = "forward") : Builder(std::move(name)) {}

  /// A dimension of kUnknown takes any size from 1.
  ValueId input(const std::string& name, const Shape& shape, DType dtype = DType::kFloat32);
  ValueId weight(const Shape& shape, float deviation = 1);
  /// Keeps the size, or divides it by the stride.
  ValueId conv(ValueId image, int64_t outputs, int64_t taps, int64_t stride = 1,
               int64_t groups = 1);

  std::vector<std::byte> bytes() const;
  Program program() const;
};

/// The program owns a copy of the bytes.
Result<Program> load_copy(std::span<const std::byte> bytes, const LoadOptions& options = {});
std::vector<std::byte> to_bytes(const compiler::Graph& graph);
Program to_program(const compiler::Graph& graph);

/// Uses every family of kernels, and every way in which the planner shares memory.
/// Its input is [1, 3, height, width], with both sizes multiples of 4.
Model varied_network();

std::vector<TestTensor> run(Executor& executor, const std::vector<TestTensor>& inputs);
std::vector<TestTensor> run(const Program& program, const std::vector<TestTensor>& inputs,
                            const ExecutorOptions& options = {});
testing::AssertionResult all_match(const std::vector<TestTensor>& actual,
                                   const std::vector<TestTensor>& expected, double tolerance);

/// The operators of each step that runs, as "conv2d+relu".
std::vector<std::string> steps_of(const Program& program, const std::vector<TestTensor>& inputs,
                                  const ExecutorOptions& options = {});

template <class T>
std::string error_of(const Result<T>& result) {
  return result.error().message();
}

}  // namespace lutra::test
