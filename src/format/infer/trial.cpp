#include "format/infer/trial.h"

#include <algorithm>
#include <vector>

#include "format/file_format.h"

namespace headrace::infer {
namespace {

constexpr std::size_t kBatchRows = 2048;

void count_failures(const RowBlock& block, const RowFailures& failures, std::size_t rows,
                    Trial& trial) {
  const RowFailure* first = nullptr;
  for (const RowFailure& failure : failures.all()) {
    if (failure.row >= rows) continue;
    if (block.is_empty(failure.row)) {
      --trial.rows;
      continue;
    }
    ++trial.failed_rows;
    if (first == nullptr || failure.row < first->row) first = &failure;
  }
  if (first == nullptr || !trial.first_failure.empty()) return;
  std::vector<std::int64_t> numbers(block.size());
  block.row_numbers(numbers);
  trial.first_failure = formatted("row {}: {}", numbers[first->row], printable(first->message));
}

}  // namespace

Trial read_rows(const InputFile& file, const ReadOptions& options, std::uint64_t most_rows,
                const OnRows& on_rows) {
  const ReadRequest request{.options = options,
                            .built = std::vector<bool>(options.columns.size(), true),
                            .batch_rows = kBatchRows};
  Trial trial{.read_all = true};
  std::uint64_t left = most_rows;
  const auto take_block = [&](RowBlock& block) {
    const std::size_t rows = std::min<std::uint64_t>(block.size(), left);
    trial.read_all = rows == block.size();
    if (rows == 0) return;
    left -= rows;
    trial.rows += rows;
    RowFailures failures;
    block.check_rows(failures);
    std::vector<Column> columns(options.columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = block.read(i, failures);
    count_failures(block, failures, rows, trial);
    on_rows(block, columns, failures.survivors(rows));
  };
  const std::unique_ptr<FileReader> reader = open_reader(file, request);
  while (trial.read_all) {
    const std::unique_ptr<FilePiece> piece = reader->next_piece();
    if (!piece) break;
    piece->load(take_block);
  }
  return trial;
}

}  // namespace headrace::infer
