// Fused per-pixel work, against the same nodes one by one.
#include "compiler/ir/formula.h"
#include "compiler/ir/reshaping.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/warp.h"
#include "tests/support/allocations.h"
#include "tests/support/kernel_check.h"
#include "tests/support/models.h"
#include "tests/support/test_image.h"

namespace lutra::test {
namespace {

using compiler::Formula;

/// Random work on a picture. Every value is [1, H, W, 1 or 3], and about 0 to 1.
class RandomFilter {
 public:
  RandomFilter()
      : image_(m_.input("x", {kUnknown, kUnknown}, DType::kImage)),
        values_{m_.add(ops::ReadImage{}, {image_})} {}

  Program program(bool has_layers) && {
    for (int64_t count = random_between(1, 9); count > 0; --count) {
      values_.push_back(has_layers && random_between(0, 4) == 0
                            ? m_.add(ops::Sigmoid{}, {m_.conv(any(), 3, 3)})
                            : next());
    }
    std::vector inputs{(0.75 * Formula(values_.back()) + 0.25 * Formula(values_[0])).build(m_)};
    if (random_between(0, 1) == 0) inputs.push_back(image_);
    m_.output("y", m_.add(ops::WriteImage{}, inputs));
    return m_.program();
  }

 private:
  ValueId any() {
    return values_[random_between(std::max<int64_t>(std::ssize(values_) - 3, 0),
                                  std::ssize(values_) - 1)];
  }
  ValueId levels(const Shape& shape) {
    return m_.constant(TestTensor::uniform(shape, 0, 1).operand());
  }
  ValueId channel() {
    const ValueId x = any();
    const int64_t at = random_between(0, m_.shape(x)[kChannels] - 1);
    return slice(m_, x, kChannels, at, at + 1);
  }
  Formula ramp(int axis) {
    const Formula length(sizes_of(m_, values_[0], {axis}));
    return cast(Formula(positions_along(m_, values_[0], axis)), DType::kFloat32) /
           cast(length, DType::kFloat32);
  }

  ValueId enlarged() {
    const ValueId small =
        levels({1, random_between(1, 9), random_between(1, 9), random_choice({1, 3})});
    const ops::Resize op{.sampling = ops::Sampling::pytorch(
                             static_cast<ops::ResizeFilter>(random_between(0, 2)), false)};
    return m_.add(op, {small, sizes_of(m_, image_, {0, 1})});
  }

  ValueId next() {
    const Formula a(any());
    const Formula b(any());
    switch (random_between(0, 11)) {
      case 0:
        return (a * b).build(m_);
      case 1:
        return max(a, Formula(levels({3}))).build(m_);
      case 2:
        return select(a < b + 0.1234, 0.5 * (a + b), b + 0.0617).build(m_);
      case 3:
        return (a * Formula(enlarged())).build(m_);
      case 4:
        return m_.add(ops::Concat{kChannels}, {channel(), channel(), channel()});
      case 5:
        return m_.add(
            random_choice<Op>({ops::ReduceMean{{{kChannels}}}, ops::ReduceMax{{{kChannels}}}}),
            {any()});
      case 6:
        return m_.add(
            ops::Gather{},
            {levels({256}), cast(Formula(values_[0]) * 255 + 0.25, DType::kInt64).build(m_)});
      case 7:
        return (a * ramp(kHeight) * (1 - ramp(kWidth))).build(m_);
      case 8:
        return m_.add(ops::Softmax{kChannels}, {any()});
      case 9:
        return m_.transpose(m_.add(ops::Tanh{}, {m_.transpose(any(), {0, 3, 1, 2})}), {0, 2, 3, 1});
      case 10:
        return m_.add(ops::GridSample{}, {levels({1, 4, 5, 3}),
                                          m_.add(ops::Concat{kChannels}, {channel(), channel()})});
      default:
        return abs(a - Formula(ops::ReduceMean{{{kHeight, kWidth}}}, {b})).build(m_);
    }
  }

