#include "tools/io/metadata.h"

#include <array>
#include <ctime>
#include <pugixml.hpp>

#include "host/error.h"
#include "tools/io/exif.h"
#include "tools/io/gain_map.h"

namespace lutra::tools {

namespace {

/// An EXIF text that is kept, and where else a file may have it.
struct KeptField {
  ExifIfd directory;
  ExifTag tag;
  const char* png_keyword = nullptr;
  /// The field's XMP properties, without their namespaces.
  std::array<const char*, 3> xmp_properties{};
  bool is_date = false;
};

constexpr KeptField kKeptFields[] = {
    {EXIF_IFD_0, EXIF_TAG_COPYRIGHT, "Copyright", {"rights"}},
    {EXIF_IFD_0, EXIF_TAG_ARTIST, "Author", {"creator"}},
    {EXIF_IFD_0, EXIF_TAG_DATE_TIME, nullptr, {"ModifyDate"}, true},
    {EXIF_IFD_EXIF,
     EXIF_TAG_DATE_TIME_ORIGINAL,
     "Creation Time",
     {"DateTimeOriginal", "DateCreated", "CreateDate"},
     true},
    {EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_DIGITIZED},
    {EXIF_IFD_EXIF, EXIF_TAG_OFFSET_TIME},
    {EXIF_IFD_EXIF, EXIF_TAG_OFFSET_TIME_ORIGINAL},
    {EXIF_IFD_EXIF, EXIF_TAG_OFFSET_TIME_DIGITIZED},
    {EXIF_IFD_EXIF, EXIF_TAG_SUB_SEC_TIME},
    {EXIF_IFD_EXIF, EXIF_TAG_SUB_SEC_TIME_ORIGINAL},
    {EXIF_IFD_EXIF, EXIF_TAG_SUB_SEC_TIME_DIGITIZED},
};

/// A property is an attribute or an element of a description. Of a list, this gives the first item.
std::string xmp_text(pugi::xml_node rdf, const KeptField& field) {
  for (const char* property : field.xmp_properties) {
    if (property == nullptr) break;
    const std::string named = join_text("*[local-name()='", property, "']");
    const pugi::xpath_query query(
        join_text("normalize-space(*/@", named, " | */", named, "//text())").c_str());
    if (std::string text = query.evaluate_string(rdf); !text.empty()) return text;
  }
  return {};
}

/// Converts a date from ISO 8601, as in XMP, or RFC 1123, as PNG advises. Other text stays as it
/// is.
std::string to_exif_date(const std::string& text) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d",
                             "%a, %d %b %Y %H:%M:%S", "%d %b %Y %H:%M:%S"}) {
    std::tm time{};
    if (strptime(text.c_str(), format, &time) == nullptr) continue;
    std::array<char, 32> date{};
    return {date.data(), std::strftime(date.data(), date.size(), "%Y:%m:%d %H:%M:%S", &time)};
  }
  return text;
}

}  // namespace

bool has_damaged_profile(const StoredMetadata& stored) {
  return stored.has_lost_profile || (!stored.profile.empty() && is_damaged_profile(stored.profile));
}

std::string profile_of(const StoredMetadata& stored) {
  if (has_damaged_profile(stored)) return {};
  if (!stored.profile.empty()) return as_rgb_profile(stored.profile);
  if (stored.space) return make_profile(*stored.space);
  // Cameras that are set to Adobe RGB embed no profile, and say only this.
  const bool is_adobe =
      Exif(stored.exif).text(EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX) == "R03";
  return is_adobe ? make_profile(kAdobeRgb) : std::string();
}

void KeptMetadata::set_space(ColorSpace space) {
  hdr_space = space.is_hdr() ? std::optional(space) : std::nullopt;
  profile = space.is_hdr() || space == kSrgb ? std::string() : make_profile(space);
}

KeptMetadata metadata_to_keep(const StoredMetadata& stored, bool has_gain_map) {
  const Exif exif(stored.exif);
  pugi::xml_document xmp;
  xmp.load_buffer(stored.xmp.data(), stored.xmp.size());
  const pugi::xml_node rdf = xmp.select_node("descendant::*[local-name()='RDF']").node();

  KeptMetadata kept{profile_of(stored), {}, {}};
  Exif written;
  for (const KeptField& field : kKeptFields) {
    // Some programs put every tag in the first directory.
    std::string text = exif.text(field.directory, field.tag);
    if (text.empty()) text = exif.text(EXIF_IFD_0, field.tag);
    std::string elsewhere = xmp_text(rdf, field);
    if (field.png_keyword != nullptr && stored.texts.contains(field.png_keyword)) {
      elsewhere = kept.texts[field.png_keyword] = stored.texts.at(field.png_keyword);
    }
    if (text.empty()) text = field.is_date ? to_exif_date(elsewhere) : elsewhere;
    if (!text.empty()) written.add_text(field.directory, field.tag, text);
  }
  if (const std::string note = headroom_note(exif.bytes(EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE));
      has_gain_map && !note.empty()) {
    written.add_bytes(EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE, note);
  }
  kept.exif = written.encode();
  return kept;
}

}  // namespace lutra::tools
