// Writes a workbook of one sheet. The widths of its columns precede its rows, and are known only
// after them. So the rows are packed on all threads and stashed, and the file is written at the
// end.
#include <zlib.h>

#include <algorithm>

#include "column/extras.h"
#include "column/print.h"
#include "format/compression.h"
#include "format/growing_header.h"
#include "format/isal.h"
#include "format/stash.h"
#include "format/text_rows.h"
#include "format/xlsx/cell_writer.h"
#include "format/xlsx/references.h"
#include "format/xlsx/strings.h"

namespace headrace::xlsx {
namespace {

/// In digits. A wider text runs on into the next cell, or is cut off there.
using Width = std::uint8_t;
constexpr std::size_t kMostWidth = 60;

Width capped(std::size_t width) { return static_cast<Width>(std::min(width, kMostWidth)); }

void check_width(const Header& header, const WriteRequest& request) {
  if (header.names.size() <= kMaxSheetColumns) return;
  raise_unwritable(request, counted(header.names.size(), "column"),
                   formatted("Excel allows a sheet {}", counted(kMaxSheetColumns, "column")));
}

class SheetBuffer final : public TextRows {
 public:
  SheetBuffer(const WriteRequest& request, const GrowingHeader& header)
      : request_(request), header_(header) {}

  std::size_t add(const OutputRows& rows, std::size_t first) override {
    if (size() == 0) {
      widths_.clear();
      width_starts_.assign(1, 0);
    }
    const std::shared_ptr<const Header> header = header_.now();
    CellWriter cells(text_);
    for (auto row = static_cast<Row>(first); row < rows.size; ++row) {
      if (!place_extras(rows.extras.empty() ? kEmptyText : rows.extras[row], *header)) return row;
      text_.append("<row>");
      for (std::size_t i = 0; i < rows.columns.size(); ++i)
        widths_.push_back(capped(cells.write(rows.columns[i], row, request_.types[i])));
      for (const Value& value : extras_) widths_.push_back(capped(cells.write(value)));
      text_.append("</row>");
      ends_.push_back(text_.size());
      width_starts_.push_back(widths_.size());
    }
    return rows.size;
  }

  /// Raises each of `widths` to what those rows need.
  void fit(std::size_t first, std::size_t end, std::vector<Width>& widths) const {
    for (std::size_t row = first; row < end; ++row) {
      const std::size_t count = width_starts_[row + 1] - width_starts_[row];
      widths.resize(std::max(widths.size(), count));
      for (std::size_t i = 0; i < count; ++i)
        widths[i] = std::max(widths[i], widths_[width_starts_[row] + i]);
    }
  }

 private:
  /// Returns false if the header lacks one of them. A row ends with the last that it has, and so
  /// stays the same when the header grows.
  bool place_extras(Text packed, const Header& header) {
    extras_.clear();
    bool fits = true;
    const auto put = [&](std::string_view name, Value value) {
      const std::size_t place = header.place_of(name);
      fits = fits && place != Header::kMissing;
      if (place >= header.names.size()) return;
      const std::size_t index = place - request_.names.size();
      extras_.resize(std::max(extras_.size(), index + 1));
      extras_[index] = std::move(value);
    };
    for_each_extra(
        packed,
        [&](std::string_view name, Text text) { put(name, text.empty() ? Value() : Value(text)); },
        put);
    return fits;
  }

  const WriteRequest& request_;
  const GrowingHeader& header_;
  std::vector<Value> extras_;
  std::vector<Width> widths_;  // Of each cell.
  std::vector<std::size_t> width_starts_;
};

class SheetFile final : public FileWriter {
 public:
  SheetFile(const WriteRequest& request, const GrowingHeader& header, std::shared_ptr<Stash> stash,
            bool with_header)
      : request_(request),
        header_(header),
        has_header_(with_header && own(request.options).include_header),
        packed_(std::make_shared<Packed>(std::move(stash))),
        rows_(has_header_ ? 1 : 0) {}

  std::string head() override { return {}; }

  std::string_view append(RowBuffer& rows, std::size_t first, std::size_t end) override {
    rows_ += end - first;
    if (rows_ > kMaxRows) {
      raise_unwritable(request_, "all its rows",
                       formatted("Excel allows a sheet {}, with its header; for several workbooks, "
                                 "set `split: {{max_records: 1000000}}`",
                                 counted(kMaxRows, "row")));
    }
    const auto& buffer = static_cast<const SheetBuffer&>(rows);
    buffer.fit(first, end, widths_);
    add(buffer.text(first, end));
    return {};
  }

