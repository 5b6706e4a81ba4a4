#include <gtest/gtest.h>

#include <set>

#include "host/error.h"
#include "kernels/families.h"
#include "lutra/executor.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/convert.h"
#include "runtime/ops/elementwise.h"
#include "runtime/platform/cpu.h"
#include "tests/frozen/frozen.h"
#include "tests/frozen/samples.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

std::set<std::string_view> operators_of(KernelCandidate::Rank rank) {
  std::set<std::string_view> names;
  for (const KernelCandidate& candidate : builtin_kernels().candidates()) {
    if (candidate.rank == rank) names.insert(candidate.op->name);
  }
  return names;
}

TEST(Registry, EveryOperatorHasAReferenceKernel) {
  auto covered = operators_of(KernelCandidate::kReference);
  covered.insert("custom");                        // The app supplies it.
  covered.insert({"block", "capture", "repeat"});  // These only say what runs when.
  for (const OpDef* def : all_op_defs()) EXPECT_TRUE(covered.contains(def->name)) << def->name;
}

TEST(Registry, OnlyRareOperatorsLackATunedKernel) {
  std::set<std::string_view> untuned = operators_of(KernelCandidate::kReference);
  for (const std::string_view name : operators_of(KernelCandidate::kTuned)) untuned.erase(name);
  EXPECT_EQ(join_list(untuned),
            "adaptive_pool2d, bitwise, choose_canvas, cumsum, dequantize_int4, double_arithmetic, "
            "max_pool_indices2d, noise, non_zero, read_number, reduce_prod, remainder, require, "
            "roi_pool, shape, solve");
}

/// Empty if the candidate declines the sample. Its speed for that size does not count.
Values run_candidate(const KernelCandidate& candidate, const Sample& sample, Isa isa) {
  std::vector<Operand> inputs;
  const Value& first = sample.inputs[0];
  const Image image = Image::rgba(first.bytes, static_cast<int32_t>(first.shape[1]),
                                  static_cast<int32_t>(first.shape[0]));
  for (const Value& input : sample.inputs) {
    inputs.push_back(input.dtype == DType::kImage ? image : input.tensor());
  }
  const KernelRequest request{sample.op, inputs, isa};
  if (!candidate.takes(request, filled_dims(first.shape.rank(), kUnknown))) return {};
  const std::unique_ptr<Kernel> kernel = or_refuse(candidate.create(request));
  if (!kernel) return {};

  std::vector<Operand> outputs = or_refuse(sample.op.infer(inputs));
  if (!is_known(outputs[0].shape)) return {};
  Values results;
  for (Operand& output : outputs) {
    output.data = results.emplace_back(Value::zeros(output.dtype, output.shape)).bytes.data();
  }
  const Image frame = Image::rgba(results[0].bytes, static_cast<int32_t>(outputs[0].shape[1]),
                                  static_cast<int32_t>(outputs[0].shape[0]));
  if (outputs[0].dtype == DType::kImage) outputs[0] = frame;
  const std::vector<TensorView> reads = dense_views(inputs);
  const std::vector<TensorView> writes = dense_views(outputs);
  ThreadPool threads;
  KernelCall call{reads, writes, inputs, whole_window(outputs[0].shape), {}, &threads};
  const Buffer scratch = or_refuse(Buffer::allocate(kernel->scratch_bytes(call)));
  call.scratch = scratch.data();
  or_refuse(kernel->run(call));
  return results;
}

Values run_reference(const Sample& sample) {
  for (const KernelCandidate& candidate : builtin_kernels().candidates()) {
    Values results = run_candidate(candidate, sample, Isa::kReference);
    if (!results.empty()) return results;
  }
  return {};
}

