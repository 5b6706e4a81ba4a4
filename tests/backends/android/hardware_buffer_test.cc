// AHardwareBuffers, against stand-ins for Android's libraries, which the command's tests supply.
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backends/vulkan/device.h"
#include "lutra/c_api.h"
#include "tests/backends/android/fake_native_window.h"
#include "tests/backends/built_in.h"
#include "tests/backends/picture_programs.h"
#include "tests/support/joining_thread.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;
using Native = vulkan::NativeWindow;

constexpr uint64_t kCpuUsage = 0x33;

Image pixels_of(const AHardwareBuffer& buffer) {
  Image image{buffer.is_yuv() ? PixelFormat::kYuv420 : PixelFormat::kRgba,
              static_cast<int32_t>(buffer.description.width),
              static_cast<int32_t>(buffer.description.height)};
  for (uint32_t index = 0; index < buffer.planes.count; ++index) {
    const auto [data, pixel_stride, row_stride] = buffer.planes.planes[index];
    const size_t rows = index == 0 ? image.height : image.height / 2;
    image.planes[index] = {{static_cast<uint8_t*>(data), rows * row_stride},
                           static_cast<int32_t>(row_stride),
                           static_cast<int32_t>(pixel_stride)};
  }
  return image;
}

void fill_with_noise(const AHardwareBuffer& buffer) {
  const MutableImage frame = as_mutable(pixels_of(buffer));
  for (const auto& plane : std::span(frame.planes).first(buffer.is_yuv() ? 2 : 1)) {
    const TestTensor noise = TestTensor::random(DType::kUint8, {std::ssize(plane.bytes)});
    if (buffer.is_yuv()) keep_to_exact_yuv(noise.bytes());
    std::ranges::copy(noise.bytes(), plane.bytes.begin());
  }
}

class HardwareBuffers : public BackendTest {
 protected:
  void SetUp() override {
    if (!Native::load()) GTEST_SKIP() << "it needs the stand-ins for Android's libraries";
    use("vulkan");
  }

  /// Draws two frames, and gives how often the CPU locked either buffer.
  int check(uint32_t format, uint64_t reading, uint64_t drawing, const ExecutorOptions& options) {
    AHardwareBuffer camera(format, 38, 26, reading);
    AHardwareBuffer screen(Native::kRgba, 26, 38, drawing);
    {
      const std::unique_ptr input = or_refuse(HardwareBuffer::wrap(&camera));
      const std::unique_ptr output = or_refuse(HardwareBuffer::wrap(&screen));
      Executor executor = or_refuse(Executor::create(program, options));
      for (int frame = 0; frame < 2; ++frame) {
        fill_with_noise(camera);
        or_refuse(executor.run({input->image().rotated(90)}, {output->frame()}));
        EXPECT_LE(distance_from_cpu(program, pixels_of(camera).rotated(90), pixels_of(screen)), 1);
      }
    }
    for (const AHardwareBuffer* buffer : {&camera, &screen}) {
      EXPECT_EQ(buffer->references, 1);
      EXPECT_FALSE(buffer->is_locked);
      EXPECT_LE(buffer->imports, 1);
    }
    return camera.locks + screen.locks;
  }

  Program program = network_and_table();
};

TEST_F(HardwareBuffers, TheGpuUsesThemInPlaceWhereTheirUsageAllows) {
  EXPECT_EQ(
      check(Native::kRgba, Native::kGpuSamples | kCpuUsage, Native::kGpuDraws | kCpuUsage, strict),
      0);
  EXPECT_EQ(check(Native::kYuv420, kCpuUsage, Native::kGpuDraws, strict), 2);
  EXPECT_EQ(check(Native::kRgba, Native::kGpuSamples, kCpuUsage, strict), 2);
}

TEST_F(HardwareBuffers, ACamerasOwnFormatIsSampled) {
  if (!or_refuse(vulkan::Device::open({}))->traits().samples_yuv) {
    EXPECT_EQ(check(Native::kYuv420, Native::kGpuSamples | kCpuUsage, Native::kGpuDraws, strict),
              2);
    GTEST_SKIP() << "this GPU cannot sample YUV";
  }
  EXPECT_EQ(check(Native::kYuv420, Native::kGpuSamples | kCpuUsage, Native::kGpuDraws, strict), 0);
  EXPECT_EQ(check(Native::kYuv420, Native::kGpuSamples, Native::kGpuDraws, {}), 0);
}

TEST_F(HardwareBuffers, TheCpuLocksThemOrCopiesThroughAGpu) {
  EXPECT_EQ(check(Native::kYuv420, Native::kGpuSamples | kCpuUsage, kCpuUsage, {}), 4);
  EXPECT_EQ(check(Native::kRgba, Native::kGpuSamples, Native::kGpuDraws, {}), 0);
}

