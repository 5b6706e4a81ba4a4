// The inputs and frames of one call, as the C API takes them.
#pragma once

#include <deque>
#include <vector>

#include "bindings/apple/bridge.h"
#include "lutra/image_buffer.h"

namespace lutra::apple {

/// A 32BGRA buffer, which Core ML may take as it is. So a run locks it only for the CPU.
class PixelBuffer final : public ImageBuffer {
 public:
  explicit PixelBuffer(LutraImage* image);
  void* native(std::string_view kind) override;

 private:
  Result<Planes> map(bool writes) override;
  Status end_run() override;

  LutraImage* image_;
  std::optional<BOOL> locked_for_writing_;
};

/// Other pixel buffers stay locked while this object lives. The arrays that it reads must outlive
/// it.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  bool read(NSArray* given_inputs, NSArray* given_frames, NSError** error);

  std::vector<lutra_tensor> inputs;
  std::vector<lutra_image> frames;

 private:
  struct Lock {
    LutraImage* image;
    BOOL writes;
  };

  bool add_tensor(LutraTensor* tensor, NSError** error);
  bool lock(LutraImage* image, BOOL writes, lutra_image& described, NSError** error);

  std::deque<lutra_image> pictures_;
  std::vector<Lock> locks_;
  std::deque<PixelBuffer> buffers_;
  /// The buffers of all the images, with any repeats.
  std::vector<CVPixelBufferRef> all_;
};

}  // namespace lutra::apple