// The reference kernels answer to the frozen results of tests/frozen, half precision to
// half_test.cc, and SME2 to sme_test.cc.
TEST(Registry, EveryTunedCandidateMatchesTheReference) {
  const std::vector<Sample> all = samples();
  for (const KernelCandidate& candidate : builtin_kernels().candidates()) {
    if (candidate.rank == KernelCandidate::kReference || candidate.op == &kOpDef<ops::Convert>)
      continue;
    for (const Isa isa : tuned_isas()) {
      if (!has(isa, candidate.needs)) continue;
      SCOPED_TRACE(join_text(candidate.name, " ", candidate.op->name, " on ", isa_name(isa)));
      int runs = 0;
      for (const Sample& sample : all) {
        const Values results = run_candidate(candidate, sample, isa);
        if (results.empty()) continue;
        ++runs;
        EXPECT_EQ(find_difference(results, run_reference(sample)), "");
      }
      EXPECT_GT(runs, 0) << "tests/frozen/samples.cc needs a sample for it";
    }
  }
}

TEST(Registry, TriesHigherRanksFirstWhateverTheOrderOfAdding) {
  KernelRegistry registry;
  kernels::add_reference_kernels(registry);
  kernels::add_conv_kernels(registry);
  kernels::add_winograd_kernels(registry);
  EXPECT_TRUE(
      std::ranges::is_sorted(registry.candidates(), std::greater(), &KernelCandidate::rank));
  EXPECT_STREQ(registry.candidates()[0].name, "conv_winograd2");
}

TEST(Registry, ChoosesForTheSizesOfEachPlan) {
  Model m;
  m.output("y", m.conv(m.input("x", {1, kUnknown, kUnknown, 64}), 64, 3));
  const Program program = m.program();
  Executor executor = or_refuse(Executor::create(program));
  const auto kernel_for = [&](int64_t side) {
    const TestTensor input = TestTensor::random({1, side, side, 64});
    return or_refuse(executor.profile({{input.operand()}})).at(0).kernel;
  };
  EXPECT_EQ(kernel_for(1), "conv_gemm");
  EXPECT_THAT(kernel_for(36), testing::StartsWith("conv_winograd"));
  EXPECT_EQ(kernel_for(1), "conv_gemm");
}

TEST(Registry, ChoosesByDType) {
  const auto kernel_for = [](DType dtype) {
    const Operand inputs[] = {{dtype, {4}}, {dtype, {4}}};
    return or_refuse(builtin_kernels().create({ops::Add{}, inputs, tuned_isas().back()}))
        ->traits()
        .name;
  };
  EXPECT_EQ(kernel_for(DType::kFloat32), "binary");
  EXPECT_EQ(kernel_for(DType::kFloat64), "reference");
}

TEST(Registry, SaysWhenAFamilyIsNotLinked) {
  KernelRegistry registry;
  kernels::add_conv_kernels(registry);
  const Operand input{DType::kFloat32, {4}};
  EXPECT_EQ(registry.create({ops::Relu{}, {&input, 1}, tuned_isas().back()}).error().message(),
            "no kernel for float32 is linked");
}

TEST(Cpu, AlwaysHasVectorKernels) { EXPECT_NE(or_refuse(choose_isa("")), Isa::kReference); }

TEST(Cpu, EachPathHasASpellingThatChoosesIt) {
  for (const Isa isa : supported_isas()) EXPECT_EQ(or_refuse(choose_isa(isa_name(isa))), isa);
  EXPECT_EQ(or_refuse(choose_isa("")), supported_isas().back());
}

TEST(Cpu, AnExtensionCanBeLeftOut) {
  const Isa all = or_refuse(choose_isa(""));
  const bool is_arm = has(all, Isa::kNeon);
  const Isa capped = or_refuse(choose_isa(is_arm ? "neon,-dotprod" : "-vnni"));
  EXPECT_FALSE(has(capped, is_arm ? Isa::kDotProd : Isa::kVnni));
  for (const Isa other : {Isa::kAvx2, Isa::kAvx512, Isa::kNeon, Isa::kFp16, Isa::kI8mm}) {
    EXPECT_EQ(has(capped, other), has(all, other));
  }
  for (const char* wrong : {"-", "vnni", ",", "-neon", "-warp", "neon,sse2"}) {
    EXPECT_THAT(error_of(choose_isa(wrong)), testing::HasSubstr(wrong));
  }
}

}  // namespace
}  // namespace lutra::test
