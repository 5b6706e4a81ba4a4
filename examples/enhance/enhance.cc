// Enhances a photo from RGBA to RGBA, as an app would between two bitmaps.
#include "examples/example.h"
#include "lutra/lutra.h"
#include "tools/io/files.h"
#include "tools/io/pixels.h"

namespace {

using lutra::or_refuse;

void enhance(const example::Arguments& files) {
  const lutra::Program program = or_refuse(lutra::Program::load(files[0]));
  lutra::Executor executor = or_refuse(lutra::Executor::create(program));

  const lutra::tools::Array photo = lutra::tools::read_picture(files[1]);
  const lutra::tools::Array result(lutra::DType::kUint8, photo.shape());
  const lutra::Image source = image_of(photo);
  const lutra::MutableImage target = image_of(result);
  const double milliseconds =
      example::warm_milliseconds([&] { or_refuse(executor.run({source}, {target})); });

  write_picture(files[2], result);
  std::cout << "Enhanced " << source.width << "x" << source.height << " in " << milliseconds
            << " ms, with " << or_refuse(executor.memory_use()).arena_bytes
            << " bytes of working memory\n";
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {"PROGRAM.lutra", "PHOTO", "RESULT"}, enhance);
}
