#include "tools/io/exif.h"

#include <cstdlib>

namespace lutra::tools {

Exif::Exif(std::string_view tiff) : data_(exif_data_new(), exif_data_unref) {
  if (!data_) throw std::bad_alloc();
  // By default libexif invents the tags that are missing, and drops those that are misplaced.
  exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
  exif_data_set_option(data_.get(), EXIF_DATA_OPTION_DONT_CHANGE_MAKER_NOTE);
  if (tiff.empty()) return;
  const std::string labelled = std::string(kExifLabel).append(tiff);
  exif_data_load_data(data_.get(), reinterpret_cast<const unsigned char*>(labelled.data()),
                      static_cast<unsigned>(labelled.size()));
}

Orientation Exif::orientation() const {
  const ExifEntry* entry = exif_content_get_entry(data_->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return Orientation::kUpright;
  const ExifByteOrder order = exif_data_get_byte_order(data_.get());
  ExifLong number = 0;
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    number = exif_get_short(entry->data, order);
  } else if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) {
    number = exif_get_long(entry->data, order);
  }
  return number >= 1 && number <= 8 ? static_cast<Orientation>(number) : Orientation::kUpright;
}

std::string_view Exif::bytes(ExifIfd directory, ExifTag tag) const {
  const ExifEntry* entry = exif_content_get_entry(data_->ifd[directory], tag);
  if (entry == nullptr || exif_format_get_size(entry->format) != 1) return {};
  return {reinterpret_cast<const char*>(entry->data), entry->size};
}

std::string Exif::text(ExifIfd directory, ExifTag tag) const {
  // A copyright may be two texts with a zero between them, so only the end is trimmed.
  const std::string_view text = bytes(directory, tag);
  return std::string(text.substr(0, text.find_last_not_of(std::string_view(" \0", 2)) + 1));
}

void Exif::add_text(ExifIfd directory, ExifTag tag, std::string_view text) {
  add_bytes(directory, tag, std::string(text) + '\0', EXIF_FORMAT_ASCII);
}

void Exif::add_bytes(ExifIfd directory, ExifTag tag, std::string_view bytes, ExifFormat format) {
  const std::unique_ptr<ExifEntry, decltype(&exif_entry_unref)> entry(exif_entry_new(),
                                                                      exif_entry_unref);
  if (!entry) throw std::bad_alloc();
  entry->tag = tag;
  entry->format = format;
  entry->components = entry->size = static_cast<unsigned>(bytes.size());
  entry->data = static_cast<unsigned char*>(std::calloc(entry->size, 1));
  if (entry->data == nullptr) throw std::bad_alloc();
  std::ranges::copy(bytes, entry->data);
  exif_content_add_entry(data_->ifd[directory], entry.get());
}

std::string Exif::encode() const {
  if (std::ranges::all_of(data_->ifd, [](const ExifContent* tags) { return tags->count == 0; })) {
    return {};
  }
  unsigned char* bytes = nullptr;
  unsigned size = 0;
  exif_data_save_data(data_.get(), &bytes, &size);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(bytes, std::free);
  if (size < kExifLabel.size()) throw std::bad_alloc();
  return {bytes + kExifLabel.size(), bytes + size};
}

}  // namespace lutra::tools
