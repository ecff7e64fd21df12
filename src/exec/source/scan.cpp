#include "exec/source/scan.h"

#include <algorithm>
#include <utility>

#include "column/print.h"
#include "exec/batch_bytes.h"
#include "exec/failure/failure.h"
#include "exec/failure/row_error.h"
#include "exec/format_memory.h"
#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/source/findings.h"
#include "exec/source/undeclared_names.h"
#include "exec/task.h"
#include "exec/worker.h"
#include "format/adaptation.h"
#include "format/byte_source.h"
#include "format/column_parser.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "format/memory_table.h"
#include "format/typed/typed_file.h"
#include "plan/estimate/range_test.h"
#include "plan/rewrite/rules.h"
#include "storage/stores.h"

namespace headrace {
namespace {

struct SkippedFile final : FileReader {
  std::unique_ptr<FilePiece> next_piece() override { return nullptr; }
};

/// A declared order is verified over all rows.
bool skips_by_filters(const Plan& plan, const Read& read) {
  return (!read.filters.empty() || !read.key_filters.empty()) && read.declared_order.empty() &&
         why_all_rows_are_read(plan, read).empty();
}

bool has_key_filter_on_folders(const Read& read) {
  return std::ranges::any_of(read.key_filters, [&](const Read::KeyFilter& filter) {
    return !std::ranges::contains(read.fields, filter.column, &Field::id);
  });
}

/// A sample does not count, as it checks only what it reads.
bool skips_rows(const Plan& plan, const Step& step) {
  const Read& read = *step.as<Read>();
  return !read.sample_rows &&
         (step.failure.ends_at_limit || !read.skipped_files.empty() ||
          ((read.options.format->skips_rows || has_key_filter_on_folders(read)) &&
           skips_by_filters(plan, read)));
}

/// Where filters come before most columns are decoded, a longer block spreads its fixed costs, and
/// still gives about a batch. The reader bounds its bytes.
std::size_t block_rows(const Run& run, const Read& read) {
  constexpr std::size_t kBatchesPerFilteredBlock = 4;
  const bool is_filtered = !read.filters.empty() || !read.key_filters.empty();
  return run.batch_rows() *
         (is_filtered && read.options.format->skips_rows ? kBatchesPerFilteredBlock : 1);
}

void report_columns_missing_from(const MemoryTable& table, const ReadRequest& request) {
  const MemoryTable::Shape& shape = table.shape();
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; shape.settled.empty() && i < request.options.columns.size(); ++i) {
    if (!request.options.columns[i].stored) missing.push_back(i);
  }
  report_missing_columns(request, missing, shape.stored, shape.parts.front().name);
}

/// An archive of no bytes is passed over if other files have some. Alone, it counts as cut short.
bool is_empty_archive_among_others(const Plan& plan, const Read& read, std::size_t file) {
  return is_empty_archive(plan.files[file].input) &&
         std::ranges::any_of(std::span(plan.files).subspan(read.first_file, read.file_count),
                             [](const PlannedFile& each) { return each.input.size > 0; });
}

bool is_fault_of_file(const Error& error) { return error.diagnostic().exit_code == ExitCode::Io; }

std::string describe_row(const KeyedRow& row, const Read& read, const ColumnCatalog& columns) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < row.key.size(); ++i) {
    const Value& value = row.key[i];
    std::string text = value.is_null() ? "null" : printable(to_text(value));
    if (value.kind() == Kind::String) text = formatted("\"{}\"", text);
    parts.push_back(formatted("{} = {}", columns[read.declared_order[i].column].name, text));
  }
  return formatted("row {} ({})", row.number, join(parts));
}

/// A row is held whole, in several copies. `kept` are rows of `block`, which starts at `ordinal`.
void check_rows_fit(const Run& run, std::size_t file, const RowBlock& block, std::uint64_t ordinal,
                    const Batch& kept) {
  constexpr std::uint64_t kLimitPerByte = 16;
  const std::uint64_t most = run.options().whole_memory_limit / kLimitPerByte;
  if (most >= kMaxRowBytes) return;
  std::vector<std::uint64_t> sizes(kept.size());
  for (const ColumnId id : kept.ids()) {
    const auto [values, codes] = kept.encoded(id);
    if (!holds_text(values.kind())) continue;
    const std::span<const Text> texts = values.values<Text>();
    for (std::size_t row = 0; row < sizes.size(); ++row)
      sizes[row] += texts[codes ? (*codes)[row] : row].size();
  }
  const auto large = std::ranges::find_if(sizes, [&](std::uint64_t size) { return size > most; });
  if (large == sizes.end()) return;
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  Diagnostic::error(
      "E310",
      formatted("row {} of {} holds {} of text, which does not fit the memory limit",
                Diagnostic::kRow, printable(run.plan().files[file].input.name), byte_size(*large)))
      .on_row(numbers[kept.ordinal(static_cast<Row>(large - sizes.begin())) - ordinal])
      .help(formatted("raise `--memory-limit` to {}M", (*large * kLimitPerByte >> 20) + 1))
      .raise();
}

