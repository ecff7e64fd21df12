// The parts of a workbook that describe its sheets.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "format/xlsx/format.h"
#include "format/xlsx/number_format.h"
#include "storage/zip_archive.h"

namespace headrace::xlsx {

/// Starts an `.xls` file, and a workbook with a password.
inline constexpr std::string_view kCompoundFileMagic = "\xD0\xCF\x11\xE0";

/// Excel keeps one beside a workbook that is open, and a pattern such as `*.xlsx` finds it.
bool is_lock_file(const InputFile& file);

class Workbook {
 public:
  struct Sheet {
    std::string name;
    /// Null for a sheet without cells, such as a chart.
    const ZipEntry* part = nullptr;
    bool is_hidden = false;
  };

  /// Raises if it is none, and says what else it is.
  explicit Workbook(const InputFile& file);

  /// Raises, and lists the sheets, unless the options name one or there is only one.
  const Sheet& sheet(const SourceOptions& options) const;
  /// Those that have cells.
  std::vector<Sheet> worksheets() const;

  const ZipArchive& archive() const { return archive_; }
  /// Null if there is none.
  const ZipEntry* shared_strings() const { return shared_strings_; }
  /// By the number of a cell's style.
  std::vector<NumberFormat> read_formats() const;
  /// Whether its dates count from 1904, as those of early Macs did, and not from 1900.
  bool is_1904() const { return is_1904_; }

  /// What messages call a part.
  std::string name_of_part(const ZipEntry& part) const;

 private:
  struct Relationship {
    std::string id;
    std::string type;  ///< The last word of its address.
    std::string target;
  };

  template <class OnElement>
  void for_each_element(const ZipEntry& part, OnElement on_element) const;
  std::vector<Relationship> relationships_of(const std::string& part) const;
  const ZipEntry& part_named(const std::string& name) const;
  void read_sheets(const ZipEntry& main_part);
  [[noreturn]] void raise_no_sheet(std::string_view fault) const;

  std::string file_name_;
  ZipArchive archive_;
  std::vector<Sheet> sheets_;
  const ZipEntry* shared_strings_ = nullptr;
  const ZipEntry* styles_ = nullptr;
  bool is_1904_ = false;
};

}  // namespace headrace::xlsx