  std::string tail() override {
    add("</sheetData></worksheet>");
    end_block(/*is_last=*/true);
    const std::string start = start_of_sheet();
    const PackedPart part{.size = start.size() + size_,
                          .checksum = static_cast<std::uint32_t>(crc32_combine(
                              crc32_of(start), checksum_, static_cast<z_off_t>(size_)))};
    jobs_.emplace_back([packed = std::move(packed_), start,
                        sheet = PackedSheet{own(request_.options).sheet, part}] {
      return [packed, start = deflate_block(start, /*is_last=*/false),
              sheet](const ByteSink& write) mutable {
        sheet.part.packed_size = start.size() + packed->size;
        sheet.part.write = [&](const ByteSink& out) {
          out(start);
          Buffer room;
          for (const Stash::Item& block : packed->blocks) out(block.read(room));
        };
        write_workbook({&sheet, 1}, write);
      };
    });
    return {};
  }

  std::vector<BlockJob> take_jobs() override { return std::exchange(jobs_, {}); }

  std::size_t bytes_to_end(const RowBuffer& rows, std::size_t first,
                           std::size_t end) const override {
    return size_ + rows.bytes(first, end);
  }

 private:
  /// Only the second steps of jobs touch it, which run one at a time.
  struct Packed {
    std::shared_ptr<Stash> stash;
    std::vector<Stash::Item> blocks = {};
    std::uint64_t size = 0;
  };

  /// Where a block ends depends on the number of bytes before it, and never on how they arrived.
  void add(std::string_view bytes) {
    constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
    checksum_ = crc32_of(bytes, checksum_);
    size_ += bytes.size();
    while (open_.size() + bytes.size() > kBlockBytes) {
      const std::size_t room = kBlockBytes - open_.size();
      open_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      end_block(/*is_last=*/false);
      open_.reserve(kBlockBytes);
    }
    open_ += bytes;
  }

  void end_block(bool is_last) {
    jobs_.emplace_back([packed = packed_, block = std::exchange(open_, {}), is_last] {
      return [packed, bytes = deflate_block(block, is_last)](const ByteSink& /*write*/) {
        packed->blocks.push_back(packed->stash->keep(bytes));
        packed->size += bytes.size();
      };
    });
  }

  std::string start_of_sheet() {
    constexpr std::size_t kMargin = 3;
    const std::shared_ptr<const Header> header = header_.now();
    widths_.resize(header->names.size());
    ByteWriter names;
    std::string columns;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      const Width of_name =
          has_header_ ? capped(CellWriter(names).write_text(header->names[i], Style::Header)) : 0;
      columns += formatted(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", i + 1,
                           std::max(widths_[i], of_name) + kMargin);
    }
    const Reference last{static_cast<std::uint32_t>(std::max<std::size_t>(widths_.size(), 1)),
                         static_cast<std::uint32_t>(std::max<std::uint64_t>(rows_, 1))};
    return formatted(
        R"({}<worksheet xmlns="{}"><dimension ref="A1:{}"/><sheetViews><sheetView workbookViewId="0">{}</sheetView></sheetViews>{}<sheetData>{})",
        kXmlDeclaration, kMainNamespace, reference_text(last),
        has_header_
            ? R"(<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>)"
            : "",
        columns.empty() ? "" : formatted("<cols>{}</cols>", columns),
        has_header_ ? formatted("<row>{}</row>", names.view()) : "");
  }

  const WriteRequest& request_;
  const GrowingHeader& header_;
  bool has_header_;
  std::shared_ptr<Packed> packed_;
  std::uint64_t rows_;
  std::vector<Width> widths_;
  std::string open_;
  std::uint64_t size_ = 0;
  std::uint32_t checksum_ = 0;
  std::vector<BlockJob> jobs_;
};

class SheetWriter final : public Writer {
 public:
  explicit SheetWriter(const WriteRequest& request) : request_(request), header_(request) {
    check_width(*header_.now(), request);
  }

  void check(const OutputRows& rows, RowFailures& failures) const override {
    const auto is_long = [](Text text) { return text.size() > kMaxCellUnits / 2; };
    for_each_unusual_value(
        request_, rows, is_long, [&](Row row, std::string_view name, const Value& value) {
          std::string text = to_text(value);
          if (utf16_units(text) <= kMaxCellUnits) return;
          failures.add({row,
                        formatted("Excel allows a cell {}", counted(kMaxCellUnits, "character")),
                        std::string(name), std::move(text)});
        });
  }

  std::unique_ptr<RowBuffer> new_buffer() const override {
    return std::make_unique<SheetBuffer>(request_, header_);
  }
  void use(const std::shared_ptr<Stash>& stash) override { stash_ = stash; }
  void widen(Text extras) override {
    header_.widen(extras);
    check_width(*header_.now(), request_);
  }
  std::unique_ptr<FileWriter> new_file(bool with_header) override {
    return std::make_unique<SheetFile>(request_, header_, stash_, with_header);
  }

 private:
  const WriteRequest& request_;
  GrowingHeader header_;
  std::shared_ptr<Stash> stash_;
};

}  // namespace

std::unique_ptr<Writer> XlsxFormat::make_writer(const WriteRequest& request) const {
  return std::make_unique<SheetWriter>(request);
}

}  // namespace headrace::xlsx
