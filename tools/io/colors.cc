#include "tools/io/colors.h"

#include "color/table.h"
#include "lutra/executor.h"

namespace lutra::tools {

TaggedPicture tag_colors(Array rgba, const StoredMetadata& metadata) {
  const bool has_deep_file = is_deep(rgba);
  if (metadata.named_space)
    return {std::move(rgba), metadata.named_space->to_space(), has_deep_file};
  if (has_damaged_profile(metadata)) refuse("its ICC profile is damaged");
  std::string profile = profile_of(metadata);
  if (const std::optional<ColorSpace> space = space_of_profile(profile))
    return {std::move(rgba), *space, has_deep_file};
  Array wide = to_16_bits(std::move(rgba));
  convert_profile(wide.elements<uint16_t>(), profile, make_profile(kWideSpace));
  return {std::move(wide), kWideSpace, has_deep_file, std::move(profile)};
}

void apply_table(const ColorTable& table, const GradeOptions& options, int threads,
                 const Image& source, const MutableImage& target) {
  Executor executor =
      or_refuse(Executor::create(or_refuse(table.to_program(options)), {.threads = threads}));
  or_refuse(executor.run({source}, {target}));
}

void redraw(const Image& source, const MutableImage& target) {
  std::array<float, 3 * 2 * 2 * 2> entries{};
  fill_identity(2, entries);
  apply_table(or_refuse(ColorTable::from_entries(entries, 2)), {}, 1, source, target);
}

Array to_srgb(TaggedPicture picture) {
  if (picture.space == kSrgb) return std::move(picture.pixels);
  Array srgb = blank_picture(picture.pixels.shape(), true, true);
  redraw(picture.image(), image_of(srgb));
  return srgb;
}

}  // namespace lutra::tools