/// Opening a pipe takes bytes from it, and the memory limit has room for only one window.
bool may_open_early(const InputFile& file) {
  return file.size > 0 && !file.path.empty() && !has_window(compression_of(file.name));
}

FilesAhead::Start start_of(const Split& split, const Plan& plan, const Read& read) {
  const InputFile& file = plan.files[split.file].input;
  if (std::ranges::binary_search(read.skipped_files, split.file)) return {&file, {}};
  const bool has_footer = read.options.format->has_schema;
  if (has_footer || read.sample_rows || split.range.from > 0) return first_look(file, has_footer);
  return {&file, {0, split.range.to}};
}

/// The check of the order has found where the keys change, which is where groups start.
void pass_on_key_changes(DecodedBlock& block, std::span<const SortKey> keys) {
  // The rows that passed are among those that were checked.
  if (block.passed.size() != block.ordered.size()) return;
  for (const SortKey& key : keys) {
    if (block.passed.has(key.column))
      block.passed.note_changes(key.column, block.ordered.changes(key.column));
  }
}

}  // namespace

/// A split may be opened before its turn, or in vain, so what that gives rise to waits here.
struct Scan::OpenSplit {
  std::size_t file = 0;
  ReadRequest request;
  std::unique_ptr<FileReader> reader = {};
  std::vector<Diagnostic> warnings = {};
  std::exception_ptr failure = {};
};

Scan::Scan(Run& run, const Step& step, Purpose purpose)
    : run_(run),
      step_(step),
      read_(*step.as<Read>()),
      purpose_(purpose),
      key_tests_(purpose == Purpose::Verify ? std::deque<KeyTest>()
                                            : key_tests_of(read_, run.key_filters())),
      decoder_(run.plan(), step, purpose == Purpose::Verify, key_tests_),
      look_ahead_(run, read_, skips_rows(run.plan(), step)),
      request_{.options = read_.options,
               .built = decoder_.built_fields(),
               .extras = decoder_.builds_extras(),
               .batch_rows = block_rows(run, read_),
               .warn = [&run](Diagnostic warning) { run.warn(std::move(warning)); },
               .while_waiting = [&run] { run.check_interrupted(); },
               .conventions = &look_ahead_},
      sample_left_(read_.sample_rows),
      found_keys_(read_.options.columns.size()) {
  request_.folder_keys = read_.folder_keys();
  set_memory_bounds(request_, run);
  request_.on_key_found = [this](std::size_t column) { found_keys_[column] = true; };
  request_.checks_all = run.plan().settings.errors.continues;
  request_.operands = read_.operands;
  request_.loads_every_piece = !read_.sample_rows;
  for (const PlannedFile& file :
       std::span(run.plan().files).subspan(read_.first_file, read_.file_count)) {
    request_.largest_file = std::max(request_.largest_file, file.input.size);
  }
  if (skips_by_filters(run.plan(), read_)) {
    request_.may_be_wanted = [this](const ColumnRanges& ranges) {
      return may_pass_keys(read_, key_tests_, ranges) &&
             may_pass_filters(read_.fields, read_.filters, ranges);
    };
  }
}

void Scan::read(std::span<Split> splits, Outlet& outlet) {
  const auto ahead = std::make_shared<FilesAhead>(splits.size(), [this, splits](std::size_t i) {
    return start_of(splits[i], run_.plan(), read_);
  });
  unread_.emplace(
      splits.size(), run_.threads(),
      [this, splits, ahead](std::size_t i) {
        ahead->reach(i);
        return open(splits[i]);
      },
      [this, splits](std::size_t i) {
        return may_open_early(run_.plan().files[splits[i].file].input);
      });
  if (!sample_left_) return outlet.drain([this] { return next_work(); });
  // Only a piece that has been read tells whether the next is needed.
  while (*sample_left_ > 0) {
    Claim claim = next_work();
    if (Preparation* const preparation = std::get_if<Preparation>(&claim)) {
      (*preparation)();
    } else if (std::get<PieceWork>(claim)) {
      outlet.drain([&claim] { return std::exchange(claim, {}); });
    } else {
      return;
    }
  }
  if (purpose_ == Purpose::Deliver) run_.sources().note_cut(step_.node);
}

