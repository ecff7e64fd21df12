#include "plan/estimate/read_sample.h"

#include <algorithm>
#include <limits>

#include "base/memory.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "format/memory_table.h"
#include "plan/estimate/range_test.h"
#include "plan/plan.h"
#include "plan/steps/read.h"
#include "storage/file_system.h"

namespace headrace {
namespace {

constexpr std::size_t kSamplePlaces = 4;
constexpr std::size_t kSampleRows = 4096;
constexpr std::size_t kSampleBytes = kMegabyte;

/// The middle of the `index`th of `parts` equal parts of `count` things.
std::size_t middle_of_part(std::size_t index, std::size_t parts, std::size_t count) {
  return ((2 * index) + 1) * count / (2 * parts);
}

class Sampler {
 public:
  Sampler(const Read& read, const SampleRequest& asked)
      : read_(read), asked_(asked), request_{.options = read.options}, bounds_(read.fields.size()) {
    for (const Field& field : read.fields)
      request_.built.push_back(asked.columns.contains(field.id));
    request_.folder_keys = read.folder_keys();
    request_.batch_rows = read.options.format->is_text ? kSampleRows / kSamplePlaces : kSampleRows;
    // The run's limit is not known yet.
    request_.memory_limit = kLeastMemoryLimit;
    request_.piece_memory = 4 * kMegabyte;
    request_.new_scratch_file = []() -> LocalFile {
      Diagnostic::error("E310", "a page is too large for a sample").raise();
    };
    request_.max_window_bytes = kUsualWindowBytes;
    request_.may_be_wanted = [this](const ColumnRanges& ranges) { return is_wanted(ranges); };
  }

  /// Returns about how many rows the file has.
  double add(const InputFile& file, std::size_t places) {
    const std::unique_ptr<FileReader> reader = open_reader(file, request_);
    const std::optional<std::uint64_t> rows = reader->row_count();
    if (!rows) return add_by_bytes(file, *reader, places);
    if (!asked_.columns.empty()) add_by_pieces(*reader, places);
    return static_cast<double>(*rows);
  }

  void add(const MemoryTable& table) {
    if (!asked_.takes_rows || table.shape().parts.empty()) return;
    const std::unique_ptr<FileReader> reader = table.open(0, request_);
    if (const std::unique_ptr<FilePiece> piece = reader->next_piece()) load(*piece);
  }

  ReadSample finish(double total_rows, bool saw_all_files) const {
    ReadSample sample{.rows = parts_.empty() ? Batch() : concat(parts_), .total_rows = total_rows};
    if (groups_ > 0) sample.wanted_share = wanted_groups_ / groups_;
    for (const auto [least, most] : bounds_) {
      const bool is_bounded = saw_all_files && least <= most && most - least < kUnbounded;
      sample.ranges.push_back(is_bounded ? most - least + 1 : 0);
    }
    return sample;
  }

 private:
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  struct Bounds {
    double least = kUnbounded;
    double most = -kUnbounded;
  };

  bool is_wanted(const ColumnRanges& ranges) {
    // A piece asks again of its pages.
    if (!is_listing_) return true;
    const bool wanted = may_pass_filters(read_.fields, asked_.conditions, ranges);
    ++groups_;
    wanted_groups_ += wanted ? 1 : 0;
    const auto number = [](const Value& bound, double otherwise) -> double {
      if (bound.kind() == Kind::Date) return bound.as<Date>().days;
      return bound.kind() == Kind::Int ? static_cast<double>(bound.as<std::int64_t>()) : otherwise;
    };
    for (std::size_t i = 0; i < bounds_.size() && !asked_.takes_rows; ++i) {
      if (!request_.built[i]) continue;
      const ColumnRange range = ranges(i);
      bounds_[i] = {std::min(bounds_[i].least, number(range.least, -kUnbounded)),
                    std::max(bounds_[i].most, number(range.most, kUnbounded))};
    }
    return wanted;
  }

