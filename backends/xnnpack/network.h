// One XNNPACK subgraph at one set of shapes, and then the runtime that is made from it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backends/xnnpack/compatibility.h"
#include "runtime/core/buffer.h"
#include "runtime/program/graph.h"

namespace lutra::xnnpack {

Status to_status(xnn_status status);

/// A scalar gets one axis, since some of XNNPACK's operators refuse none.
std::vector<size_t> dims_of(const Shape& shape);

/// With room for XNNPACK to read past the end.
Result<Buffer> allocate_floats(const Shape& shape);

class Network {
 public:
  /// A value that is given or taken at a fixed address.
  struct Port {
    ValueId value;
    bool is_output;
    void* data;
  };

  /// `values` must last until `finish`.
  Network(Operands values, std::span<const Port> ports);

  // These note a failure for `take_failure`, so that a definition reads as one expression.
  Id value(ValueId id);
  /// The same, for a constant that XNNPACK packs, and so reads only where it lies.
  Id weight(ValueId id);
  Id constant(const Shape& shape, const void* floats);
  Id temporary(const Shape& shape);
  void note(xnn_status status) { note(to_status(status)); }
  void note(const Status& status);
  Status take_failure() { return std::exchange(failure_, {}); }

  xnn_subgraph_t graph() const { return graph_.get(); }

  Status finish(pthreadpool_t threads, bool fp16);
  Status run() const { return to_status(xnn_invoke_runtime(runtime_.get())); }

 private:
  struct Delete {
    void operator()(xnn_subgraph* graph) const { xnn_delete_subgraph(graph); }
    void operator()(xnn_runtime* runtime) const { xnn_delete_runtime(runtime); }
  };

  Id define(const Shape& shape, const void* data, Id external = XNN_INVALID_VALUE_ID,
            uint32_t flags = 0);

  Operands values_;
  std::map<ValueId, Id> ids_;
  std::vector<xnn_external_value> externals_;
  std::vector<Buffer> constants_;
  Status failure_;
  std::unique_ptr<xnn_subgraph, Delete> graph_;
  std::unique_ptr<xnn_runtime, Delete> runtime_;
};

}  // namespace lutra::xnnpack
