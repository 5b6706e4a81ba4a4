// Colour tables.
#include "bindings/c/values.h"
#include "runtime/ops/operand.h"

using namespace lutra;
using namespace lutra::c;

struct lutra_color_table {  // NOLINT(readability-identifier-naming)
  ColorTable table;
};

namespace {

// A selective build keeps every symbol, so that the bindings still link.
#ifdef LUTRA_WITHOUT_COLOR_TABLES
constexpr bool kHasTables = false;
#else
constexpr bool kHasTables = true;
#endif

template <class Make>
lutra_status make_table(lutra_color_table** table, const Make& make) {
  if (table == nullptr) return report(expect_pointers(table));
  *table = nullptr;
  if constexpr (kHasTables) {
    return attempt([&]() -> Status {
      LUTRA_ASSIGN(ColorTable made, make());
      *table = new lutra_color_table{std::move(made)};
      return {};
    });
  }
  return report(unsupported("this selective build has no colour tables"));
}

lutra_status make_program(const lutra_color_table* table, const lutra::GradeOptions& options,
                          lutra_program** program) {
  if (!kHasTables || table == nullptr || program == nullptr) return report(null_argument());
  *program = nullptr;
  return attempt([&]() -> lutra::Status {
    LUTRA_ASSIGN(lutra::Program made, table->table.to_program(options));
    *program = new lutra_program{std::move(made)};
    return {};
  });
}

}  // namespace

lutra_status lutra_color_table_load_cube(const char* path, lutra_color_table** table) {
  return make_table(table, [&]() -> Result<ColorTable> {
    LUTRA_TRY(expect_pointers(path));
    return ColorTable::load_cube(path);
  });
}

lutra_status lutra_color_table_parse_cube(const void* data, size_t bytes,
                                          lutra_color_table** table) {
  return make_table(table, [&]() -> Result<ColorTable> {
    LUTRA_TRY(expect_array(data, bytes));
    return ColorTable::parse_cube({static_cast<const char*>(data), bytes});
  });
}

lutra_status lutra_color_table_from_picture(lutra_image image, int32_t layout,
                                            lutra_color_table** table) {
  return make_table(table, [&]() -> Result<ColorTable> {
    LUTRA_TRY(expect_between("the layout", layout, LUTRA_LAYOUT_AUTO, LUTRA_LAYOUT_FLIPPED_STRIP));
    return ColorTable::from_picture(to_image(image), static_cast<TableLayout>(layout));
  });
}

lutra_status lutra_color_table_from_hald(lutra_image image, lutra_color_table** table) {
  return make_table(table, [&] { return ColorTable::from_hald(to_image(image)); });
}

lutra_status lutra_color_table_from_entries(const float* entries, size_t count, int32_t points,
                                            lutra_color_table** table) {
  return make_table(table, [&]() -> Result<ColorTable> {
    LUTRA_TRY(expect_array(entries, count));
    return ColorTable::from_entries({entries, count}, points);
  });
}

lutra_status lutra_color_table_fit(lutra_image before, lutra_image after,
                                   const lutra_fit_options* options, lutra_color_table** table) {
  return make_table(table, [&]() -> Result<ColorTable> {
    LUTRA_ASSIGN(const lutra_fit_options given, read_options(options));
    FitOptions chosen{.adaptive = given.adaptive, .threads = given.threads};
    if (given.points != 0) chosen.size = given.points;
    if (given.smoothness != 0) chosen.smoothness = given.smoothness;
    return ColorTable::fit(to_image(before), to_image(after), chosen);
  });
}

void lutra_color_table_free(lutra_color_table* table) { delete table; }

int32_t lutra_color_table_points(const lutra_color_table* table) {
  return kHasTables && table != nullptr ? table->table.size() : 0;
}

const float* lutra_color_table_entries(const lutra_color_table* table) {
  return kHasTables && table != nullptr ? table->table.entries().data() : nullptr;
}

const char* lutra_color_table_title(const lutra_color_table* table) {
  return kHasTables && table != nullptr ? table->table.title().c_str() : nullptr;
}

lutra_status lutra_color_table_to_cube(const lutra_color_table* table, char** text) {
  if (!kHasTables || table == nullptr || text == nullptr) return report(null_argument());
  const Result<std::string> cube = table->table.to_cube();
  return report(cube ? give_text(*cube, text) : cube.error());
}

lutra_status lutra_color_table_to_program(const lutra_color_table* table, bool tetrahedral,
                                          lutra_program** program) {
  return make_program(table, {tetrahedral}, program);
}

lutra_status lutra_color_table_to_program_in(const lutra_color_table* table, bool tetrahedral,
                                             int32_t color_space, lutra_program** program) {
  return make_program(table, {tetrahedral, to_color_space(color_space)}, program);
}
