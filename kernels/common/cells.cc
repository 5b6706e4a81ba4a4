#include "kernels/common/cells.h"

namespace lutra::kernels {

namespace {

/// Enough for every thread. More would take memory, and time to add up.
constexpr int64_t kWantedCells = 16;

/// A strip may end after any block. So a cell is one block wide, unless it is one block high.
Pieces cut_columns(int64_t rows, int64_t cols) {
  const int64_t width = rows <= kBlockRows ? ceil_div(cols, kWantedCells) : 1;
  return {{0, cols}, round_up(width, kBlockCols)};
}

/// Threads that split a small image by rows each find their part in their own cache.
Pieces cut_bands(int64_t rows, int64_t cols, int64_t across) {
  const int64_t blocks = ceil_div(rows * cols, kBlockRows * kBlockCols);
  const int64_t wanted = std::min(ceil_div(kWantedCells, std::max<int64_t>(across, 1)), blocks);
  const int64_t count = across >= kWantedCells ? 1 : round_up(std::max<int64_t>(wanted, 1), 2);
  return {{0, rows}, round_up(ceil_div(rows, count), kBlockRows)};
}

/// The numbers of the equal pieces that `part` touches.
Range touched(const Pieces& pieces, Range part) {
  return {part.begin / pieces.length(), ceil_div(part.end, pieces.length())};
}

}  // namespace

Cells::Cells(int64_t rows, int64_t cols) : columns_(cut_columns(rows, cols)) {
  bands_ = cut_bands(rows, cols, columns_.count());
}

void Cells::visit_blocks(ThreadPool& threads, const Window& window, int64_t planes, int64_t depth,
                         const void* body,
                         void (*invoke)(const void* body, const Block& block)) const {
  if (window.rows.empty() || window.cols.empty() || planes == 0 || depth == 0) return;
  const Pieces bands(touched(bands_, window.rows), 1);
  // A task that spans several cells reads long runs of memory.
  const int64_t elements = planes * window.rows.size() * window.cols.size() * depth;
  const int64_t tasks = std::min<int64_t>(4 * (threads.size() - 1), elements / kElementsPerTask);
  const Pieces groups =
      Pieces::about(ceil_div(tasks, planes * bands.count()), touched(columns_, window.cols));
  threads.parallel_for(planes * bands.count() * groups.count(), [&](int64_t task, int /*worker*/) {
    const Range group = groups.take(task);
    const int64_t band = bands.take(task).begin;
    const Range all_rows = bands_[band];
    const Range rows = all_rows.clipped_to(window.rows);
    for (int64_t top = rows.begin; top < rows.end && !threads.is_stopped(); top += kBlockRows) {
      for (int64_t column = group.begin; column < group.end; ++column) {
        const Range all_cols = columns_[column];
        const Range cols = all_cols.clipped_to(window.cols);
        for (int64_t left = cols.begin; left < cols.end; left += kBlockCols) {
          invoke(body, {task,
                        band * columns_.count() + column,
                        top == all_rows.begin && left == all_cols.begin,
                        {{top, std::min(top + kBlockRows, rows.end)},
                         {left, std::min(left + kBlockCols, cols.end)}}});
        }
      }
    }
  });
}

}  // namespace lutra::kernels
