#include "bindings/c/self_test/self_test.h"

#include <gmock/gmock.h>

#include "bindings/c/self_test/layers.h"
#include "bindings/c/self_test/report.h"
#include "lutra/c_api.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/elementwise.h"
#include "runtime/platform/cpu.h"
#include "tests/backends/fake_backend.h"

namespace lutra::test {
namespace {

using self_test::Findings;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

/// The indices of the built-in candidates that have made a kernel, with its precision.
std::set<std::pair<size_t, Precision>>& made_kernels() {
  static std::set<std::pair<size_t, Precision>> made;
  return made;
}

template <size_t kIndex>
KernelResult make_and_record(const KernelRequest& request) {
  KernelResult kernel = builtin_kernels().candidates()[kIndex].create(request);
  if (kernel && *kernel != nullptr) made_kernels().emplace(kIndex, request.precision);
  return kernel;
}

const KernelRegistry& recording_kernels() {
  static const KernelRegistry registry = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
    const KernelFactory factories[] = {make_and_record<kIndices>...};
    KernelRegistry copy;
    for (size_t index = 0; KernelCandidate candidate : builtin_kernels().candidates()) {
      if (candidate.rank != KernelCandidate::kReference)
        candidate.create = std::span(factories)[index++];
      copy.add(candidate);
    }
    return copy;
  }(std::make_index_sequence<160>());
  return registry;
}

/// Spoils the last element, as a fault in a vector loop's remainder would.
class BrokenKernel final : public Kernel {
 public:
  explicit BrokenKernel(std::unique_ptr<Kernel> sound)
      : Kernel({.name = "broken"}), sound_(std::move(sound)) {}

  Status run(const KernelCall& call) const override {
    LUTRA_TRY(sound_->run(call));
    call.outputs[0].data<float>()[call.outputs[0].shape.element_count() - 1] += 0.01F;
    return {};
  }

