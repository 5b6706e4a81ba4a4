# Only its own package names Abseil, which it has needed since version 22. Debian 12 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(FastFloat REQUIRED)
lutra_find_library(onnx_proto onnx/onnx_pb.h)
target_compile_definitions(lutra::onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(lutra::onnx_proto INTERFACE protobuf::libprotobuf)

# Builds a graph and writes it. The runtime's tests make their programs with this alone.
lutra_host_library(lutra_ir
  emit/weight_file.cc
  emit/writer.cc
  ir/builder.cc
  ir/folding.cc
  ir/formula.cc
  ir/graph.cc
  ir/reshaping.cc
  ir/trace.cc
  ir/trials.cc)
set_source_files_properties(emit/writer.cc PROPERTIES
  COMPILE_DEFINITIONS LUTRA_VERSION="${PROJECT_VERSION}")
target_link_libraries(lutra_ir PUBLIC lutra_kernels PRIVATE lutra_schema)

# Apart from the rest, so that the Python package can link the compiler without protobuf.
add_library(lutra_onnx_reader OBJECT
  compile.cc
  onnx/functions.cc
  onnx/importer.cc
  onnx/model_file.cc
  onnx/node_order.cc
  onnx/scope.cc
  onnx/tensors.cc)
lutra_configure(lutra_onnx_reader)
target_link_libraries(lutra_onnx_reader PRIVATE FastFloat::fast_float lutra::onnx_proto)

lutra_host_library(lutra_compiler
  $<TARGET_OBJECTS:lutra_onnx_reader>
  image_options.cc
  onnx/lower_activation.cc
  onnx/lower_arithmetic.cc
  onnx/lower_attention.cc
  onnx/lower_cast.cc
  onnx/lower_control.cc
  onnx/lower_custom.cc
  onnx/lower_convolution.cc
  onnx/lower_einsum.cc
  onnx/lower_indexing.cc
  onnx/lower_integer_products.cc
  onnx/lower_logic.cc
  onnx/lower_lut.cc
  onnx/lower_matmul.cc
  onnx/lower_movement.cc
  onnx/lower_norm.cc
  onnx/lower_pool.cc
  onnx/lower_qlinear.cc
  onnx/lower_quantize.cc
  onnx/lower_recurrent.cc
  onnx/lower_reduce.cc
  onnx/lower_resize.cc
  onnx/lower_search.cc
  onnx/lower_shape.cc
  onnx/lower_tiles.cc
  onnx/lower_warp.cc
  onnx/lowerings.cc
  onnx/node.cc
  onnx/operator_table.cc
  onnx/spatial.cc
  optimize.cc
  options.cc
  passes/attach_images.cc
  passes/attach_state.cc
  passes/bound_warps.cc
  passes/framing.cc
  passes/fuse_images.cc
  passes/keeps_size.cc
  passes/layout.cc
  passes/merge_duplicates.cc
  passes/merge_siblings.cc
  passes/narrow_rows.cc
  passes/pixel_ops.cc
  passes/pixel_view.cc
  passes/unflatten.cc
  quantize/calibrate.cc
  quantize/channel_groups.cc
  quantize/comparison.cc
  quantize/compress_weights.cc
  quantize/convert.cc
  quantize/dynamic_layers.cc
  quantize/equalize.cc
  quantize/evaluator.cc
  quantize/fitting.cc
  quantize/fold_pairs.cc
  quantize/half_plan.cc
  quantize/held_out.cc
  quantize/integer_arithmetic.cc
  quantize/integer_layer.cc
  quantize/integer_resize.cc
  quantize/integer_transposed.cc
  quantize/judged_values.cc
  quantize/ladder.cc
  quantize/layer_view.cc
  quantize/lowering.cc
  quantize/moments.cc
  quantize/quant_params.cc
  quantize/ranges.cc
  quantize/roles.cc
  quantize/rounded_weight.cc
  quantize/search.cc
  quantize/statistics.cc
  quantize/tapped_program.cc
  quantize/units.cc
  quantize/weight_rounding.cc
  rewrite/activation_rules.cc
  rewrite/arithmetic_rules.cc
  rewrite/attention_rules.cc
  rewrite/layer_rules.cc
  rewrite/matcher.cc
  rewrite/norm_rules.cc
  rewrite/pattern.cc
  rewrite/quantization_rules.cc
  rewrite/rewriter.cc
  rewrite/shape_rules.cc
  signature.cc
  torch/assembler.cc
  torch/lowerings.cc)
target_link_libraries(lutra_compiler PUBLIC lutra_ir PRIVATE FastFloat::fast_float lutra::onnx_proto)
