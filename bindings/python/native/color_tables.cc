// Colour tables.
#include "bindings/python/native/module.h"
#include "compiler/words.h"
#include "host/error.h"
#include "lutra/color_table.h"

namespace lutra::python {

using namespace nb::literals;

namespace {

/// A file's text may be in any encoding.
nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

ColorTable from_entries(const GivenArray& array) {
  const auto [dtype, shape, data] = tensor_of(array);
  if (dtype != DType::kFloat32 || shape.rank() != 4 || shape[1] > INT32_MAX)
    refuse("the entries are not a cube of floats");
  return or_refuse(ColorTable::from_entries({static_cast<const float*>(data), array.size()},
                                            static_cast<int>(shape[1])));
}

ColorTable from_picture(const Frame& picture, std::string_view name) {
  using enum TableLayout;
  const auto layout = compiler::parse_choice<TableLayout>(name, {{"auto", kAuto},
                                                                 {"hald", kHald},
                                                                 {"tiles", kTiles},
                                                                 {"strip", kStrip},
                                                                 {"flipped-strip", kFlippedStrip}});
  return or_refuse(ColorTable::from_picture(picture.image, layout));
}

ColorTable fit(const Frame& before, const Frame& after, int size, float smoothness, bool adaptive) {
  const WithoutGil unlocked;
  return or_refuse(ColorTable::fit(before.image, after.image, {size, smoothness, adaptive}));
}

NumpyArray entries_of(const ColorTable& table) {
  const int64_t size = table.size();
  return OwnedTensor::copy_of({DType::kFloat32, {3, size, size, size}, table.entries().data()})
      .to_numpy();
}

Program to_program(const ColorTable& table, bool tetrahedral,
                   const std::optional<std::string>& space) {
  GradeOptions options{tetrahedral};
  if (space) options.space = or_refuse(ColorSpace::named(*space));
  return or_refuse(table.to_program(options));
}

}  // namespace

void bind_color_tables(nb::module_& module) {
  nb::class_<ColorTable>(module, "ColorTable")
      .def("size", &ColorTable::size)
      .def("entries", entries_of)
      .def("title", [](const ColorTable& table) { return to_bytes(table.title()); })
      .def("to_cube", [](const ColorTable& table) { return to_bytes(or_refuse(table.to_cube())); })
      .def("to_program", to_program, "tetrahedral"_a, "space"_a.none());
  module.def(
      "load_cube", [](const std::string& path) { return or_refuse(ColorTable::load_cube(path)); },
      "path"_a);
  module.def(
      "parse_cube",
      [](const nb::bytes& text) {
        return or_refuse(ColorTable::parse_cube({text.c_str(), text.size()}));
      },
      "text"_a);
  module.def("table_from_entries", from_entries, "entries"_a);
  module.def("table_from_picture", from_picture, "picture"_a, "layout"_a);
  module.def("fit_table", fit, "before"_a, "after"_a, "size"_a, "smoothness"_a, "adaptive"_a);
}

}  // namespace lutra::python
