#include "compiler/ir/folding.h"

#include <bit>
#include <set>

#include "host/error.h"
#include "lutra/executor.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/kernel/kernel_registry.h"
#include "runtime/ops/control.h"
#include "runtime/ops/custom.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/noise.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/state.h"
#include "runtime/platform/cpu.h"

namespace lutra::compiler {

namespace {

/// About what a node itself takes in a file. Shape arithmetic stays below it.
constexpr size_t kAlwaysFoldedBytes = 1024;
/// A larger result that is made from little, such as an expanded scalar, stays a node.
constexpr size_t kMaxGrownBytes = size_t{256} << 10;
constexpr int64_t kMaxEntries = int64_t{2} * Shape::kMaxRank;

int64_t count_distinct_elements(Operands operands) {
  std::set<const void*> seen;
  int64_t count = 0;
  for (const Operand& operand : operands) {
    if (seen.insert(operand.data).second) count += operand.shape.element_count();
  }
  return count;
}

bool only_moves(const Op& op) {
  return op.def().view != nullptr || op.def().keeps_bytes || is_any<ops::Concat, ops::Gather>(op);
}

Entries without(std::span<const int64_t> numbers, int64_t absent) {
  Entries entries(numbers.begin(), numbers.end());
  std::ranges::replace(entries, absent, std::nullopt);
  return entries;
}

/// An elementwise operator's result for one entry of each input.
int64_t evaluate_entry(const Op& op, Operands inputs, std::span<const int64_t> numbers,
                       DType dtype) {
  // The low bytes of an int64 are the same number in a narrower dtype.
  static_assert(std::endian::native == std::endian::little);
  std::vector<Operand> scalars(inputs.size());
  for (size_t at = 0; at < inputs.size(); ++at) scalars[at] = {inputs[at].dtype, {}, &numbers[at]};
  Operand result{dtype, {}};
  const std::vector<Buffer> buffers = evaluate(op, scalars, {&result, 1});
  return entries_of(result)[0].value_or(0);
}

/// Exporters compute on whole shapes, of which only some sizes are open.
Entries follow_elementwise(const Op& op, Operands inputs, std::span<const Entries> known,
                           const Operand& output) {
  const auto spans_result = [&](const Entries& entries) {
    return entries.size() == 1 || std::ssize(entries) == output.shape.element_count();
  };
  Entries results(output.shape.element_count());
  if (results.empty() || !std::ranges::all_of(known, spans_result)) return {};
  for (size_t at = 0; at < results.size(); ++at) {
    const Entries given =
        map_list(known, [&](const Entries& each) { return each[at % each.size()]; });
    if (is_any<ops::Select>(op) && given[0]) {
      results[at] = given[given[0] != 0 ? 1 : 2];
    } else if (std::ranges::count(given, std::optional<int64_t>()) == 0) {
      const auto numbers = map_list(given, [](auto entry) { return entry.value_or(0); });
      results[at] = evaluate_entry(op, inputs, numbers, output.dtype);
    }
  }
  return results;
}

}  // namespace

bool can_evaluate(const Op& op) {
  return !is_any<ops::Block, ops::Custom, ops::Noise, ops::ReadState, ops::WriteState>(op);
}

bool FoldingBudget::admit(const Op& op, Operands inputs, Operands outputs) {
  if (const auto* shape_of = op.as<ops::ShapeOf>()) {
    return is_known(select_dims(inputs[0].shape, shape_of->axes));
  }
  if (std::ranges::count(inputs, nullptr, &Operand::data) > 0) return false;
  if (!can_evaluate(op)) return false;
  if (op.def().keeps_bytes) return true;
  const int64_t count = outputs[0].shape.element_count();
  // Compressed weights stay compressed.
  if (outputs[0].dtype == DType::kImage ||
      (is_any<ops::Dequantize, ops::DequantizeInt4>(op) && count > 1)) {
    return false;
  }
  size_t bytes = 0;
  for (const Operand& output : outputs) bytes += byte_size(output.dtype, output.shape);
  if (bytes <= kAlwaysFoldedBytes) return true;
  if (bytes > bytes_ || (bytes > kMaxGrownBytes && count > count_distinct_elements(inputs))) {
    return false;
  }
  bytes_ -= bytes;
  return true;
}

std::vector<Buffer> evaluate(const Op& op, Operands inputs, std::span<Operand> outputs) {
  // Tuned kernels round differently from CPU to CPU, but a copy is a copy.
  const Isa isa = only_moves(op) ? or_refuse(choose_isa("")) : Isa::kReference;
  const auto kernel = or_refuse(builtin_kernels().create({op, inputs, isa}));
  return or_refuse(run_dense(*kernel, inputs, outputs));
}

Entries entries_of(const Operand& operand) {
  const bool is_bool = operand.dtype == DType::kBool;
  if (!(is_bool || contains(kIndexTypes, operand.dtype)) || !is_known(operand.shape) ||
      operand.shape.element_count() > kMaxEntries) {
    return {};
  }
  Entries entries(operand.shape.element_count());
  for (int64_t at = 0; operand.data != nullptr && at < std::ssize(entries); ++at) {
    entries[at] = is_bool ? int64_t{static_cast<const uint8_t*>(operand.data)[at] != 0}
                          : index_at(operand, at);
  }
  return entries;
}

Entries follow_entries(const Op& op, Operands inputs, std::span<const Entries> known,
                       const Operand& output) {
  if (const auto* shape_of = op.as<ops::ShapeOf>()) {
    return without(select_dims(inputs[0].shape, shape_of->axes), kUnknown);
  }
  if (is_any<ops::Capture>(op)) return known[0];
  if (op.def().broadcasts || is_any<ops::Cast, ops::Neg, ops::Abs>(op))
    return follow_elementwise(op, inputs, known, output);
  if (!only_moves(op)) return {};

  // The node is run on what is known, with a marker in each gap.
  constexpr int64_t kGap = INT64_MIN;
  const size_t moved = is_any<ops::Concat>(op) ? inputs.size() : 1;
  std::vector<std::vector<int64_t>> marked(moved);
  std::vector operands(inputs.begin(), inputs.end());
  for (size_t position = 0; position < operands.size(); ++position) {
    Operand& operand = operands[position];
    if (position < moved && !known[position].empty()) {
      for (const auto entry : known[position]) marked[position].push_back(entry.value_or(kGap));
      operand = {DType::kInt64, operand.shape, marked[position].data()};
    } else if (position < moved || operand.data == nullptr) {
      return {};
    }
  }
  Operand result{DType::kInt64, output.shape};
  const std::vector<Buffer> buffers = evaluate(op, operands, {&result, 1});
  return without({buffers[0].data<int64_t>(), static_cast<size_t>(result.shape.element_count())},
                 kGap);
}

}  // namespace lutra::compiler
