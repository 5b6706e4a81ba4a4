# Only its own package names Abseil, which it has needed since version 22. Debian 12 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(FastFloat REQUIRED)
lutra_find_library(onnx_proto onnx/onnx_pb.h)
target_compile_definitions(lutra::onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(lutra::onnx_proto INTERFACE protobuf::libprotobuf)
find_package(ZLIB REQUIRED)
lutra_find_library(minizip minizip/unzip.h)
target_link_libraries(lutra::minizip INTERFACE ZLIB::ZLIB)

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

set(generated ${PROJECT_BINARY_DIR}/generated)
set(tflite_headers ${generated}/compiler/tflite/model_generated.h ${generated}/compiler/tflite/metadata_generated.h)
add_custom_command(
  OUTPUT ${tflite_headers}
  COMMAND ${FLATC} --cpp --cpp-std c++17 --gen-object-api -o ${generated}/compiler/tflite model.fbs metadata.fbs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tflite
  DEPENDS tflite/model.fbs tflite/metadata.fbs)
add_library(lutra_tflite_schema INTERFACE ${tflite_headers})
target_include_directories(lutra_tflite_schema SYSTEM INTERFACE ${generated} ${flatbuffers_INCLUDE_DIR})
# Flexbuffers would otherwise need a library, to parse numbers that Lutra never reads as text.
target_compile_definitions(lutra_tflite_schema INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)

# Its lowerings share their names with ONNX's, so a unity build must not join the two.
add_library(lutra_tflite_reader OBJECT
  tflite/control.cc
  tflite/detection.cc
  tflite/elementwise.cc
  tflite/file.cc
  tflite/importer.cc
  tflite/indexing.cc
  tflite/layers.cc
  tflite/mediapipe.cc
  tflite/metadata.cc
  tflite/movement.cc
  tflite/node.cc
  tflite/reduce.cc
  tflite/sparse.cc
  tflite/spatial.cc
  tflite/subgraph.cc
  tflite/tensors.cc)
lutra_configure(lutra_tflite_reader)
target_link_libraries(lutra_tflite_reader PRIVATE FastFloat::fast_float lutra::minizip lutra_tflite_schema)

lutra_host_library(lutra_compiler
  $<TARGET_OBJECTS:lutra_onnx_reader>
  $<TARGET_OBJECTS:lutra_tflite_reader>
  image_options.cc
  lower/activation.cc
  lower/algebra.cc
  lower/arithmetic.cc
  lower/attention.cc
  lower/blocks.cc
  lower/cast.cc
  lower/control.cc
  lower/convolution.cc
  lower/custom.cc
  lower/deform.cc
  lower/einsum.cc
  lower/faults.cc
  lower/fused.cc
  lower/indexing.cc
  lower/integer_products.cc
  lower/logic.cc
  lower/loss.cc
  lower/lowerings.cc
  lower/lut.cc
  lower/matmul.cc
  lower/movement.cc
  lower/node.cc
  lower/noise.cc
  lower/norm.cc
  lower/operator_table.cc
  lower/pool.cc
  lower/qlinear.cc
  lower/quantize.cc
  lower/recurrent.cc
  lower/reduce.cc
  lower/resize.cc
  lower/search.cc
  lower/sequence.cc
  lower/shape.cc
  lower/spatial.cc
  lower/tiles.cc
  lower/warp.cc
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
  passes/read_sizes.cc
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
target_link_libraries(lutra_compiler PUBLIC lutra_ir PRIVATE FastFloat::fast_float lutra::minizip lutra::onnx_proto)