  /// A place costs a page of each column, so a short file gets few.
  void add_by_pieces(FileReader& reader, std::size_t places) {
    constexpr std::size_t kPiecesPerPlace = 32;
    std::vector<std::unique_ptr<FilePiece>> pieces;
    is_listing_ = true;
    while (std::unique_ptr<FilePiece> piece = reader.next_piece())
      pieces.push_back(std::move(piece));
    is_listing_ = false;
    if (asked_.conditions.empty()) places = asked_.takes_rows ? 1 : 0;
    places = std::min(places, (pieces.size() + kPiecesPerPlace - 1) / kPiecesPerPlace);
    for (std::size_t i = 0; i < places && bytes_ < kSampleBytes; ++i)
      load(*pieces[middle_of_part(i, places, pieces.size())]);
  }

  double add_by_bytes(const InputFile& file, FileReader& from_start, std::size_t places) {
    std::vector<std::uint64_t> near;
    for (std::size_t i = 1; i < places && file.size > kMegabyte; ++i)
      near.push_back(middle_of_part(i, places, file.size));
    if (!near.empty()) near = read_.options.format->split_points(file, read_.options, near);
    double rows = 0;
    double bytes = 0;
    const auto take = [&](FileReader& reader) {
      const std::unique_ptr<FilePiece> piece = reader.next_piece();
      if (!piece) return false;
      rows += static_cast<double>(load(*piece));
      bytes += static_cast<double>(piece->bytes());
      return true;
    };
    for (std::size_t i = near.size(); i < places; ++i) {
      if (!take(from_start)) return rows;
    }
    for (const std::uint64_t start : near)
      take(*open_reader(file, request_, {{start}, [](SplitEnd /*end*/) {}}));
    return rows * static_cast<double>(file.size) / std::max(bytes, 1.0);
  }

  /// Keeps the first rows, and returns the count of all.
  std::size_t load(FilePiece& piece) {
    std::size_t rows = 0;
    piece.load([&](RowBlock& block) {
      if (rows < request_.batch_rows / 2 && asked_.takes_rows && bytes_ < kSampleBytes) {
        RowFailures ignored;
        block.check_rows(ignored);
        Batch part(block.size());
        for (std::size_t i = 0; i < read_.fields.size(); ++i) {
          if (request_.built[i]) part.set(read_.fields[i].id, block.read(i, ignored));
        }
        parts_.push_back(part.compacted());
        bytes_ += parts_.back().bytes();
      }
      rows += block.size();
    });
    return rows;
  }

  const Read& read_;
  const SampleRequest& asked_;
  ReadRequest request_;
  std::vector<Batch> parts_;
  std::size_t bytes_ = 0;

  // Of the runs of rows that have statistics.
  bool is_listing_ = false;
  double groups_ = 0;
  double wanted_groups_ = 0;
  std::vector<Bounds> bounds_;  // By field.
};

std::optional<ReadSample> sample_table(const Read& read, const SampleRequest& request) {
  const std::optional<std::uint64_t> rows = read.table ? read.table->row_count() : std::nullopt;
  if (!rows) return std::nullopt;
  Sampler sampler(read, request);
  sampler.add(*read.table);
  return sampler.finish(static_cast<double>(*rows), false);
}

std::optional<ReadSample> sample_files(const Plan& plan, const Read& read,
                                       const SampleRequest& request) {
  std::vector<const InputFile*> files;
  double bytes = 0;
  for (std::size_t i = read.first_file; i < read.first_file + read.file_count; ++i) {
    const InputFile& file = plan.files[i].input;
    if (file.size == 0 && !is_empty_part(file)) return std::nullopt;
    if (file.size == 0 || std::ranges::binary_search(read.skipped_files, i)) continue;
    files.push_back(&file);
    bytes += static_cast<double>(file.size);
  }
  if (files.empty())
    return plan.missing_inputs.empty() ? std::optional(ReadSample()) : std::nullopt;
  Sampler sampler(read, request);
  const std::size_t count = std::min(files.size(), kSamplePlaces);
  double sampled_rows = 0;
  double sampled_bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const InputFile& file = *files[middle_of_part(i, count, files.size())];
    if (is_stream(file.path)) return std::nullopt;
    sampled_rows += sampler.add(file, kSamplePlaces / count);
    sampled_bytes += static_cast<double>(file.size);
  }
  return sampler.finish(sampled_rows * bytes / sampled_bytes, count == files.size());
}

}  // namespace

std::optional<ReadSample> draw_sample(const Plan& plan, const Read& read,
                                      const SampleRequest& request) {
  try {
    return read.in_memory ? sample_table(read, request) : sample_files(plan, read, request);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace headrace
