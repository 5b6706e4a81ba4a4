// Which of a graph's nodes to import, and in what order.
#pragma once

#include <onnx/onnx_pb.h>

#include <span>
#include <string>
#include <vector>

namespace lutra::compiler {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// A node's own name, or else that of its first output.
const std::string& name_of(const onnx::NodeProto& node);

/// The nodes that `outputs` depend on, each after those that it reads, and otherwise in the model's
/// order. Refuses a cycle, and a name with two writers.
std::vector<const onnx::NodeProto*> order_nodes(const NodeList& nodes,
                                                std::span<const std::string> outputs);

}  // namespace lutra::compiler
