// Applying a colour table to a photo, and learning one from two.

#include <cmath>

#include "tools/commands.h"
#include "tools/io/file_names.h"
#include "tools/io/files.h"
#include "tools/io/gain_map.h"
#include "tools/io/output_files.h"
#include "tools/io/pixels.h"
#include "tools/print.h"
#include "tools/progress.h"

namespace lutra::tools {

namespace {

struct Graded {
  Array pixels;
  KeptMetadata metadata;
};

/// Only a PNG holds 16 bits, and with them HDR.
Graded grade_photo(const ColorTable& table, const GradeArguments& arguments, Photo& photo,
                   bool is_png) {
  const StoredMetadata& stored = photo.metadata;
  const bool has_alpha = !is_opaque(photo.pixels);
  const bool stays_deep = is_png && is_deep(photo.pixels);
  KeptMetadata kept = metadata_to_keep(stored, photo.gain_map.has_value());
  // A table with no space of its own works on the stored numbers, whatever the profile.
  const bool needs_colors = arguments.options.space || stored.named_space;
  const TaggedPicture source =
      needs_colors
          ? tag_colors(std::move(photo.pixels), stored)
          : TaggedPicture{std::move(photo.pixels), space_of_profile(kept.profile).value_or(kSrgb)};
  ColorSpace space = source.space;
  if (space.is_hdr() && !is_png) space = kDisplayP3;
  if (stored.named_space || source.space.is_hdr()) kept.set_space(space);

  const auto grade_into = [&](const MutableImage& frame) {
    apply_table(table, arguments.options, arguments.threads, source.image(), frame.in(space));
  };
  Array result = blank_picture(source.pixels.shape(), has_alpha, stays_deep);
  MutableImage frame = image_of(result);
  frame.dithers = arguments.dithers;
  if (source.converted_from.empty()) {
    grade_into(frame);
  } else {
    grade_into(source.image());
    convert_profile(source.pixels.elements<uint16_t>(), make_profile(space), source.converted_from);
    redraw(image_of(source.pixels), frame);
  }
  return {std::move(result), std::move(kept)};
}

/// Over red, green and blue, in byte levels.
double rms_difference(const Array& a, const Array& b) {
  const int64_t pixels = a.shape()[0] * a.shape()[1];
  double squares = 0;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t c = 0; c < 3; ++c) {
      const int difference = a.elements<uint8_t>()[pixel * a.shape()[2] + c] -
                             b.elements<uint8_t>()[pixel * b.shape()[2] + c];
      squares += difference * difference;
    }
  }
  return std::sqrt(squares / static_cast<double>(3 * pixels));
}

}  // namespace

void grade(const GradeArguments& arguments) {
  OutputFiles files;
  files.protect(arguments.photo, "the photo");
  files.protect(arguments.table, "the table");
  files.check(arguments.output);
  check_picture_name(arguments.output);
  std::string notes;
  {
    const Progress progress("grading");
    const ColorTable table = read_color_table(arguments.table, arguments.layout);
    const PictureFormat format = picture_format_of(arguments.output).value_or(PictureFormat::kPng);
    Photo photo = read_photo(arguments.photo, Extras::kGainMap);
    if (photo.gain_map && format != PictureFormat::kJpeg) {
      photo.gain_map.reset();
      notes += "only a JPEG keeps the photo's gain map, so this copy is not HDR\n";
    }
    if (has_damaged_profile(photo.metadata))
      notes += "the photo's ICC profile is damaged, and is left out\n";
    const auto [pixels, metadata] = refusing_at(arguments.photo, [&] {
      return grade_photo(table, arguments, photo, format == PictureFormat::kPng);
    });
    files.add(arguments.output, photo.gain_map
                                    ? encode_with_gain_map(pixels, metadata, *photo.gain_map)
                                    : encode_picture(arguments.output, pixels, metadata));
    files.commit();
  }
  fmt::print("{}", notes);
  print("wrote {}\n", arguments.output);
}

void fit_lut(const FitArguments& arguments) {
  OutputFiles files;
  files.protect(arguments.before, "a picture");
  files.protect(arguments.after, "a picture");
  files.check(arguments.output);
  check_cube_name(arguments.output);
  const double error = [&] {
    const Progress progress("fitting");
    const Array before = to_16_bits(read_photo(arguments.before).pixels);
    Array after = to_16_bits(read_photo(arguments.after).pixels);
    const ColorTable table =
        or_refuse(ColorTable::fit(deep_image_of(before), deep_image_of(after), arguments.options));
    const Array graded = blank_picture(before.shape(), false, false);
    apply_table(table, {}, arguments.options.threads, image_of(before), image_of(graded));
    const double difference = rms_difference(graded, to_8_bits(std::move(after)));
    files.add(arguments.output, or_refuse(table.to_cube()));
    files.commit();
    return difference;
  }();
  print("wrote {}, which comes within {:.2f} levels (RMS) of {}\n", arguments.output, error,
        arguments.after);
}

}  // namespace lutra::tools
