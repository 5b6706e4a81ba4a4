#include "kernels/matmul/panel.h"

#include "kernels/copy/microkernels.h"

namespace lutra::kernels {

Panels::Panels(Isa isa, const Matrix<const float>& right, int64_t depth, int64_t cols,
               float* scratch)
    : microkernels_(conv_microkernels(isa)),
      depth_(depth),
      cols_({0, cols}, width(microkernels_)),
      zeros_(scratch),
      panels_(std::fill_n(scratch, width(microkernels_), 0.0F)) {
  for (int64_t index = 0; index < cols_.count(); ++index) {
    const Range part = cols_[index];
    const int64_t columns = round_up(part.size(), microkernels_.lanes);
    float* packed = panels_ + depth * part.begin;
    if (part.size() < columns) std::fill_n(packed, depth * columns, 0.0F);
    copy_microkernels(isa).copy(
        sizeof(float), {depth, part.size(), right.from(0, part.begin).first, right.row_step,
                        right.col_step, packed, columns, 1});
  }
}

void Panels::multiply(const Matrix<const float>& left, int64_t rows,
                      const Matrix<float>& product) const {
  ConvBlock block{};
  block.rows = block.tap_rows = block.tap_cols = 1;
  block.cols = rows;
  block.input = {left.first, 0, left.row_step};
  block.depth = depth_;
  block.bias = zeros_;
  for (int64_t index = 0; index < cols_.count(); ++index) {
    const Range part = cols_[index];
    block.channels = part.size();
    block.weights = panels_ + depth_ * part.begin;
    block.target.output = {product.first + part.begin, 0, product.row_step};
    microkernels_.gemm[ceil_div(part.size(), microkernels_.lanes) - 1].run(block);
  }
}

}  // namespace lutra::kernels
