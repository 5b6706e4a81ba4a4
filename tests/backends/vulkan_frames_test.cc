// An app's own Vulkan device, images, buffers and semaphores.
#include "tests/backends/app_device.h"
#include "tests/backends/built_in.h"
#include "tests/backends/picture_programs.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;

constexpr VkFormat kRgbaFormat = VK_FORMAT_R8G8B8A8_UNORM;

class VulkanFrames : public testing::Test {
 protected:
  std::unique_ptr<VulkanFrame> wrap(const auto& owner) const {
    return or_refuse(gpu.wrap(owner.description()));
  }

  Executor executor_of(const Program& of, size_t budget = 0, bool fp16 = false) const {
    return or_refuse(Executor::create(
        of, {.fp16 = fp16, .memory_budget = budget, .backends = {backend}, .strict = true}));
  }

  /// Draws a turned crop of one image into a turned crop of another.
  void check_images(Executor& executor, VkFormat from, VkFormat to) const {
    const AppImage source(app, from, 70, 54);
    const AppImage target(app, to, 51, 64);
    const std::unique_ptr input = wrap(source);
    const std::unique_ptr output = wrap(target);
    const Image picture = input->image().cropped({5, 3, 61, 47}).rotated(90);
    const MutableImage frame = output->frame().cropped({1, 2, 47, 61}).mirrored();
    const uint8_t outside = target.staged().planes[0].bytes[0];
    or_refuse(executor.run({picture}, {frame}));
    target.download();
    EXPECT_LE(distance_from_cpu(program, framed_like(source.staged(), picture),
                                framed_like(target.staged(), frame)),
              1);
    EXPECT_EQ(target.staged().planes[0].bytes[0], outside);
  }

  AppDevice app;
  VulkanGpu gpu = or_refuse(VulkanGpu::adopt(app.description()));
  std::shared_ptr<Backend> backend = gpu.backend();
  Program program = network_and_table();
  vulkan::Owned<VkSemaphore> gate = app.make_timeline();
  vulkan::Owned<VkSemaphore> ready = app.make_timeline();
  vulkan::Owned<VkSemaphore> drawn = app.make_timeline();
};

// Both runs return before their pictures exist, so the CPU can have touched no pixel of them.
TEST_F(VulkanFrames, TwoFramesPassThroughANetworkAndATableWithoutTheCpu) {
  const std::array<AppImage, 2> sources{{{app, kRgbaFormat, 37, 29}, {app, kRgbaFormat, 37, 29}}};
  const std::array<AppImage, 2> targets{{{app, kRgbaFormat, 37, 29}, {app, kRgbaFormat, 37, 29}}};
  const std::array inputs{wrap(sources[0]), wrap(sources[1])};
  const std::array outputs{wrap(targets[0]), wrap(targets[1])};
  Executor executor = executor_of(program);
  or_refuse(executor.run({inputs[0]->image()}, {outputs[0]->frame()}));
  app.device().wait_until_idle();

  for (const uint64_t index : {0, 1}) {
    sources[index].upload({gate.get(), 1}, {ready.get(), index + 1});
    inputs[index]->wait_for({ready.get(), index + 1});
    outputs[index]->signal({drawn.get(), index + 1});
    or_refuse(executor.run({inputs[index]->image()}, {outputs[index]->frame()}));
  }
  EXPECT_FALSE(app.wait({drawn.get(), 1}, 0));
  for (const AppImage& source : sources) {
    std::ranges::copy(TestImage(29, 37).bytes(), source.staged().planes[0].bytes.begin());
  }
  app.signal({gate.get(), 1});
  ASSERT_TRUE(app.wait({drawn.get(), 2}));
  for (const size_t index : {0, 1}) {
    targets[index].download();
    EXPECT_LE(distance_from_cpu(program, sources[index].staged(), targets[index].staged()), 1);
  }
  EXPECT_TRUE(executor.wait());
}

