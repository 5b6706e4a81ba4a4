// Learns a look from one edited photo, saves it, and applies it to a frame as a camera gives it.
// All of that is in the library that ships on a device.
#include "examples/example.h"
#include "lutra/lutra.h"
#include "tools/io/files.h"
#include "tools/io/output_files.h"
#include "tools/io/pixels.h"

namespace {

using lutra::or_refuse;
using lutra::tools::Array;

void learn_look(const example::Arguments& files) {
  const Array before = lutra::tools::read_picture(files[0]);
  const Array after = lutra::tools::read_picture(files[1]);
  const lutra::ColorTable look =
      or_refuse(lutra::ColorTable::fit(image_of(before), image_of(after), {.size = 17}));
  lutra::tools::OutputFiles saved;
  saved.add(files[2], or_refuse(look.to_cube()));

  // A sensor on its side gives NV21 that needs a quarter turn. This draws the photo into one.
  const lutra::Image photo = image_of(before);
  std::vector<uint8_t> buffer(size_t{2} * (photo.width + 1) * (photo.height + 1));
  const lutra::MutableImage camera =
      lutra::MutableImage::nv21(buffer, photo.height, photo.width).rotated(90);
  const lutra::ColorTable unchanged =
      or_refuse(lutra::ColorTable::parse_cube("LUT_1D_SIZE 2\n0 0 0\n1 1 1"));
  or_refuse(
      or_refuse(lutra::Executor::create(or_refuse(unchanged.to_program()))).run({photo}, {camera}));

  lutra::Executor grader = or_refuse(lutra::Executor::create(or_refuse(look.to_program())));
  const Array preview(lutra::DType::kUint8, before.shape());
  const double milliseconds = example::warm_milliseconds(
      [&] { or_refuse(grader.run({lutra::Image(camera)}, {image_of(preview)})); });

  write_picture(files[3], preview);
  saved.commit();
  std::cout << "Learned " << files[2] << ", and graded a turned NV21 frame with it in "
            << milliseconds << " ms\n";
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {"BEFORE", "AFTER", "LOOK.cube", "PREVIEW"}, learn_look);
}
