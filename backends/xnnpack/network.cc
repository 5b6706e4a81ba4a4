#include "backends/xnnpack/network.h"

namespace lutra::xnnpack {

Status to_status(xnn_status status) {
  if (status == xnn_status_success) return {};
  if (status == xnn_status_out_of_memory) {
    return make_error(ErrorCode::kOutOfMemory, "XNNPACK is out of memory");
  }
  if (status == xnn_status_unsupported_hardware) return unsupported("XNNPACK lacks this CPU");
  return unsupported("XNNPACK refused it, with status ", static_cast<int>(status));
}

std::vector<size_t> dims_of(const Shape& shape) {
  if (shape.rank() == 0) return {1};
  return {shape.begin(), shape.end()};
}

Result<Buffer> allocate_floats(const Shape& shape) {
  return Buffer::allocate_zeroed(byte_size(DType::kFloat32, shape) + XNN_EXTRA_BYTES);
}

Network::Network(Operands values, std::span<const Port> ports) : values_(values) {
  xnn_subgraph_t graph = nullptr;
  note(xnn_create_subgraph(ports.size(), 0, &graph));
  graph_.reset(graph);
  for (const auto& [value, is_output, data] : ports) {
    const auto id = static_cast<Id>(externals_.size());
    ids_[value] =
        define(values[value].shape, nullptr, id,
               is_output ? XNN_VALUE_FLAG_EXTERNAL_OUTPUT : XNN_VALUE_FLAG_EXTERNAL_INPUT);
    externals_.push_back({id, data});
  }
}

void Network::note(const Status& status) {
  if (failure_) failure_ = status;
}

Id Network::define(const Shape& shape, const void* data, Id external, uint32_t flags) {
  // Its sizes are 32 bits in places.
  if (shape.element_count() == 0 || shape.element_count() > INT32_MAX) {
    note(unsupported("it does not take a tensor of shape ", shape));
  }
  Id id = XNN_INVALID_VALUE_ID;
  if (!failure_) return id;
  const std::vector<size_t> dims = dims_of(shape);
  note(xnn_define_tensor_value(graph(), xnn_datatype_fp32, dims.size(), dims.data(), data, external,
                               flags, &id));
  return id;
}

Id Network::value(ValueId id) {
  const auto [entry, is_new] = ids_.try_emplace(id);
  const auto& [dtype, shape, data] = values_[id];
  if (is_new) entry->second = data != nullptr ? constant(shape, data) : temporary(shape);
  return entry->second;
}

Id Network::weight(ValueId id) { return define(values_[id].shape, values_[id].data); }

Id Network::constant(const Shape& shape, const void* floats) {
  Result<Buffer> copy = allocate_floats(shape);
  note(copy.error());
  if (!copy) return XNN_INVALID_VALUE_ID;
  std::copy_n(static_cast<const float*>(floats), shape.element_count(), copy->data<float>());
  return define(shape, constants_.emplace_back(*std::move(copy)).data());
}

Id Network::temporary(const Shape& shape) { return define(shape, nullptr); }

Status Network::finish(pthreadpool_t threads, bool fp16) {
  LUTRA_TRY(take_failure());
  const uint32_t flags = XNN_FLAG_YIELD_WORKERS | (fp16 ? XNN_FLAG_HINT_FP16_INFERENCE : 0);
  xnn_runtime_t runtime = nullptr;
  LUTRA_TRY(to_status(xnn_create_runtime_v2(graph(), threads, flags, &runtime)));
  runtime_.reset(runtime);
  return to_status(set_up(runtime, externals_));
}

}  // namespace lutra::xnnpack
