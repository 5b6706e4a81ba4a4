// Convolutions and matrix products.
#include "kernels/reference/reference.h"
#include "kernels/reference/rounded_row.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"

namespace lutra::kernels::reference {

namespace {

double bias_at(const KernelCall& call, int64_t channel) {
  return call.inputs.size() > 2 ? real_at(call.inputs[2], {channel}) : 0;
}

/// `source(0 for rows or 1 for columns, output, tap)` is the input that a tap reads. It may lie
/// outside the image.
template <class Source>
void convolve(const KernelCall& call, int64_t groups, const Source& source) {
  const TensorView& input = call.inputs[0];
  const TensorView& weight = call.inputs[1];
  const int64_t depth = weight.shape[kChannels];
  window_of(call).for_each([&](const Dims& index) {
    const int64_t channel = index[kChannels];
    const int64_t first_input = channel / (weight.shape[0] / groups) * depth;
    double sum = bias_at(call, channel);
    for (int64_t tap_row = 0; tap_row < weight.shape[kHeight]; ++tap_row) {
      const int64_t row = source(0, index[kHeight], tap_row);
      if (row < 0 || row >= input.shape[kHeight]) continue;
      for (int64_t tap_col = 0; tap_col < weight.shape[kWidth]; ++tap_col) {
        const int64_t col = source(1, index[kWidth], tap_col);
        if (col < 0 || col >= input.shape[kWidth]) continue;
        sum += dot_at(input, {index[kBatch], row, col, first_input}, weight,
                      {channel, tap_row, tap_col, 0}, 1, depth);
      }
    }
    set_real(call.outputs[0], index, sum);
  });
}

void conv2d(const ops::Conv2d& conv, const KernelCall& call) {
  const SlidingGeometry geometry = conv.geometry(call.inputs[0].shape, call.inputs[1].shape);
  convolve(call, conv.groups, [&](int which, int64_t out, int64_t tap) {
    return (which == 0 ? geometry.rows : geometry.cols).source(out, tap);
  });
}

void conv_transpose2d(const ops::ConvTranspose2d& conv, const KernelCall& call) {
  convolve(call, conv.groups, [&](int which, int64_t out, int64_t tap) {
    const int64_t spread = out + conv.crop_begin[which] - tap * conv.dilation[which];
    return spread % conv.stride[which] == 0 ? spread / conv.stride[which] : -1;
  });
}

void linear(const ops::Linear& /*op*/, const KernelCall& call) {
  const TensorView& weight = call.inputs[1];
  all_outputs(call).for_each([&](const Dims& index) {
    Dims row = index;
    const int64_t feature = std::exchange(row[row.rank() - 1], 0);
    const double sum = dot_at(call.inputs[0], row, weight, {feature, 0}, 1, weight.shape[1]);
    set_real(call.outputs[0], index, sum + bias_at(call, feature));
  });
}

void matmul(const ops::MatMul& /*op*/, const KernelCall& call) {
  const TensorView& output = call.outputs[0];
  const auto batched = [&](const TensorView& input) {
    return input.with_layout(ops::MatMul::broadcast_batch(input, output.shape));
  };
  const TensorView a = batched(call.inputs[0]);
  const TensorView b = batched(call.inputs[1]);
  const int last = output.shape.rank() - 1;
  all_outputs(call).for_each([&](const Dims& index) {
    Dims row = index;
    Dims col = index;
    row[last] = col[last - 1] = 0;
    set_real(output, index, dot_at(a, row, b, col, b.strides[last - 1], a.shape[last]));
  });
}

void softmax_in_place(std::span<double> scores, bool zeroes_nan) {
  double peak = -HUGE_VAL;
  for (const double score : scores) peak = std::max(peak, score);
  double total = 0;
  for (const double score : scores) total += std::exp(score - peak);
  for (double& score : scores) {
    score = zeroes_nan && std::isnan(total) ? 0 : std::exp(score - peak) / total;
  }
}

size_t attention_scratch(const Op& /*op*/, const KernelCall& call) {
  return sizeof(double) * ops::Attention::sizes(call.operands).keys;
}

/// The matrices that one row of an attention's result reads.
struct AttentionRow {
  const KernelCall& call;
  /// Of the row, in the result.
  Dims index;

  /// An axis of size one serves every position.
  Dims place(int position, int64_t row, int64_t col) const {
    const Shape& shape = call.inputs[position].shape;
    const int rank = index.rank();
    Dims where = join_dims({sub_dims(index, rank - shape.rank(), rank - 2), {row, col}});
    std::ranges::transform(where, shape, where.begin(), std::modulus());
    return where;
  }
  double at(int position, int64_t row, int64_t col) const {
    return real_at(call.inputs[position], place(position, row, col));
  }
  int64_t query() const { return index[index.rank() - 2]; }

  double product(const ops::Attention& op, int64_t key, int64_t depth) const {
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += at(0, query(), k) * (op.transposed_keys ? at(1, k, key) : at(1, key, k));
    }
    return sum;
  }
  double product(const ops::DynamicAttention& op, int64_t key, int64_t depth) const {
    const TensorView& keys = call.inputs[1];
    const int depth_axis = keys.shape.rank() - (op.transposed_keys ? 2 : 1);
    const RoundedRow a(&call.inputs[0].at<float>(place(0, query(), 0)), 1, depth);
    const RoundedRow b(&keys.at<float>(op.transposed_keys ? place(1, 0, key) : place(1, key, 0)),
                       keys.strides[depth_axis], depth);
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += a[k] * b[k];
    return sum;
  }
};

template <class OpType>
void attention(const OpType& op, const KernelCall& call) {
  const ops::Attention::Sizes sizes = ops::Attention::sizes(call.operands);
  const TensorView& output = call.outputs[0];
  const int last = output.shape.rank() - 1;
  const std::span weights(reinterpret_cast<double*>(call.scratch), static_cast<size_t>(sizes.keys));
  all_outputs(call).with(last, {0, 1}).for_each([&](Dims index) {
    const AttentionRow row{call, index};
    for (int64_t key = 0; key < sizes.keys; ++key) {
      const double mask = call.inputs.size() > 3 ? row.at(3, row.query(), key) : 0;
      weights[key] = op.scale * row.product(op, key, sizes.depth) + mask;
    }
    softmax_in_place(weights, op.zeroes_nan);
    for (int64_t col = 0; col < sizes.width; ++col) {
      double sum = 0;
      for (int64_t key = 0; key < sizes.keys; ++key) sum += weights[key] * row.at(2, key, col);
      index[last] = col;
      set_real(output, index, sum);
    }
  });
}

void pixel_matmul(const ops::PixelMatMul& /*op*/, const KernelCall& call) {
  const TensorView& a = call.inputs[0];
  all_outputs(call).for_each([&](const Dims& out) {
    double sum = 0;
    Box(sub_dims(a.shape, kHeight, kChannels)).for_each([&](const Dims& at) {
      sum += real_at(a, {out[0], at[0], at[1], out[1], out[2]}) *
             real_at(call.inputs[1], {out[0], at[0], at[1], out[1], out[3]});
    });
    set_real(call.outputs[0], out, sum);
  });
}

}  // namespace

void add_products(KernelRegistry& registry) {
  add<pixel_matmul>(registry);
  add<conv2d>(registry);
  add<conv_transpose2d>(registry);
  add<linear>(registry);
  add<matmul>(registry);
  add<attention<ops::Attention>, Strides::kAny, attention_scratch>(registry);
  add<attention<ops::DynamicAttention>, Strides::kAny, attention_scratch>(registry);
}

}  // namespace lutra::kernels::reference
