// A layer's weight as a file stores it in fewer bits, so that kernels can read it part by part.
#pragma once

#include "runtime/core/tensor_view.h"
#include "runtime/core/weight_form.h"
#include "runtime/ops/operand.h"
#include "runtime/ops/selection.h"

namespace lutra {

/// The first axis is the output channel, and the others count its *terms*. Except in halves, a
/// weight is (code - zero) * scale.
class CompressedWeight {
 public:
  /// What an operand refers to, or null if it is not compressed.
  static const CompressedWeight* of(const Operand& weight) {
    const bool is_compressed = kHasCompressedWeights && weight.dtype == kCompressed;
    return is_compressed ? static_cast<const CompressedWeight*>(weight.data) : nullptr;
  }

  /// Whether a layer should hold this weight in no more bytes than the file does.
  static bool stays_compressed(const Operand& weight) {
    // Smaller layers hold little of any model's memory. They often run in small tiles, each of
    // which would widen them again.
    constexpr int64_t kLeastWeights = 1 << 16;
    return of(weight) != nullptr && weight.shape.element_count() >= kLeastWeights;
  }

  /// `parts` are the codes, and except in halves, the scales and the zeros.
  CompressedWeight(WeightForm form, const Shape& shape, Operands parts);

  WeightForm form() const { return form_; }
  const Shape& shape() const { return shape_; }
  Operands parts() const { return parts_; }
  int64_t terms() const { return terms_; }
  /// The terms that share a scale. The last block may be short.
  int64_t block() const { return block_; }
  int64_t blocks() const { return ceil_div(terms_, block_); }

  /// The bits of a half. Bytes and their zeros run from 0 to 255, whatever their dtype.
  int code(int64_t channel, int64_t term) const {
    const auto* bytes = static_cast<const uint8_t*>(parts_[0].data);
    const int64_t position = channel * row_step_ + term;
    if (form_ == WeightForm::kBytes) return bytes[position] ^ flip_;
    if (form_ == WeightForm::kNibbles) return bytes[position >> 1] >> (position & 1) * 4 & 15;
    return static_cast<const uint16_t*>(parts_[0].data)[position];
  }
  float scale(int64_t channel, int64_t block) const;
  int zero(int64_t channel, int64_t block) const;

  float at(int64_t channel, int64_t term) const;
  /// Writes all the terms of some channels.
  void expand(Range channels, float* floats) const;

 private:
  WeightForm form_;
  Shape shape_;
  Operand parts_[3]{};
  int64_t terms_;
  int64_t block_;
  int64_t row_step_;
  int flip_;
};

}  // namespace lutra
