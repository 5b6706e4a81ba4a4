#include "runtime/delegate/validation.h"

#include <cstring>
#include <deque>

#include "runtime/core/buffer_access.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/image.h"
#include "runtime/delegate/agreement.h"
#include "runtime/platform/stopwatch.h"

namespace lutra {

namespace {

/// Outputs that are laid out like the real ones. Their bytes are all ones, which as floats is NaN,
/// so that a delegate cannot pass by writing nothing.
class SpareOutputs {
 public:
  Status add_like(MutableTensor output) {
    if (output.dtype != DType::kImage) {
      LUTRA_ASSIGN(output.data, allocate(byte_size(output.dtype, output.shape)));
    } else {
      LUTRA_ASSIGN(const Image drawn, BufferAccess::map(*static_cast<MutableImage*>(output.data)));
      MutableImage& frame = frames_.emplace_back(as_mutable(drawn));
      for (auto& plane : std::span(frame.planes).first(plane_count(frame.format))) {
        LUTRA_ASSIGN(uint8_t* bytes, allocate(plane.bytes.size()));
        plane.bytes = {bytes, plane.bytes.size()};
      }
      output.data = &frame;
    }
    outputs_.push_back(output);
    return {};
  }

  std::span<const MutableTensor> outputs() const { return outputs_; }

 private:
  Result<uint8_t*> allocate(size_t size) {
    LUTRA_ASSIGN(buffers_.emplace_back(), Buffer::allocate(size));
    return static_cast<uint8_t*>(std::memset(buffers_.back().data(), 0xFF, size));
  }

  std::vector<Buffer> buffers_;
  std::deque<MutableImage> frames_;
  std::vector<MutableTensor> outputs_;
};

Result<double> difference_of(const MutableTensor& actual, const MutableTensor& expected) {
  const auto& [dtype, shape, data] = expected;
  if (dtype != DType::kImage) return difference({dtype, shape, actual.data}, {dtype, shape, data});
  LUTRA_ASSIGN(const Image drawn, BufferAccess::map(*static_cast<MutableImage*>(data)));
  return difference(Image(*static_cast<MutableImage*>(actual.data)), drawn);
}

}  // namespace

Status Validation::run(const std::function<Result<bool>(const DelegateCall&)>& run_delegate,
                       const DelegateCall& call, double cpu_milliseconds) {
  SpareOutputs spare;
  for (const MutableTensor& output : call.outputs) LUTRA_TRY(spare.add_like(output));
  const Stopwatch running;
  LUTRA_ASSIGN(const bool has_result, run_delegate({call.inputs, spare.outputs()}));
  delegate_times_[runs_] = running.milliseconds();
  // A run that the delegate hands back costs both times, and has no result to compare.
  if (!has_result) delegate_times_[runs_] += cpu_milliseconds;
  cpu_times_[runs_++] = cpu_milliseconds;
  for (size_t index = 0; has_result && index < call.outputs.size(); ++index) {
    LUTRA_ASSIGN(const double off, difference_of(spare.outputs()[index], call.outputs[index]));
    LUTRA_TRY(check_difference(off, allowed_difference_));
  }
  return judge_speed();
}

Status Validation::judge_speed() {
  // Each run of validation keeps the caller waiting, so a hopeless delegate is let go early.
  constexpr int kLeastRuns = 3;
  constexpr double kHopeless = 2;
  const std::span cpu = std::span(cpu_times_).first(runs_);
  const std::span delegated = std::span(delegate_times_).first(runs_);
  std::ranges::sort(cpu);
  std::ranges::sort(delegated);
  const bool is_slower = is_passed()
                             ? delegated[runs_ / 2] >= cpu[runs_ / 2]
                             : runs_ >= kLeastRuns && delegated.front() > kHopeless * cpu.back();
  if (!is_slower) return {};
  const auto microseconds = [](double time) { return static_cast<int64_t>(time * 1000); };
  return unsupported("it is slower than the CPU: ", microseconds(delegated[runs_ / 2]),
                     " us against ", microseconds(cpu[runs_ / 2]));
}

}  // namespace lutra