 private:
  std::unique_ptr<Kernel> sound_;
};

/// Its tanh is wrong on the last path in float32, and only there.
const KernelRegistry& kernels_with_a_fault() {
  static const KernelRegistry registry = [] {
    KernelRegistry copy = builtin_kernels();
    const auto create = [](const KernelRequest& request) -> KernelResult {
      LUTRA_ASSIGN(auto sound, builtin_kernels().create(request));
      return std::make_unique<BrokenKernel>(std::move(sound));
    };
    copy.add({&kOpDef<ops::Tanh>, "broken", create, kFloat32Only, KernelCandidate::kMatrixUnit,
              supported_isas().back()});
    return copy;
  }();
  return registry;
}

self_test::Options only(const std::set<std::string>& names) {
  self_test::Options options{.seconds = 1e6, .timed = {}};
  std::erase_if(options.checked, [&](const auto& tried) { return !names.contains(tried.name); });
  EXPECT_EQ(options.checked.size(), names.size());
  return options;
}

TEST(SelfTest, PassesAndReachesEveryTunedKernel) {
  const Findings findings =
      or_refuse(self_test::run({.seconds = 1e6,
                                .backends = or_refuse(self_test::builtin_backends()),
                                .kernels = recording_kernels,
                                .timed = {}}));
  EXPECT_EQ(findings.count_failures(), 0) << to_report(findings);
  for (const auto& path : findings.paths) EXPECT_GT(path.passed, 50) << path.label;

  const Isa isa = supported_isas().back();
  const bool has_halves = kHasHalves && has(isa, kHalfIsa);
  const std::span candidates = builtin_kernels().candidates();
  for (size_t index = 0; index < candidates.size(); ++index) {
    const KernelCandidate& candidate = candidates[index];
    if (candidate.rank == KernelCandidate::kReference || !has(isa, candidate.needs)) continue;
    const std::string name =
        join_text(candidate.op->name, " by ", std::string_view(candidate.name));
    const auto was_made = [&](Precision precision) {
      return made_kernels().contains({index, precision});
    };
    if (candidate.op->name == "convert") {
      EXPECT_EQ(was_made(Precision::kFloat32) || was_made(Precision::kFloat16), has_halves);
      continue;
    }
    EXPECT_TRUE(was_made(Precision::kFloat32)) << name;
    // The precision pass keeps these in float32, since their last bits can decide a result.
    const std::set<std::string_view> kept{"ceil", "div",        "floor", "log",
                                          "pow",  "reciprocal", "round", "sqrt"};
    if (has_halves && candidate.takes_halves != nullptr && !kept.contains(candidate.op->name)) {
      EXPECT_TRUE(was_made(Precision::kFloat16)) << name << " in halves";
    }
  }
}

TEST(SelfTest, NamesABrokenKernelAndItsPath) {
  self_test::Options options = only({"sigmoid", "tanh"});
  options.kernels = kernels_with_a_fault;
  const Findings findings = or_refuse(self_test::run(options));
  const std::string broken = isa_name(supported_isas().back());
  for (const auto& path : findings.paths) {
    EXPECT_EQ(path.failures.size(), path.label == broken ? 1 : 0) << path.label;
  }
  EXPECT_THAT(to_report(findings), HasSubstr(" passed, 1 failed"));
  EXPECT_THAT(to_report(findings),
              ContainsRegex("FAILED +" + broken + ": tanh, by broken: its result is off by"));
}

TEST(SelfTest, TellsWhatABackendDeclinesFromWhatItGetsWrong) {
  const auto make = [](const char* name) {
    auto backend = std::make_shared<FakeBackend>(name);
    backend->declined = {"sigmoid"};
    backend->cost = 1e12;
    return backend;
  };
  const std::array backends{make("sound"), make("wrong"), make("failing"), make("absent")};
  backends[1]->after_run = [](int run, const DelegateCall& call) {
    *static_cast<float*>(call.outputs[0].data) += static_cast<float>(run);
    return Status();
  };
  backends[2]->compiled = unsupported("the driver refused");
  backends[3]->on_start = [] { return unsupported("no device"); };
  self_test::Options options = only({"sigmoid", "tanh"});
  for (const auto& backend : backends) options.backends.push_back({backend});

  const std::string report = to_report(or_refuse(self_test::run(options)));
  EXPECT_THAT(report, ContainsRegex("\nsound fp16 +1 +0 +1 +0 "));
  EXPECT_THAT(report, ContainsRegex("FAILED +wrong: tanh, by wrong: its result is off"));
  EXPECT_THAT(report, ContainsRegex("FAILED +failing fp16: tanh: .*the driver refused"));
  EXPECT_THAT(report, ContainsRegex("\nabsent +not tested: no device"));
  EXPECT_THAT(report, HasSubstr(" passed, 4 failed"));
}

TEST(SelfTest, TimesEachNetworkOnEachPathAndNamesItsSteps) {
  self_test::Options options = only({});
  options.timed = {
      {"small", [](self_test::Sample& s) { s.output(conv(s, s.input({1, 4, 4, 16}), {16})); }}};
  std::vector<std::string> steps;
  options.on_step = [&](const std::string& step) { steps.push_back(step); };
  const Findings findings = or_refuse(self_test::run(options));
  EXPECT_THAT(findings.networks, ElementsAre("small"));
  ASSERT_EQ(steps.size(), findings.paths.size());
  for (size_t at = 0; at < steps.size(); ++at) {
    EXPECT_EQ(steps[at], findings.paths[at].label + ": small at full size");
    EXPECT_GT(findings.paths[at].timings.at(0).milliseconds, 0);
  }
}

TEST(SelfTest, CountsWhatItsTimeLimitLeavesOut) {
  lutra_self_test_options options{sizeof options, 1e-9, nullptr, nullptr};
  bool passed = false;
  char* report = nullptr;
  ASSERT_EQ(lutra_self_test(&options, &passed, &report), LUTRA_OK);
  // With nothing checked, nothing has passed.
  EXPECT_FALSE(passed);
  EXPECT_THAT(report, ContainsRegex(": 0 passed, 0 failed, [1-9][0-9]+ skipped for lack of time"));
  EXPECT_THAT(report, ContainsRegex(join_text("\nthreads +", usual_threads().threads, ",")));
  lutra_text_free(report);

  options.seconds = NAN;
  EXPECT_EQ(lutra_self_test(&options, &passed, &report), LUTRA_INVALID_ARGUMENT);
  EXPECT_EQ(lutra_self_test(nullptr, nullptr, &report), LUTRA_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace lutra::test
