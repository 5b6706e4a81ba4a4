find_package(Protobuf REQUIRED)
lutra_find_library(onnx_proto onnx/onnx_pb.h)
target_compile_definitions(lutra::onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(lutra::onnx_proto INTERFACE protobuf::libprotobuf)

lutra_host_library(lutra_compiler
  compile.cc
  emit/writer.cc
  image_options.cc
  ir/builder.cc
  ir/graph.cc
  ir/trace.cc
  onnx/importer.cc
  onnx/lower_convolution.cc
  onnx/lower_elementwise.cc
  onnx/lower_lut.cc
  onnx/lower_matmul.cc
  onnx/lower_movement.cc
  onnx/lower_norm.cc
  onnx/lower_resize.cc
  onnx/lower_shape.cc
  onnx/lower_tiles.cc
  onnx/lowerings.cc
  onnx/model_file.cc
  onnx/node.cc
  onnx/signature.cc
  onnx/tensors.cc
  options.cc
  passes/attach_images.cc
  passes/fold_affine.cc
  passes/fuse_images.cc
  passes/layout.cc)
target_link_libraries(lutra_compiler PUBLIC lutra_kernels PRIVATE lutra_schema lutra::onnx_proto)
