// The pixels that one dispatch of a convolution or a pool makes, as window.glsl takes them.
#pragma once

#include "backends/vulkan/context.h"
#include "runtime/ops/sliding.h"

namespace lutra::vulkan {

/// A GPU needs many threads to hide its latency, more than it needs large tiles.
inline constexpr int64_t kLeastThreads = 1024;

struct SweepAxis {
  WindowAxis window;
  int64_t taps;

  static SweepAxis of(const SlidingAxis& sliding);

  int64_t count() const { return window.count.value; }
  bool has_padding() const;
};

/// The channels of one group, and the number of groups.
struct Channels {
  int64_t inputs;
  int64_t outputs;
  int64_t groups = 1;
};

struct Sweep {
  int64_t images;
  SweepAxis rows;
  SweepAxis cols;

  /// The part of a node's whole geometry that lies in its tile.
  static Sweep of(const ShaderContext& at, const SlidingGeometry& whole);
  /// Each of `count` pixels reads only itself.
  static Sweep pointwise(int64_t count);

  int64_t pixels() const { return images * rows.count() * cols.count(); }
  int64_t strips(int64_t thread_pixels) const {
    return images * rows.count() * ceil_div(cols.count(), thread_pixels);
  }
  int64_t taps() const { return rows.taps * cols.taps; }
  /// `depth` is the turns of a thread's loop for each tap.
  Status check(int64_t depth) const;
  /// The pixels for one thread, when each strip has `blocks` threads.
  int64_t choose_strip(int64_t blocks, int64_t most) const;
  WindowParameters parameters() const { return {rows.window, cols.window, images, 0, 0}; }
  /// The settings of window.glsl, and then the shader's own.
  std::vector<Setting> settings(const ShaderContext& at, int64_t thread_pixels,
                                const Channels& channels, std::initializer_list<Setting> own) const;
};

}  // namespace lutra::vulkan