void Scan::report_keys() const {
  if (!read_.options.format->has_keyed_rows || read_.sample_rows) return;
  // Rows that a limit left unread may have any key.
  const bool is_whole = !current_ && (!unread_ || unread_->empty()) && unfinished_pieces_ == 0 &&
                        read_.skipped_files.empty() && !has_key_filter_on_folders(read_);
  const auto has_rows = [&](const Split& split) { return run_.sources().rows(split.file) > 0; };
  if (is_whole && std::ranges::none_of(splits_of(run_, read_), has_rows)) return;
  for (std::size_t i = 0; i < found_keys_.size(); ++i) {
    const ColumnSpec& column = read_.options.columns[i];
    if (column.optional || column.default_text || !column.column_type().nullable) continue;
    run_.warn(Tally{run_.id_of(step_), column.name.text, found_keys_[i] || !is_whole ? 1U : 0U});
  }
}

Claim Scan::next_work() {
  while (current_ || !unread_->empty()) {
    if (!current_) {
      if (Preparation preparation = unread_->prepare()) return preparation;
      start_next_split();
    }
    std::unique_ptr<FilePiece> piece;
    try {
      piece = next_piece();
    } catch (const Error& error) {
      if (purpose_ == Purpose::Deliver || !is_fault_of_file(error)) throw;
    }
    if (!piece) {
      current_.reset();
      continue;
    }
    const PiecePlace place{next_.file, next_.index++};
    ++unfinished_pieces_;
    // The piece reads its split's request.
    return
        [this, split = current_, piece = std::move(piece), place](Worker& worker, Receiver& out) {
          read_piece(*piece, place, worker, out);
          --unfinished_pieces_;
        };
  }
  return {};
}

/// Null at the end of a split.
std::unique_ptr<FilePiece> Scan::next_piece() {
  if (current_->failure) std::rethrow_exception(current_->failure);
  FileOrder& order = run_.sources().file(next_.file).order;
  if (purpose_ == Purpose::Verify && !sample_left_ && !order.wants_more()) return nullptr;
  std::unique_ptr<FilePiece> piece = current_->reader->next_piece();
  if (!piece && verifies(next_.file)) order.end(next_.index);
  return piece;
}

/// Runs outside the lock for claiming pieces, perhaps for several splits at once.
std::shared_ptr<Scan::OpenSplit> Scan::open(Split& split) {
  auto opened = std::make_shared<OpenSplit>(split.file, request_);
  ReadRequest& request = opened->request;
  request.warn = [&held = opened->warnings](Diagnostic warning) {
    held.push_back(std::move(warning));
  };
  try {
    if (std::ranges::binary_search(read_.skipped_files, split.file) ||
        (request.may_be_wanted && !may_pass_keys(read_, key_tests_, split.file)) ||
        is_empty_archive_among_others(run_.plan(), read_, split.file)) {
      opened->reader = std::make_unique<SkippedFile>();
    } else {
      if (read_.table) report_columns_missing_from(*read_.table, request);
      opened->reader = look_ahead_.open(split.file, request,
                                        {split.range, [&split](SplitEnd end) { split.end = end; }});
    }
  } catch (...) {
    opened->failure = std::current_exception();
  }
  return opened;
}

void Scan::start_next_split() {
  current_ = unread_->take();
  next_ = {current_->file, 0};
  for (Diagnostic& warning : current_->warnings) run_.warn(std::move(warning));
  current_->request.warn = request_.warn;

  FileFindings& findings = run_.sources().file(next_.file);
  if (verifies(next_.file)) findings.order.start();
  if (purpose_ == Purpose::Deliver) {
    const std::uint64_t earlier = findings.rows.exchange(0);
    if (read_.has_twin) findings.earlier_rows = std::max(findings.earlier_rows, earlier);
    findings.failed_rows = 0;
  }
  if (current_->reader && !read_.table && !can_reopen(run_.plan().files[next_.file].input))
    findings.undeclared_names = current_->reader->undeclared_names();
}

bool Scan::verifies(std::size_t file) const {
  return !read_.declared_order.empty() && !run_.sources().is_verified() &&
         !run_.sources().file(file).repaired;
}

void Scan::read_piece(FilePiece& piece, PiecePlace place, Worker& worker, Receiver& out) {
  FileOrder& order = run_.sources().file(place.file).order;
  OrderSummary summary;
  std::optional<Failure> failure;
  try {
    read_blocks(piece, place.file, summary, worker, out);
  } catch (const Error& error) {
    summary.whole = false;
    if (purpose_ == Purpose::Deliver || !is_fault_of_file(error)) failure = Failure::current();
  }
  if (verifies(place.file)) order.add(place.index, std::move(summary), read_.declared_order);
  if (failure) {
    failure->file = static_cast<std::uint32_t>(place.file);
    failure->raise();
  }
  if (purpose_ == Purpose::Verify) return;

  run_.progress().bytes_read += piece.bytes();
  if (!verifies(place.file)) return;
  if (const std::optional<Inversion> inversion = order.inversion()) {
    worker.fail(step_, Batch(1), 0, unsorted_file(run_.plan(), step_, place.file, *inversion));
  }
}

