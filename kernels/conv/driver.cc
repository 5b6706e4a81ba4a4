#include "kernels/conv/driver.h"

#include "kernels/common/runs.h"

namespace lutra::kernels {

namespace {

/// Every panel reads a tile's input again, so that should stay close to the core.
constexpr int64_t kTileInputFloats = 8 * 1024;
/// A tile also needs enough pixels to repay fetching each panel's weights.
constexpr int64_t kMinTilePixels = 96;
/// Spare tasks let a thread that finishes early help the others.
constexpr int64_t kTasksPerThread = 6;
/// About a microsecond of multiplies. A smaller task costs more to hand out than to do.
constexpr int64_t kMinTaskWork = 32 * 1024;

/// A matrix as an image one pixel high.
TensorView as_image(const TensorView& matrix) {
  const int64_t channel_axis = matrix.shape.rank() - 1;
  const int64_t channels = matrix.shape[channel_axis];
  const int64_t step = matrix.is_dense() ? channels : matrix.strides[channel_axis - 1];
  const int64_t rows = sub_dims(matrix.shape, 0, channel_axis).element_count();
  return matrix.with_layout({{1, 1, rows, channels}, {0, 0, step, 1}, matrix.offset});
}

}  // namespace

Tiling Tiling::choose(const Filter& filter, const TensorView& input, const Window& window,
                      Pair spacing, int threads) {
  const auto panel_count = static_cast<int64_t>(filter.panels().size());
  const int64_t unit = filter.panels()[0].tile.pixels;
  const int64_t phases = spacing[0] * spacing[1];
  const int64_t images = input.shape[kBatch];
  const int64_t area = window.rows.size() * window.cols.size();
  const int64_t work_per_pixel = std::max<int64_t>(filter.shape().element_count(), 1);
  const int64_t worthwhile = ceil_div(area * images, ceil_div(kMinTaskWork, work_per_pixel));
  const int64_t wanted =
      threads == 1 ? 1 : ceil_div(std::min(threads * kTasksPerThread, worthwhile), images);

  // With one panel nothing is read twice, and long rows suit the prefetcher best.
  const int64_t cached = std::max(kTileInputFloats / input.shape[kChannels], kMinTilePixels);
  const int64_t pixels = (panel_count == 1 ? 8 * cached : cached) * phases;

  // A tile is a multiple of `unit` high, so that a column at the border fills register tiles.
  Tiling tiling;
  const bool has_borders = filter.shape()[kWidth] * phases > 1;
  const int64_t band = std::min(has_borders ? unit * spacing[0] : 1, window.rows.size());
  const int64_t across = ceil_div(window.cols.size() * band, pixels);
  tiling.rows = Pieces::about(std::max(ceil_div(area, pixels * across), wanted), window.rows, band);
  // When there are too few tiles, threads split the larger of the weights and the pixels.
  const bool weights_are_larger = work_per_pixel > area * input.shape[kChannels];
  const int64_t missing = ceil_div(wanted, tiling.rows.count());
  const bool splits_cols = band == 1 && !weights_are_larger;
  tiling.cols =
      Pieces::about(std::max(across, splits_cols ? missing : 1), window.cols, unit * spacing[1]);
  tiling.panels = Pieces::about(ceil_div(missing, tiling.cols.count()), {0, panel_count});
  return tiling;
}

void Convolution::compute(int64_t image, const Window& tile, Range panels) const {
  const auto outputs_in = [&](Range pixels, int which) {
    return Range{ceil_div(pixels.begin - origin[which], spacing[which]),
                 ceil_div(pixels.end - origin[which], spacing[which])};
  };
  const Shape& shape = filter.shape();
  const int64_t depth = shape[kChannels];
  const int64_t tap_col_step = geometry.cols.dilation * input.strides[kWidth];
  // Where neighbouring taps are neighbours in memory, a row of them is one long tap.
  const bool joins_taps = tap_col_step == depth && filter.can_join_taps();

  const Window window{outputs_in(tile.rows, 0), outputs_in(tile.cols, 1)};
  for_each_block(geometry, window, [&](const Run& rows, const Run& cols) {
    const Pixels<const float> source = first_taps(input, geometry, image, rows, cols);
    // A block that is all padding has no taps, and any valid address will do for its input.
    const bool reads = source.first != nullptr;
    const Target target = destination.target(image, origin[0] + rows.outputs.begin * spacing[0],
                                             origin[1] + cols.outputs.begin * spacing[1], spacing);
    const auto past_block = [&](const auto& pixels) {
      return rows.outputs.size() > 1 ? rows.outputs.size() * pixels.row_step
                                     : cols.outputs.size() * pixels.col_step;
    };
    const int64_t first_tap = reads ? rows.taps.begin * shape[kWidth] + cols.taps.begin : 0;
    for (const Panel& panel : filter.panels().subspan(panels.begin, panels.size())) {
      panel.tile.run(
          {.rows = rows.outputs.size(),
           .cols = cols.outputs.size(),
           .channels = panel.outputs.size(),
           .input = {reads ? source.first + panel.first_input : panel.bias, source.row_step,
                     source.col_step},
           .tap_rows = reads ? rows.taps.size() : 0,
           .tap_cols = joins_taps ? 1 : cols.taps.size(),
           .tap_row_step = geometry.rows.dilation * input.strides[kHeight],
           .tap_col_step = tap_col_step,
           .depth = joins_taps ? cols.taps.size() * depth : depth,
           .weights = panel.weights + first_tap * depth * panel.width,
           .weight_row_step = shape[kWidth] * depth * panel.width,
           .weight_channel_step = shape[kHeight] * shape[kWidth] * depth,
           .bias = panel.bias,
           .target = from_channel(target, panel.outputs.begin),
           // Each panel prefetches another line of the pixels that come after this block.
           .input_lookahead =
               past_block(source) + (&panel - filter.panels().data()) * kCacheLineFloats % depth,
           .output_lookahead = past_block(target.output)});
    }
  });
}

void convolve(Isa isa, const Filter& filter, const SlidingGeometry& geometry,
              const TensorView& input, const TensorView& output, const Window& window,
              const Epilogue& epilogue, ThreadPool& threads) {
  const Destination destination(isa, output, epilogue);
  const Convolution convolution{filter, input, geometry, destination};
  Tiling::choose(filter, input, window, {1, 1}, threads.size())
      .for_each(threads, input.shape[kBatch], [&](int64_t image, const Window& tile, Range panels) {
        convolution.compute(image, tile, panels);
        destination.complete(image, tile, channels_of(filter, panels));
      });
}

void multiply(Isa isa, const Filter& filter, const TensorView& input, const TensorView& output,
              const Epilogue& epilogue, ThreadPool& threads) {
  const TensorView image = as_image(input);
  Epilogue flat = epilogue;
  TensorView residual;
  if (epilogue.residual != nullptr) flat.residual = &(residual = as_image(*epilogue.residual));
  convolve(isa, filter, Sliding{}.geometry(image.shape, {1, 1}), image, as_image(output),
           Window::whole(image.shape), flat, threads);
}

}  // namespace lutra::kernels