  Model m_;
  ValueId image_;
  std::vector<ValueId> values_;
};

const KernelRegistry& kernels_without_fusion() {
  static const KernelRegistry registry = [] {
    KernelRegistry copy = builtin_kernels();
    copy.pixel_fuser = nullptr;
    return copy;
  }();
  return registry;
}

TestImage drawn(const Program& program, const TestImage& source, const TestImage& like,
                const ExecutorOptions& options) {
  TestImage frame = like.clone();
  or_refuse(or_refuse(Executor::create(program, options)).run({source.image()}, {frame.frame()}));
  return frame;
}

TEST(FusedPixels, MatchTheirNodesBetweenAnyTwoImages) {
  for (int seed = 0; seed < trial_count(120) && !HasFailure(); ++seed) {
    random_engine().seed(seed);
    const Program program = RandomFilter().program(seed % 2 == 0);
    const Pair sides =
        random_choice<Pair>({{1, 1}, {9, 13}, {23, 10}, {23, 10}, {5, 531}, {133, 11}});
    const auto any_image = [&] {
      return seed % 3 == 0 ? TestImage::of_any_kind(sides[0], sides[1], kSrgb)
                           : TestImage::random(sides[0], sides[1]);
    };
    const TestImage source = seed % 3 == 0 ? TestImage::random(sides[0], sides[1]) : any_image();
    const TestImage like = any_image();
    SCOPED_TRACE(
        join_text("seed ", seed, ", ", describe(source.image()), " into ", describe(like.image())));
    for (const std::string& isa : tuned_isa_names()) {
      const TestImage fused = drawn(program, source, like, {.threads = 1, .isa = isa});
      EXPECT_LE(fused.levels_from(
                    drawn(program, source, like, {.isa = isa, .kernels = kernels_without_fusion})),
                1)
          << isa;
      EXPECT_EQ(fused.distance_to(drawn(program, source, like, {.threads = 3, .isa = isa})), 0)
          << isa;
    }
  }
}

TEST(FusedPixels, AreTheSameInTiles) {
  int tiled = 0;
  for (int seed = 0; seed < trial_count(40) && !HasFailure(); ++seed) {
    random_engine().seed(seed);
    const Program program = RandomFilter().program(true);
    const TestImage source = TestImage::of_any_kind(201, 263, kSrgb);
    const TestImage like = TestImage::of_any_kind(201, 263, kSrgb);
    const TestImage actual = like.clone();
    Executor executor =
        or_refuse(Executor::create(program, {.threads = 1, .memory_budget = 400'000}));
    const std::vector steps = or_refuse(executor.profile({{source.image()}}, {{actual.frame()}}));
    tiled += std::ranges::count(steps, "tiled_pass", &StepTime::kernel) > 0 ? 1 : 0;
    EXPECT_EQ(actual.distance_to(drawn(program, source, like, {})), 0) << "seed " << seed;
  }
  EXPECT_GT(tiled, trial_count(40) / 3);
}

TEST(FusedPixels, HoldNoPictureAndAllocateNothing) {
  Model m;
  const ValueId image = m.input("x", {kUnknown, kUnknown}, DType::kImage);
  const Formula photo(m.add(ops::ReadImage{}, {image}));
  const ValueId small = m.add(ops::ReadImage{.size = {9, 16}}, {image});
  const Formula mask(m.add(ops::Resize{}, {m.conv(small, 1, 3), sizes_of(m, image, {0, 1})}));
  m.output("y", m.add(ops::WriteImage{}, {select(0.5 < mask, photo, sqrt(photo) * mask).build(m)}));
  Executor executor = or_refuse(Executor::create(m.program(), {.threads = 2}));
  or_refuse(executor.prepare({{DType::kImage, {3024, 4032}}}));
  EXPECT_LT(or_refuse(executor.memory_use()).arena_bytes, 2 << 20);

  const TestImage source = TestImage::random(41, 67);
  const TestImage frame = TestImage::random(41, 67);
  const auto draw = [&] { or_refuse(executor.run({source.image()}, {frame.frame()})); };
  draw();
  EXPECT_EQ(count_allocations(draw), 0);
}

TEST(FusedPixels, NameTheNodeThatFails) {
  Model m;
  const Formula photo(m.add(ops::ReadImage{}, {m.input("x", {kUnknown, kUnknown}, DType::kImage)}));
  const ValueId indices = cast(photo * 255 + 16, DType::kInt64).build(m);
  m.name_nodes("curve");
  const ValueId toned = m.add(ops::Gather{}, {m.weight({16}), indices});
  m.name_nodes("y");
  m.output("y", m.add(ops::WriteImage{}, {toned}));
  const TestImage frame(5, 7);
  EXPECT_THAT(
      error_of(
          or_refuse(Executor::create(m.program())).run({TestImage(5, 7).image()}, {frame.frame()})),
      testing::HasSubstr("gather 'curve': index"));
}

}  // namespace
}  // namespace lutra::test