TEST_F(VulkanFrames, ImagesOfEachFormatRunWholeInTilesAndOnTheCpu) {
  std::vector<Executor> executors;
  executors.push_back(executor_of(program));
  executors.push_back(executor_of(program, 120'000));
  executors.push_back(or_refuse(Executor::create(program, {})));
  for (Executor& executor : executors) {
    check_images(executor, kRgbaFormat, VK_FORMAT_B8G8R8A8_SRGB);
    check_images(executor, VK_FORMAT_B8G8R8A8_SRGB, VK_FORMAT_R8_UNORM);
    check_images(executor, VK_FORMAT_R8_UNORM, kRgbaFormat);
  }
}

TEST_F(VulkanFrames, AYuvImageIsSampledWithTheCpusArithmetic) {
  if (!app.description().sampler_ycbcr_conversion) GTEST_SKIP() << "this GPU cannot sample YUV";
  constexpr VkFormat kNv12 = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
  Executor on_gpu = executor_of(program, 120'000);
  Executor on_cpu = or_refuse(Executor::create(program, {}));
  check_images(on_gpu, kNv12, kRgbaFormat);
  check_images(on_cpu, kNv12, kRgbaFormat);
  const AppImage target(app, kNv12, 8, 6);
  EXPECT_THAT(error_of(on_gpu.run({TestImage(6, 8).image()}, {wrap(target)->frame()})),
              HasSubstr("a YUV image can only be read"));
}

TEST_F(VulkanFrames, BuffersHaveAnyLayout) {
  std::array executors{executor_of(program), executor_of(program, 120'000),
                       or_refuse(Executor::create(program, {}))};
  for (size_t trial = 0; trial < 36; ++trial) {
    const TestImage source = TestImage::random(45, 50);
    const TestImage actual = TestImage::random(45, 50);
    const TestImage expected = actual.clone();
    const AppBuffer from(app, source);
    const AppBuffer to(app, actual);
    or_refuse(executors[trial % 3].run({Image(framed_like(wrap(from)->frame(), source.image()))},
                                       {framed_like(wrap(to)->frame(), actual.image())}));
    to.read(actual);
    or_refuse(executors[2].run({source.image()}, {expected.frame()}));
    EXPECT_LE(actual.distance_to(expected), 1) << describe(actual.image());
  }
}

TEST_F(VulkanFrames, ReadsAnotherDevicesImageThroughExternalMemory) {
  const AppDevice camera;
  const AppImage original(camera, kRgbaFormat, 37, 29);
  original.release();
  const AppImage imported(app, kRgbaFormat, 37, 29, &original);
  const TestImage frame(29, 37);
  or_refuse(executor_of(program).run({wrap(imported)->image()}, {frame.frame()}));
  EXPECT_LE(distance_from_cpu(program, original.staged(), frame.image()), 1);
}

TEST_F(VulkanFrames, ABackendOnAnotherDeviceMapsThem) {
  Executor executor =
      or_refuse(Executor::create(program, {.backends = {built_in("vulkan")}, .strict = true}));
  check_images(executor, kRgbaFormat, kRgbaFormat);
}

TEST_F(VulkanFrames, AQueuedRunThatOverflowsIsReportedOnce) {
  const Program fragile = network_and_table(3e5F);
  const AppImage source(app, kRgbaFormat, 9, 7);
  const AppImage target(app, kRgbaFormat, 9, 7);
  const std::unique_ptr input = wrap(source);
  const std::unique_ptr output = wrap(target);
  Executor executor = executor_of(fragile, 0, true);
  uint64_t count = 0;
  const auto draw = [&](uint8_t level) {
    std::ranges::fill(source.staged().planes[0].bytes, level);
    source.upload();
    output->signal({drawn.get(), ++count});
    Status status = executor.run({input->image()}, {output->frame()}).error();
    EXPECT_TRUE(app.wait({drawn.get(), count}));
    return status;
  };
  ASSERT_TRUE(draw(0));
  ASSERT_TRUE(draw(255));
  EXPECT_THAT(executor.wait().message(),
              HasSubstr("spoiled its frames: half precision overflowed"));
  EXPECT_TRUE(executor.wait());
  ASSERT_TRUE(draw(255));
  target.download();
  EXPECT_LE(distance_from_cpu(fragile, source.staged(), target.staged()), 1);

  // An app that never waits hears of it from a later run.
  executor = executor_of(fragile, 0, true);
  ASSERT_TRUE(draw(0));
  int failures = 0;
  for (int frame = 0; frame < 6; ++frame) failures += draw(255) ? 0 : 1;
  EXPECT_EQ(failures, 1);
  EXPECT_TRUE(executor.wait());
}

TEST_F(VulkanFrames, ARunThatFailsStillSignals) {
  const AppImage source(app, kRgbaFormat, 9, 7);
  const std::unique_ptr frame = wrap(source);
  frame->signal({drawn.get(), 1});
  EXPECT_THAT(error_of(executor_of(program).run({frame->image()}, {wrap(source)->frame()})),
              HasSubstr("overlaps input"));
  EXPECT_TRUE(app.wait({drawn.get(), 1}));
}

TEST_F(VulkanFrames, RefusesBadDescriptions) {
  EXPECT_THAT(error_of(VulkanGpu::adopt({})), HasSubstr("needs an instance"));
  VulkanDevice stray = app.description();
  stray.queue_family = 99;
  EXPECT_THAT(error_of(VulkanGpu::adopt(stray)), HasSubstr("queue family 99"));

  const AppImage image(app, kRgbaFormat, 9, 7);
  const AppBuffer buffer(app, TestImage(7, 9));
  const auto refusal = [&](const auto& owner, auto member, auto value) {
    auto changed = owner.description();
    changed.*member = value;
    return error_of(gpu.wrap(changed));
  };
  EXPECT_THAT(refusal(image, &VulkanImage::format, VK_FORMAT_D16_UNORM), HasSubstr("VkFormat 124"));
  EXPECT_THAT(refusal(image, &VulkanImage::width, 0), HasSubstr("0 pixels wide"));
  EXPECT_THAT(refusal(image, &VulkanImage::layout, VK_IMAGE_LAYOUT_UNDEFINED), HasSubstr("layout"));
  EXPECT_THAT(refusal(buffer, &VulkanBuffer::height, 8), HasSubstr("its planes need"));
  EXPECT_THAT(refusal(buffer, &VulkanBuffer::width, 10), HasSubstr("row stride 36"));
}

}  // namespace
}  // namespace lutra::test
