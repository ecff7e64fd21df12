// The zip records are written here, as libzip must seek in its output, and an output may be a pipe.
#include "format/xlsx/package.h"

#include <vector>

#include "format/compression.h"
#include "format/isal.h"
#include "format/xlsx/format.h"
#include "format/xml/markup.h"
#include "storage/zip_archive.h"

namespace headrace::xlsx {
namespace {

class ZipWriter {
 public:
  explicit ZipWriter(const ByteSink& write) : write_(write) {}

  void add(std::string_view name, const PackedPart& part) {
    ByteWriter head;
    head.append(kZipMagic);
    append_entry(name, part, /*is_in_list=*/false, head);
    list_.append("PK\x01\x02");
    list_.append_raw(kVersionWithZip64);
    append_entry(name, part, /*is_in_list=*/true, list_);
    write_(head.view());
    part.write(write_);
    offset_ += head.size() + part.packed_size;
    ++count_;
  }

  void add(std::string_view name, std::string_view xml) {
    const std::string text = std::string(kXmlDeclaration).append(xml);
    const std::string packed = deflate_block(text, /*is_last=*/true);
    add(name, {text.size(), packed.size(), crc32_of(text),
               [&](const ByteSink& write) { write(packed); }});
  }

  void end() {
    const std::uint64_t size = list_.size();
    if (offset_ >= kInZip64) {
      put("PK\x06\x06", std::uint64_t{44}, kVersionWithZip64, kVersionWithZip64, std::uint64_t{0},
          count_, count_, size, offset_);
      put("PK\x06\x07", std::uint32_t{0}, offset_ + size, std::uint32_t{1});
    }
    const auto count = static_cast<std::uint16_t>(count_);
    put("PK\x05\x06", std::uint32_t{0}, count, count, narrow(size), narrow(offset_),
        std::uint16_t{0});
    write_(list_.view());
  }

 private:
  static constexpr std::uint16_t kVersionWithDeflate = 20;
  static constexpr std::uint16_t kVersionWithZip64 = 45;
  /// Stands for a number that is in the Zip64 field.
  static constexpr std::uint32_t kInZip64 = ~std::uint32_t{0};

  static std::uint32_t narrow(std::uint64_t number) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, kInZip64));
  }

  void put(std::string_view signature, auto... fields) {
    list_.append(signature);
    (list_.append_raw(fields), ...);
  }

  void append_entry(std::string_view name, const PackedPart& part, bool is_in_list,
                    ByteWriter& out) const {
    constexpr std::uint16_t kDeflate = 8;
    constexpr std::uint32_t kStartOf1980 = 0x21 << 16;
    const bool is_large = std::max({part.size, part.packed_size, offset_}) >= kInZip64;
    const auto append = [&](auto... fields) { (out.append_raw(fields), ...); };
    const std::uint16_t wide_bytes = is_in_list ? 24 : 16;
    append(is_large ? kVersionWithZip64 : kVersionWithDeflate, std::uint16_t{0}, kDeflate,
           kStartOf1980, part.checksum, is_large ? kInZip64 : narrow(part.packed_size),
           is_large ? kInZip64 : narrow(part.size), static_cast<std::uint16_t>(name.size()),
           static_cast<std::uint16_t>(is_large ? wide_bytes + 4 : 0));
    // No comment, the first disk, and no attributes.
    if (is_in_list)
      append(std::uint16_t{0}, std::uint64_t{0}, is_large ? kInZip64 : narrow(offset_));
    out.append(name);
    if (is_large) append(std::uint16_t{1}, wide_bytes, part.size, part.packed_size);
    if (is_large && is_in_list) append(offset_);
  }

  const ByteSink& write_;
  ByteWriter list_;
  std::uint64_t offset_ = 0;
  std::uint64_t count_ = 0;
};

constexpr std::string_view kPackageSchemas = "http://schemas.openxmlformats.org/package/2006";
constexpr std::string_view kRelationships =
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

std::string sheet_part(std::size_t number) { return formatted("worksheets/sheet{}.xml", number); }

std::string relationship(std::size_t id, std::string_view type, std::string_view target) {
  return formatted(R"(<Relationship Id="rId{}" Type="{}/{}" Target="{}"/>)", id, kRelationships,
                   type, target);
}

std::string relationships(std::string_view all) {
  return formatted(R"(<Relationships xmlns="{}/relationships">{}</Relationships>)", kPackageSchemas,
                   all);
}

