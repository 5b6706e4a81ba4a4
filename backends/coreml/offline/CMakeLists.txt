lutra_host_library(lutra_coreml_offline
  attach.cc
  blob_file.cc
  constants.cc
  context.cc
  fold_axes.cc
  lower_attention.cc
  lower_elementwise.cc
  lower_indexing.cc
  lower_int8.cc
  lower_layers.cc
  lower_logic.cc
  lower_movement.cc
  lower_pictures.cc
  lower_resize.cc
  lower_statistics.cc
  lowering.cc
  mil_builder.cc
  model_writer.cc
  package_writer.cc
  regions.cc
  sizes.cc
  source.cc
  values.cc)
target_link_libraries(lutra_coreml_offline PUBLIC lutra_coreml lutra_kernels)
target_compile_options(lutra_coreml_offline PRIVATE "$<$<AND:$<BOOL:${APPLE}>,$<CONFIG:MinSizeRel>>:-Oz>")
