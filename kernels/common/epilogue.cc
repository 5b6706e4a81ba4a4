#include "kernels/common/epilogue.h"

namespace lutra::kernels {

Destination::Destination(Isa isa, const TensorView& output, const Epilogue& epilogue)
    : elementwise_(elementwise_microkernels(isa)), output_(output), epilogue_(epilogue) {
  if (epilogue.slopes != nullptr) {
    prototype_.rectifier = Rectifier::kSlopes;
    prototype_.slopes = epilogue.slopes;
  } else if (epilogue.activation) {
    const auto [kind, alpha, beta] = *epilogue.activation;
    if (kind == UnaryKind::kClamp) prototype_.rectifier = Rectifier::kClamp;
    if (kind == UnaryKind::kLeakyRelu) prototype_.rectifier = Rectifier::kLeaky;
    prototype_.alpha = alpha;
    prototype_.beta = beta;
    needs_second_pass_ = prototype_.rectifier == Rectifier::kNone;
  }
}

Target Destination::target(int64_t image, int64_t row, int64_t col, Pair spacing) const {
  Target target = prototype_;
  const auto place = [&]<class Float>(Pixels<Float>& pixels, const TensorView& view) {
    pixels = pixels_at<Float>(view, image, row, col);
    pixels.row_step *= spacing[0];
    pixels.col_step *= spacing[1];
  };
  place(target.output, output_);
  if (epilogue_.residual != nullptr) place(target.residual, *epilogue_.residual);
  return target;
}

void Destination::complete(int64_t image, const Window& tile, Range channels) const {
  if (!needs_second_pass_ || !epilogue_.activation) return;
  const int64_t step = output_.strides[kWidth];
  const bool contiguous = channels.size() == step;
  for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    float* first = output_.pixel(image, row, tile.cols.begin) + channels.begin;
    elementwise_.unary(*epilogue_.activation,
                       {.rows = contiguous ? 1 : tile.cols.size(),
                        .cols = contiguous ? tile.cols.size() * step : channels.size(),
                        .a = {first, step, 1},
                        .b = {},
                        .output = {first, step, 1}});
  }
}

}  // namespace lutra::kernels
