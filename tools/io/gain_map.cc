#include "tools/io/gain_map.h"

#include <pugixml.hpp>
#include <sstream>

#include "tools/io/bytes.h"
#include "tools/io/pixels.h"

namespace lutra::tools {

namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUltraHdr = "http://ns.adobe.com/hdr-gain-map/1.0/";
constexpr std::string_view kGainMapNamespaces[] = {kUltraHdr, "http://ns.apple.com/HDRGainMap/1.0/",
                                                   "http://ns.apple.com/pixeldatainfo/1.0/"};

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The namespace of a name, as `node` or its nearest ancestor declares it.
std::string_view namespace_of(std::string_view name, pugi::xml_node node) {
  const std::string declaration = join_text("xmlns:", name.substr(0, name.find(':')));
  while (!node.empty() && node.attribute(declaration.c_str()).empty()) node = node.parent();
  return node.attribute(declaration.c_str()).value();
}

/// Keeps only the properties that describe a gain map, since any other might tell a location.
std::string gain_map_xmp(const std::string& xmp) {
  pugi::xml_document document;
  document.load_buffer(xmp.data(), xmp.size());
  const auto is_kept = [](std::string_view name, pugi::xml_node node) {
    return name.starts_with("xmlns:") || name == "rdf:about" ||
           std::ranges::count(kGainMapNamespaces, namespace_of(name, node)) > 0;
  };
  const pugi::xml_node rdf = document.select_node("descendant::*[local-name()='RDF']").node();
  for (pugi::xml_node description : rdf.children()) {
    for (const pugi::xpath_node& property : description.select_nodes("@* | *")) {
      if (const pugi::xml_attribute attribute = property.attribute()) {
        if (!is_kept(attribute.name(), description)) description.remove_attribute(attribute);
      } else if (!is_kept(property.node().name(), property.node())) {
        description.remove_child(property.node());
      }
    }
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return text.str();
}

/// Ultra HDR's first picture lists the parts of the file.
std::string directory_xmp(size_t map_bytes) {
  const auto item = [](std::string_view attributes) {
    return join_text(R"(<rdf:li rdf:parseType="Resource"><Container:Item Item:Mime="image/jpeg" )",
                     attributes, "/></rdf:li>");
  };
  return join_text(
      R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">)"
      R"(<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
      R"(<rdf:Description rdf:about="" xmlns:Container="http://ns.google.com/photos/1.0/container/")"
      R"( xmlns:Item="http://ns.google.com/photos/1.0/container/item/" xmlns:hdrgm=")",
      kUltraHdr, R"(" hdrgm:Version="1.0"><Container:Directory><rdf:Seq>)",
      item(R"(Item:Semantic="Primary")"),
      item(join_text(R"(Item:Semantic="GainMap" Item:Length=")", map_bytes, "\"")),
      "</rdf:Seq></Container:Directory></rdf:Description></rdf:RDF></x:xmpmeta>");
}

/// One entry of a TIFF directory.
std::string tiff_entry(uint32_t tag, uint32_t type, uint32_t count, uint32_t value) {
  return big_endian(tag, 2) + big_endian(type, 2) + big_endian(count, 4) + big_endian(value, 4);
}

constexpr std::string_view kIndexLabel = "MPF\0"sv;

/// The second picture's offset counts from the byte that follows the label.
std::string picture_index(size_t first_bytes, size_t second_bytes, size_t second_offset) {
  constexpr uint32_t kLong = 4;
  constexpr uint32_t kUndefined = 7;
  constexpr uint32_t kPrimary = 0x030000;
  constexpr uint32_t kEntriesOffset = 8 + 2 + 3 * 12 + 4;
  const auto entry = [](uint32_t kind, size_t bytes, size_t offset) {
    return big_endian(kind, 4) + big_endian(bytes, 4) + big_endian(offset, 4) + big_endian(0, 4);
  };
  return std::string(kIndexLabel).append("MM\0*\0\0\0\x08\0\x03"sv) +
         tiff_entry(0xB000, kUndefined, 4, read_big_endian("0100", 0, 4)) +
         tiff_entry(0xB001, kLong, 1, 2) + tiff_entry(0xB002, kUndefined, 32, kEntriesOffset) +
         big_endian(0, 4) + entry(kPrimary, first_bytes, 0) + entry(0, second_bytes, second_offset);
}

}  // namespace