void Scan::read_blocks(FilePiece& piece, std::size_t file, OrderSummary& order, Worker& worker,
                       Receiver& out) {
  FileFindings& findings = run_.sources().file(file);
  std::uint64_t ordinal = 0;
  piece.load([&](RowBlock& rows) {
    worker.check_cancelled();
    const std::size_t count =
        std::min<std::uint64_t>(rows.size(), sample_left_.value_or(rows.size()));
    if (count == 0) return;
    DecodedBlock block = decoder_.decode({rows, file, ordinal, count}, look_ahead_);
    ordinal += count;
    if (sample_left_) *sample_left_ -= count;
    if (verifies(file)) {
      order.append(OrderSummary::of(block.ordered, decoder_.row_numbers(), read_.declared_order),
                   read_.declared_order);
      pass_on_key_changes(block, read_.declared_order);
    }
    if (purpose_ == Purpose::Verify) return;
    run_.progress().rows_read += count - block.empty_rows;
    findings.rows += count - block.empty_rows;
    findings.failed_rows += block.failures.size();
    if (block.empty_rows > 0)
      run_.warn(Diagnostic::warning("W425", "passed over rows that are empty"));
    if (Profiler* const profiler = run_.options().profiler;
        profiler != nullptr && block.dropped_by_keys > 0)
      profiler->add_dropped(worker.index(), run_.id_of(step_), 0, block.dropped_by_keys);
    reject(block, worker);
    check_rows_fit(run_, file, rows, ordinal - count, block.passed);
    if (block.passed.empty()) return;
    in_slices(std::move(block.passed), run_.batch_rows(),
              [&](Batch batch) { out.push(std::move(batch)); });
  });
}

void Scan::reject(DecodedBlock& block, Worker& worker) const {
  const std::span<const RowFailure> all = block.failures.all();
  const auto doubt = std::ranges::find_if(all, [](const RowFailure& failure) {
    return failure.category == kTwoReadings || failure.category == kHiddenRows;
  });
  if (doubt != all.end() && run_.plan().settings.errors.continues) {
    Diagnostic error = row_error(run_.plan(), step_, block.failed, *doubt);
    error.helps.clear();
    error.note("this ends the run under either strategy, as other rows may have been misread");
    worker.fail(step_, block.failed, doubt->row, std::move(error),
                origin_of(step_.failure.origin, block.failed, doubt->row));
  }
  worker.reject(step_, block.failed, std::move(block.failures));
}

std::span<Split> splits_of(const Run& run, const Read& read) {
  std::vector<Split>& all = run.task().splits;
  return {std::ranges::lower_bound(all, read.first_file, {}, &Split::file),
          std::ranges::lower_bound(all, read.first_file + read.file_count, {}, &Split::file)};
}

void verify_order(Run& run, const Step& step) {
  const Read& read = *step.as<Read>();
  if (read.declared_order.empty() || run.sources().is_verified()) return;
  const std::span<Split> all = splits_of(run, read);
  const auto is_settled = [&](const Split& split) {
    // Where a sample ends depends on all files before.
    return !read.sample_rows && run.sources().file(split.file).order.is_settled();
  };
  if (std::ranges::all_of(all, is_settled)) return;
  Scan scan(run, step, Scan::Purpose::Verify);
  for (auto next = all.begin();
       (next = std::find_if_not(next, all.end(), is_settled)) != all.end();) {
    const auto end = std::find_if(next, all.end(), is_settled);
    scan.read({std::exchange(next, end), end}, *run.outlet_to_nowhere());
  }
}

Diagnostic unsorted_file(const Plan& plan, const Step& step, std::size_t file,
                         const Inversion& inversion) {
  const Read& read = *step.as<Read>();
  const PlannedNode& node = plan.nodes[step.node];
  std::string message = formatted("{} of Source `{}` is not sorted by {}: {} comes after {}",
                                  printable(plan.files[file].input.name), node.name,
                                  describe_order(read.declared_order, plan.columns),
                                  describe_row(inversion.after, read, plan.columns),
                                  describe_row(inversion.before, read, plan.columns));
  if (read.repair_unsorted) {
    return Diagnostic::warning("W307", std::move(message))
        .at(node.span)
        .note("the file's rows were sorted as they were read, so the results are right")
        .help("to save that time, sort the file beforehand or correct `sort_order`");
  }
  return Diagnostic::error("E366", std::move(message))
      .at(node.span)
      .help("sort the file, correct `sort_order`, or set `on_unsorted: warn` to have it sorted");
}

}  // namespace headrace
