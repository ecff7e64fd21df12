#include "inspect/diff/key_matching.h"

#include <utility>

#include "base/diagnostic.h"
#include "base/strings.h"
#include "column/codec.h"
#include "column/print.h"

namespace headrace::comparison {
namespace {

std::string key_value_text(const Value& value) {
  if (value.is_null()) return "null";
  const std::string text = printable(to_text(value));
  return value.kind() == Kind::String ? '"' + text + '"' : text;
}

}  // namespace

KeyMatching::KeyMatching(const StoredFiles& files, const DiffRequest& request, DiffResult& result)
    : files_(files),
      request_(request),
      result_(result),
      counts_(result.by_key.value()),
      first_own_{FirstDifferences(request.max_shown), FirstDifferences(request.max_shown)},
      first_changed_(request.max_shown) {}

void KeyMatching::add(std::size_t file, std::uint64_t row, RowCells cells) {
  const char* end = cells.encoded.data();
  for (std::size_t i = 0; i < counts_.key.size(); ++i) decode_text(end);
  if (const std::string_view key(cells.encoded.data(), end); key != key_) {
    end_key();
    key_ = key;
  }
  Holders& holders = open_[file];
  if (++holders.count == 1) {
    holders.rows[0] = row;
    holders.encoded = cells.encoded;
    holders.numbers.assign(cells.numbers.begin(), cells.numbers.end());
  } else if (holders.count == 2 || row < holders.rows[1]) {
    holders.rows = {std::min(row, holders.rows[0]), std::max(row, holders.rows[0])};
  }
}

void KeyMatching::finish() {
  end_key();
  for (std::size_t file = 0; file < repeats_.size(); ++file)
    if (repeats_[file].keys > 0) raise_repeat(file);
  for (std::size_t file = 0; file < first_own_.size(); ++file) {
    result_.unmatched[file] = counts_.own_rows[file] + counts_.changed;
    first_own_[file].move_into(result_.differences);
  }
  first_changed_.move_into(result_.differences);
}

void KeyMatching::end_key() {
  if (open_[0].count == 1 && open_[1].count == 1) {
    note_pair();
  } else {
    for (std::size_t file = 0; file < open_.size(); ++file) {
      if (open_[file].count == 1) note_own_row(file);
      if (open_[file].count > 1) note_repeat(file);
    }
  }
  for (Holders& holders : open_) holders.count = 0;
}

void KeyMatching::note_own_row(std::size_t file) {
  ++counts_.own_rows[file];
  if (Difference* shown = first_own_[file].admit(open_[file].rows[0]))
    shown->values[file] = values_of(open_[file]);
}

void KeyMatching::note_pair() {
  std::vector<std::size_t> columns =
      differing_columns(files_, open_[0].cells(), open_[1].cells(), request_.tolerance);
  if (columns.empty()) {
    ++counts_.unchanged;
    return;
  }
  ++counts_.changed;
  for (const std::size_t column : columns) ++counts_.changed_in[column];
  if (Difference* shown = first_changed_.admit(open_[0].rows[0])) {
    shown->partner_row = open_[1].rows[0];
    shown->values = {values_of(open_[0]), values_of(open_[1])};
    shown->columns = std::move(columns);
  }
}

void KeyMatching::note_repeat(std::size_t file) {
  Repeats& repeats = repeats_[file];
  if (++repeats.keys == 1 || open_[file].rows[1] < repeats.first.rows[1])
    repeats.first = open_[file];
}

void KeyMatching::raise_repeat(std::size_t file) const {
  const auto& [keys, first] = repeats_[file];
  const std::vector<Value> values = values_of(first);
  std::vector<std::string> parts;
  parts.reserve(counts_.key.size());
  for (std::size_t i = 0; i < counts_.key.size(); ++i)
    parts.push_back(formatted("`{}` = {}", printable(counts_.key[i]), key_value_text(values[i])));
  Diagnostic fault = Diagnostic::error(
      "E455", formatted("rows {} and {} of {} have the same key: {}", first.rows[0], first.rows[1],
                        printable(request_.paths[file]), join(parts)));
  if (first.count > 2) fault.note(formatted("{} have this key", counted(first.count, "row")));
  if (keys > 1) fault.note(formatted("{} are repeated there", counted(keys, "key")));
  fault.help("add columns to the key until it identifies a row, or compare without a key")
      .exits(ExitCode::Io)
      .raise();
}

std::vector<Value> KeyMatching::values_of(const Holders& holders) const {
  return files_.values_of(holders.encoded, holders.numbers);
}

}  // namespace headrace::comparison