std::optional<GainMap> find_gain_map(std::string_view trailer) {
  // Previews, depth maps and mattes may come first, and a video may follow.
  constexpr int kMostTries = 64;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const size_t start = trailer.find("\xFF\xD8\xFF");
    if (start == std::string_view::npos) break;
    trailer.remove_prefix(start);
    if (const std::optional<StoredMetadata> header = read_jpeg_header(trailer);
        header && (!header->iso_gain_map.empty() || mentions(header->xmp, kUltraHdr) ||
                   mentions(header->xmp, kAppleGainMap))) {
      return GainMap{refusing_at("its gain map", [&] { return decode_jpeg(trailer).pixels; }),
                     header->xmp, header->iso_gain_map};
    }
    trailer.remove_prefix(1);
  }
  return std::nullopt;
}

std::string headroom_note(std::string_view maker_note) {
  constexpr std::string_view kHeader = "Apple iOS\0\0\x01MM"sv;
  constexpr uint32_t kRational = 10;
  constexpr size_t kEntry = 12;
  if (!maker_note.starts_with(kHeader) || maker_note.size() < kHeader.size() + 2) return {};
  std::map<uint32_t, std::string_view> values;
  size_t at = kHeader.size() + 2;
  for (uint32_t left = read_big_endian(maker_note, kHeader.size(), 2);
       left > 0 && at + kEntry <= maker_note.size(); --left, at += kEntry) {
    const uint32_t tag = read_big_endian(maker_note, at, 2);
    const uint64_t offset = read_big_endian(maker_note, at + 8, 4);
    if ((tag == 33 || tag == 48) && read_big_endian(maker_note, at + 2, 2) == kRational &&
        offset + 8 <= maker_note.size()) {
      values[tag] = maker_note.substr(offset, 8);
    }
  }
  if (values.empty()) return {};
  std::string directory = std::string(kHeader) + big_endian(values.size(), 2);
  const size_t first_value = directory.size() + kEntry * values.size() + 4;
  std::string numbers;
  for (const auto& [tag, value] : values) {
    directory += tiff_entry(tag, kRational, 1, first_value + numbers.size());
    numbers += value;
  }
  return directory + big_endian(0, 4) + numbers;
}

std::string encode_with_gain_map(const Array& picture, KeptMetadata metadata, const GainMap& map) {
  KeptMetadata of_map{};
  const std::string xmp = gain_map_xmp(map.xmp);
  if (!xmp.empty()) of_map.segments.push_back({1, std::string(kXmpLabel) + xmp});
  if (!map.iso.empty()) of_map.segments.push_back({2, std::string(kIsoGainMapLabel) + map.iso});
  const std::string second = encode_jpeg(to_fewest_channels(map.pixels), of_map);

  if (mentions(xmp, kUltraHdr))
    metadata.segments.push_back({1, std::string(kXmpLabel) + directory_xmp(second.size())});
  // The first picture has only the versions, with which the gain map's block starts.
  if (!map.iso.empty())
    metadata.segments.push_back({2, std::string(kIsoGainMapLabel) + map.iso.substr(0, 4)});
  const std::string blank_index = picture_index(0, 0, 0);
  metadata.segments.push_back({2, blank_index});
  std::string first = encode_jpeg(picture, metadata);
  const size_t at = first.find(blank_index);
  first.replace(at, blank_index.size(),
                picture_index(first.size(), second.size(), first.size() - at - kIndexLabel.size()));
  return first + second;
}

}  // namespace lutra::tools
