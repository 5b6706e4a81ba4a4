#include "kernels/matmul/panel.h"

namespace lutra::kernels {

Panels::Panels(const ConvMicrokernels& microkernels, const Matrix<const float>& right,
               int64_t depth, int64_t cols, float* scratch)
    : microkernels_(microkernels),
      depth_(depth),
      cols_({0, cols}, width(microkernels)),
      zeros_(scratch),
      panels_(std::fill_n(scratch, width(microkernels), 0.0F)) {
  for (int64_t index = 0; index < cols_.count(); ++index) {
    const Range part = cols_[index];
    const int64_t padding = round_up(part.size(), microkernels.lanes) - part.size();
    float* next = panels_ + depth * part.begin;
    for (int64_t row = 0; row < depth; ++row) {
      const float* source = right.from(row, part.begin).first;
      if (right.col_step == 1) {
        std::copy_n(source, part.size(), next);
      } else {
        for (int64_t col = 0; col < part.size(); ++col) next[col] = source[col * right.col_step];
      }
      next = std::fill_n(next + part.size(), padding, 0.0F);
    }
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
