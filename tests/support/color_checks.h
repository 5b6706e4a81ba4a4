// Images of any depth, space and kind of alpha, through each operator that reads or draws one.
#pragma once

#include "runtime/ops/op.h"
#include "tests/support/test_image.h"

namespace lutra::test {

/// Each check makes one random program, and runs it on so many random images. Every executor must
/// agree with the reference kernels, within one level or one part in 1,024.
class ColorChecks {
 public:
  ColorChecks(std::vector<ExecutorOptions> tested, int images)
      : tested_(std::move(tested)), images_(images) {}

  void check_reading(int64_t height, int64_t width) const;
  void check_sampling(int64_t height, int64_t width) const;
  void check_pooling(int64_t height, int64_t width) const;
  void check_writing(int64_t height, int64_t width) const;
  void check_grading(int64_t height, int64_t width) const;

 private:
  /// The operator takes an image and these constants.
  void check_decoding(const Op& op, const std::vector<TestTensor>& constants, Pair sides,
                      ColorSpace working_space, bool blends) const;
  std::vector<Executor> executors_for(const Program& program) const;

  std::vector<ExecutorOptions> tested_;
  int images_;
};

/// A table that changes nothing must leave 10-bit ramps as they are, in any pair of spaces.
void check_identity_on_ramps(const ExecutorOptions& options, std::optional<ColorSpace> table_space);

inline constexpr ColorSpace kNamedSpaces[] = {kSrgb,   kLinearSrgb, kDisplayP3, kBt709,
                                              kBt2020, kBt2100Hlg,  kBt2100Pq};

}  // namespace lutra::test
