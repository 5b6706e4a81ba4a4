// Lutra's own backends, for tests.
#pragma once

#include <gmock/gmock.h>

#include "host/error.h"
#include "lutra/backend.h"
#include "lutra/lutra.h"
#include "runtime/delegate/graph_access.h"

namespace lutra::test {

/// One serves all tests, so that a shader is compiled once. It closes before the process exits,
/// since the validation layer looks for leaks only then.
struct SharedVulkan : testing::Environment {
  static inline std::shared_ptr<Backend> backend;
  void TearDown() override { backend.reset(); }
};
inline const auto* const kSharedVulkan = testing::AddGlobalTestEnvironment(new SharedVulkan);

inline std::shared_ptr<Backend> built_in(std::string_view name) {
  if (name != "vulkan") return xnnpack_backend();
  if (!SharedVulkan::backend) SharedVulkan::backend = vulkan_backend();
  return SharedVulkan::backend;
}

/// It skips where the build lacks the backend. One that is built must start.
class BackendTest : public testing::Test {
 protected:
  void use(std::string_view name) {
    backend = built_in(name);
    strict = {.threads = 2, .backends = {backend}, .strict = true};
    const Status started = backend->start();
    if (started.message().starts_with("this build has no")) GTEST_SKIP() << started.message();
    ASSERT_TRUE(started) << started.message();
  }

  /// Whether the backend declines every node of this operator.
  bool lacks(const OpDef& def) const {
    const Node node{or_refuse(def.decode({})), "", {0}, {0}};
    // No backend takes float64, so it goes no further than the name.
    const Operand value{DType::kFloat64, {}};
    const Status verdict = backend->supports(GraphAccess::view(node), {&value, 1});
    return verdict.message().ends_with("lacks this operator");
  }

  std::shared_ptr<Backend> backend;
  ExecutorOptions strict;
  const ExecutorOptions reference{.threads = 1, .isa = "reference"};
};

}  // namespace lutra::test