TEST_F(HardwareBuffers, FencesAreWaitedForAndGivenBack) {
  for (const bool on_gpu : {true, false}) {
    AHardwareBuffer camera(Native::kRgba, 20, 14, Native::kGpuSamples | kCpuUsage);
    AHardwareBuffer screen(Native::kRgba, 20, 14, Native::kGpuDraws | kCpuUsage);
    const std::unique_ptr input = or_refuse(HardwareBuffer::wrap(&camera));
    const std::unique_ptr output = or_refuse(HardwareBuffer::wrap(&screen));
    Executor executor = or_refuse(Executor::create(program, on_gpu ? strict : ExecutorOptions{}));
    or_refuse(executor.run({input->image()}, {output->frame()}));

    const int ready = eventfd(0, EFD_CLOEXEC);
    const int given = dup(ready);
    input->wait_for(given);
    output->request_fence();
    {
      const JoiningThread sensor([&] {
        poll(nullptr, 0, 50);
        fill_with_noise(camera);
        eventfd_write(ready, 1);
      });
      or_refuse(executor.run({input->image()}, {output->frame()}));
    }
    const int drawn = output->take_fence();
    EXPECT_EQ(drawn >= 0, on_gpu);
    if (drawn >= 0) close(drawn);
    close(ready);
    EXPECT_EQ(fcntl(given, F_GETFD), -1);
    EXPECT_LE(distance_from_cpu(program, pixels_of(camera), pixels_of(screen)), 1);
  }
}

TEST_F(HardwareBuffers, RefusesWhatNobodyCouldUse) {
  AHardwareBuffer blob(0x21, 100, 1, kCpuUsage);
  EXPECT_THAT(error_of(HardwareBuffer::wrap(&blob)), HasSubstr("has format 33"));
  AHardwareBuffer hidden(Native::kRgba, 4, 4, Native::kProtected | Native::kGpuSamples);
  EXPECT_THAT(error_of(HardwareBuffer::wrap(&hidden)), HasSubstr("protected"));

  AHardwareBuffer first(Native::kRgba, 4, 4, Native::kGpuSamples);
  AHardwareBuffer second(Native::kRgba, 4, 4, Native::kGpuSamples);
  EXPECT_THAT(error_of(or_refuse(Executor::create(program, strict))
                           .run({or_refuse(HardwareBuffer::wrap(&first))->image()},
                                {or_refuse(HardwareBuffer::wrap(&second))->frame()})),
              HasSubstr("its usage lets neither"));
}

TEST_F(HardwareBuffers, TheCApiTakesThem) {
  AHardwareBuffer camera(Native::kYuv420, 8, 6, kCpuUsage);
  AHardwareBuffer screen(Native::kRgba, 6, 8, kCpuUsage);
  fill_with_noise(camera);
  Model m;
  m.output("y", m.add(ops::WriteImage{},
                      {m.add(ops::ReadImage{}, {m.input("x", {8, 6}, DType::kImage)})}));
  const std::vector bytes = m.bytes();
  lutra_program* loaded = nullptr;
  lutra_executor* executor = nullptr;
  lutra_hardware_buffer* input = nullptr;
  lutra_hardware_buffer* output = nullptr;
  ASSERT_EQ(lutra_program_load_memory(bytes.data(), bytes.size(), nullptr, &loaded), LUTRA_OK);
  ASSERT_EQ(lutra_executor_create(loaded, nullptr, &executor), LUTRA_OK);
  ASSERT_EQ(lutra_hardware_buffer_wrap(&camera, &input), LUTRA_OK);
  ASSERT_EQ(lutra_hardware_buffer_wrap(&screen, &output), LUTRA_OK);

  const lutra_image picture = lutra_image_rotated(lutra_hardware_buffer_image(input), 270);
  const lutra_image frame = lutra_hardware_buffer_image(output);
  const lutra_tensor tensor{LUTRA_IMAGE, 0, {}, &picture, 0};
  const lutra_tensor* outputs = nullptr;
  size_t count = 0;
  lutra_hardware_buffer_wait_for(input, eventfd(1, EFD_CLOEXEC));
  lutra_hardware_buffer_request_fence(output);
  EXPECT_EQ(lutra_executor_run(executor, &tensor, 1, &frame, 1, &outputs, &count), LUTRA_OK);
  EXPECT_EQ(lutra_hardware_buffer_take_fence(output), -1);
  EXPECT_EQ(lutra_executor_wait(executor), LUTRA_OK);
  EXPECT_EQ(distance_from_cpu(m.program(), pixels_of(camera).rotated(270), pixels_of(screen)), 0);
  lutra_hardware_buffer_free(input);
  lutra_hardware_buffer_free(output);
  lutra_executor_free(executor);
  lutra_program_free(loaded);
}

}  // namespace
}  // namespace lutra::test