std::string content_type(std::string_view part, std::string_view type) {
  return formatted(
      R"(<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
      part, type);
}

/// In the sequence of `Style`.
std::string styles() {
  std::vector<std::string> codes = {"0", R"(yyyy\-mm\-dd)"};
  for (const std::string code : {R"(yyyy\-mm\-dd\ hh:mm:ss)", "hh:mm:ss", "[h]:mm:ss"})
    codes.insert(codes.end(), {code, code + ".000"});
  codes.reserve(codes.size() + kMostPlaces);
  for (std::size_t places = 1; places <= kMostPlaces; ++places)
    codes.push_back("#,##0." + std::string(places, '0'));
  std::string formats;
  std::string cells =
      R"(<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>)"
      R"(<xf numFmtId="0" fontId="1" fillId="2" borderId="0" xfId="0" applyFont="1" applyFill="1" quotePrefix="1"/>)"
      R"(<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/>)";
  // Lower numbers are built in.
  for (std::size_t id = 164; const std::string& code : codes) {
    formats += formatted(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", id, code);
    cells += formatted(
        R"(<xf numFmtId="{}" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>)",
        id++);
  }
  return formatted(
      R"(<styleSheet xmlns="{}"><numFmts count="{}">{}</numFmts>)"
      R"(<fonts count="2"><font><sz val="11"/><name val="Calibri"/><family val="2"/></font>)"
      R"(<font><b/><sz val="11"/><name val="Calibri"/><family val="2"/></font></fonts>)"
      R"(<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>)"
      R"(<fill><patternFill patternType="solid"><fgColor rgb="FFE7E6E6"/></patternFill></fill></fills>)"
      R"(<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>)"
      R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>)"
      R"(<cellXfs count="{}">{}</cellXfs>)"
      R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>)",
      kMainNamespace, codes.size(), formats, codes.size() + std::to_underlying(Style::Whole),
      cells);
}

}  // namespace

void write_workbook(std::span<const PackedSheet> sheets, const ByteSink& write) {
  std::string types =
      content_type("workbook.xml", "sheet.main") + content_type("styles.xml", "styles");
  std::string list;
  std::string parts;
  for (std::size_t number = 1; number <= sheets.size(); ++number) {
    ByteWriter name;
    xml::append_escaped(sheets[number - 1].name, /*is_attribute=*/true, name);
    types += content_type(sheet_part(number), "worksheet");
    list += formatted(R"(<sheet name="{0}" sheetId="{1}" r:id="rId{1}"/>)", name.view(), number);
    parts += relationship(number, "worksheet", sheet_part(number));
  }
  ZipWriter zip(write);
  zip.add(
      "[Content_Types].xml",
      formatted(
          R"(<Types xmlns="{}/content-types"><Default Extension="xml" ContentType="application/xml"/>)"
          R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>)",
          kPackageSchemas, types));
  zip.add("_rels/.rels", relationships(relationship(1, "officeDocument", "xl/workbook.xml")));
  zip.add(
      "xl/workbook.xml",
      formatted(
          R"(<workbook xmlns="{}" xmlns:r="{}"><bookViews><workbookView/></bookViews><sheets>{}</sheets></workbook>)",
          kMainNamespace, kRelationships, list));
  zip.add("xl/_rels/workbook.xml.rels",
          relationships(parts + relationship(sheets.size() + 1, "styles", "styles.xml")));
  zip.add("xl/styles.xml", styles());
  for (std::size_t i = 0; i < sheets.size(); ++i)
    zip.add("xl/" + sheet_part(i + 1), sheets[i].part);
  zip.end();
}

void XlsxFormat::combine_sections(std::span<const Section> sections, const ByteSink& write) const {
  std::vector<PackedSheet> sheets;
  sheets.reserve(sections.size());
  for (const auto& [name, file] : sections) {
    const ZipArchive archive({.name = file->name(),
                              .size = file->size(),
                              .copy = file,
                              .max_expansion = ~std::uint64_t{0}});
    const ZipEntry& entry = archive.entries().back();
    const auto copy = [archive, &entry](const ByteSink& out) {
      ZipArchive::Stream stream = archive.read_as_stored(entry);
      const Buffer block(std::size_t{256} << 10);
      while (const std::size_t size = stream(block.data(), block.size())) out({block.data(), size});
    };
    sheets.push_back({name, {entry.size, entry.stored_size, entry.checksum, copy}});
  }
  write_workbook(sheets, write);
}

}  // namespace headrace::xlsx
