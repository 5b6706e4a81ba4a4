find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
lutra_find_library(exif libexif/exif-data.h)
lutra_find_library(heif libheif/heif.h)
lutra_find_library(lcms2 lcms2.h)
lutra_find_library(pugixml pugixml.hpp)
lutra_find_library(webp webp/encode.h)
lutra_find_library(webpdemux webp/demux.h)
lutra_find_library(webpmux webp/mux.h)

lutra_host_library(lutra_io
  io/colors.cc
  io/exif.cc
  io/file_names.cc
  io/files.cc
  io/folder_lock.cc
  io/frame_folder.cc
  io/gain_map.cc
  io/heif.cc
  io/icc.cc
  io/jpeg.cc
  io/metadata.cc
  io/npy.cc
  io/output_files.cc
  io/pixels.cc
  io/png.cc
  io/webp.cc)
target_link_libraries(lutra_io PUBLIC lutra_color
  PRIVATE JPEG::JPEG PNG::PNG ZLIB::ZLIB lutra::exif lutra::heif lutra::lcms2 lutra::pugixml
  lutra::webpdemux lutra::webpmux lutra::webp)

# The Python module needs these files. In a batch, they would bring the image codecs with them.
set_source_files_properties(io/icc.cc io/npy.cc io/output_files.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

# The command and the Python package both make payloads.
lutra_host_library(lutra_payloads
  payload.cc
  payload_arm.cc
  payload_compilers.cc
  payload_coreml.cc
  payload_npz.cc
  process.cc)
target_link_libraries(lutra_payloads PUBLIC lutra_compiler lutra_io
  PRIVATE lutra_arm_offline lutra_coreml_offline fmt::fmt lutra::minizip)
target_compile_options(lutra_payloads PRIVATE ${LUTRA_HOST_OPTIMIZATION})

lutra_executable(lutra
  backends.cc
  bench.cc
  calibration.cc
  calibration_report.cc
  compare.cc
  compile.cc
  dot.cc
  grade.cc
  inspect.cc
  main.cc
  progress.cc
  run.cc
  session.cc
  summary.cc)
set_source_files_properties(main.cc payload_coreml.cc PROPERTIES
  COMPILE_DEFINITIONS LUTRA_VERSION="${PROJECT_VERSION}")
target_link_libraries(lutra PRIVATE
  lutra_c lutra_compiler lutra_io lutra_payloads
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
