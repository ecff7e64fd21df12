#include "format/xlsx/workbook.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/paths.h"
#include "column/parse.h"
#include "format/adaptation.h"
#include "format/xml/parser.h"

namespace headrace::xlsx {
namespace {

constexpr std::string_view kSaveAsHelp = "open it in a spreadsheet program, and save it as `.xlsx`";

/// Raises for what people have under that name, and is something else.
InputFile checked_as_zip(const InputFile& file) {
  if (file.path == kStandardInput ? file.size == 0 : is_pipe(file))
    file_error(file.name, "is a pipe, and a workbook must be a file").raise();
  const std::unique_ptr<ByteSource> bytes = open_raw_bytes(file);
  const std::string_view start = bytes->peek(kFirstLook);
  if (start.starts_with("PK")) return file;
  if (start.starts_with(kCompoundFileMagic)) {
    file_error(file.name, "is a workbook with a password, or in the old `.xls` format")
        .help(formatted("{}, with no password", kSaveAsHelp))
        .raise();
  }
  if (start.empty()) file_error(file.name, "is empty, and so no workbook").raise();
  file_error(file.name, "is no workbook, whatever its name")
      .note(formatted("it starts: {}", printable(start, 60)))
      .help(formatted("if it is text, set its `type`; otherwise {}", kSaveAsHelp))
      .raise();
}

}  // namespace

bool is_lock_file(const InputFile& file) {
  return name_of(file.name).starts_with("~$") && file.size < 1024;
}

/// Calls `on_element(name, attributes, name of its parent)`, with local names.
template <class OnElement>
void Workbook::for_each_element(const ZipEntry& part, OnElement on_element) const {
  struct Elements final : xml::Parser {
    Elements(std::string name, OnElement& on_element)
        : Parser(std::move(name), Input::Document), on_element(on_element) {}
    void start(std::string_view name, xml::Attributes attributes) override {
      on_element(xml::local_name(name), attributes, open.back());
      open.emplace_back(xml::local_name(name));
    }
    void end() override { open.pop_back(); }

    OnElement& on_element;
    std::vector<std::string> open = {""};
  };
  Elements elements(name_of_part(part), on_element);
  ZipArchive::Stream stream = archive_.unpack(part);
  const Buffer block(std::size_t{64} << 10);
  for (std::size_t size = block.size(); size == block.size();) {
    size = stream(block.data(), block.size());
    elements.parse({block.data(), size}, size < block.size());
  }
}

Workbook::Workbook(const InputFile& file) : file_name_(file.name), archive_(checked_as_zip(file)) {
  const std::vector<Relationship> top = relationships_of("");
  const auto main = std::ranges::find(top, "officeDocument", &Relationship::type);
  if (main != top.end() && main->target.ends_with(".xml")) read_sheets(part_named(main->target));
  if (!sheets_.empty()) return;
  const bool is_binary = main != top.end() && main->target.ends_with(".bin");
  if (is_binary || archive_.find("content.xml") != nullptr) {
    file_error(file_name_, formatted("is a workbook in the `{}` format, which is not read",
                                     is_binary ? ".xlsb" : ".ods"))
        .help(std::string(kSaveAsHelp))
        .raise();
  }
  file_error(file_name_, "is a zip archive, but no workbook")
      .help("for a file inside it, name that in the Source's `member`")
      .raise();
}

std::string Workbook::name_of_part(const ZipEntry& part) const {
  return formatted("{}/{}", file_name_, part.name);
}

const ZipEntry& Workbook::part_named(const std::string& name) const {
  const ZipEntry* const part = archive_.find(name);
  if (part == nullptr)
    file_error(file_name_,
               formatted("is a damaged workbook: it lacks its part {}", printable(name)))
        .raise();
  return *part;
}

std::vector<Workbook::Relationship> Workbook::relationships_of(const std::string& part) const {
  std::vector<Relationship> all;
  const ZipEntry* const list =
      archive_.find(formatted("{}_rels/{}.rels", folder_of(part), name_of(part)));
  if (list == nullptr) return all;
  for_each_element(*list, [&](std::string_view name, xml::Attributes attributes,
                              std::string_view /*parent*/) {
    if (name != "Relationship") return;
    std::string target(attributes["Target"]);
    std::ranges::replace(target, '\\', '/');
    const std::string_view type = attributes["Type"];
    all.emplace_back(std::string(attributes["Id"]), std::string(type.substr(type.rfind('/') + 1)),
                     (std::filesystem::path(folder_of(part)) / target)
                         .lexically_normal()
                         .relative_path()
                         .string());
  });
  return all;
}

void Workbook::read_sheets(const ZipEntry& main_part) {
  const std::vector<Relationship> parts = relationships_of(main_part.name);
  for (const Relationship& each : parts) {
    // Some programs list one that they do not write. A cell that needs it will say so.
    if (each.type == "sharedStrings") shared_strings_ = archive_.find(each.target);
    if (each.type == "styles") styles_ = &part_named(each.target);
  }
  for_each_element(
      main_part, [&](std::string_view name, xml::Attributes attributes, std::string_view parent) {
        if (name == "workbookPr" && parent == "workbook")
          is_1904_ = parse_bool(attributes["date1904"]).value_or(false);
        if (name != "sheet" || parent != "sheets") return;
        Sheet& sheet = sheets_.emplace_back(std::string(attributes["name"]), nullptr,
                                            attributes["state"].contains("idden"));
        const auto part = std::ranges::find(parts, attributes["id"], &Relationship::id);
        if (part == parts.end() && !attributes["id"].empty())
          file_error(file_name_, formatted("is a damaged workbook: it lacks the sheet `{}`",
                                           printable(sheet.name)))
              .raise();
        if (part != parts.end() && part->type == "worksheet")
          sheet.part = &part_named(part->target);
      });
}

std::vector<NumberFormat> Workbook::read_formats() const {
  std::vector<NumberFormat> formats;
  if (styles_ == nullptr) return formats;
  std::map<std::int64_t, NumberFormat> spelt;
  for_each_element(
      *styles_, [&](std::string_view name, xml::Attributes attributes, std::string_view parent) {
        const std::int64_t id = parse_int(attributes["numFmtId"]).value_or(0);
        if (name == "numFmt" && parent == "numFmts")
          spelt[id] = parse_number_format(attributes["formatCode"]);
        if (name == "xf" && parent == "cellXfs")
          formats.push_back(spelt.contains(id) ? spelt[id]
                                               : built_in_format(static_cast<std::uint64_t>(id)));
      });
  return formats;
}

std::vector<Workbook::Sheet> Workbook::worksheets() const {
  std::vector<Sheet> found = sheets_;
  std::erase_if(found, [](const Sheet& each) { return each.part == nullptr; });
  return found;
}

void Workbook::raise_no_sheet(std::string_view fault) const {
  std::vector<std::string> names;
  names.reserve(sheets_.size());
  for (const Sheet& each : sheets_) names.push_back(each.name);
  file_error(file_name_, formatted("{}: it has {}", fault, listed_names(names)), "E665")
      .help("set `sheet` in the Source's `options` to a name, or to a position from 1")
      .raise();
}

const Workbook::Sheet& Workbook::sheet(const SourceOptions& options) const {
  if (!options.sheet) {
    if (worksheets().size() != 1) raise_no_sheet("needs its sheet to be named");
    return *std::ranges::find_if(sheets_, [](const Sheet& each) { return each.part != nullptr; });
  }
  const std::string wanted = printable(*options.sheet);
  auto found = std::ranges::find(sheets_, *options.sheet, &Sheet::name);
  if (found == sheets_.end())
    found = std::ranges::find(sheets_, loose_name(*options.sheet),
                              [](const Sheet& each) { return loose_name(each.name); });
  const std::int64_t position = options.may_be_position ? parse_int(*options.sheet).value_or(0) : 0;
  if (position >= 1 && position <= std::ssize(sheets_)) {
    if (found != sheets_.end() && found != sheets_.begin() + position - 1)
      raise_no_sheet(formatted(
          "has a sheet named `{}`, and another at that position; in quotes it is a name", wanted));
    found = sheets_.begin() + position - 1;
  }
  if (found == sheets_.end()) raise_no_sheet(formatted("has no sheet `{}`", wanted));
  if (found->part == nullptr) raise_no_sheet(formatted("has no cells in the sheet `{}`", wanted));
  return *found;
}

}  // namespace headrace::xlsx
