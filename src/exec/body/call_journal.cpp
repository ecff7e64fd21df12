#include "exec/body/call_journal.h"

#include <xxhash.h>

#include <utility>

#include "column/codec.h"
#include "exec/body/body_caller.h"
#include "exec/spill/spill_file.h"

namespace headrace {
namespace {

constexpr std::uint64_t kNoEntry = ~std::uint64_t{0};
constexpr char kRows = 'r';
constexpr char kFailure = 'f';

/// A hole in the file, or what lies past its end, reads as zeros.
template <class T>
T read_at(const LocalFile& file, std::uint64_t place) {
  T value{};
  file.read_at(place, reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

template <class T>
void write_at(const LocalFile& file, std::uint64_t place, const T& value) {
  file.write_at(place, {reinterpret_cast<const char*>(&value), sizeof(T)});
}

/// The first row of an item, and one past its last.
std::pair<Row, Row> rows_of(Row item, Rows group_ends) {
  if (group_ends.empty()) return {item, item + 1};
  return {item == 0 ? 0 : group_ends[item - 1], group_ends[item]};
}

void encode_row(std::span<const Column> columns, Row row, ByteWriter& out) {
  for (const Column& column : columns) encode_value(column.value(row), out);
}

std::vector<WideId> keys_of(const BodyInput& input, std::span<const Column> identity) {
  std::vector<WideId> keys(input.group_ends.empty() ? input.rows : input.group_ends.size());
  ByteWriter bytes;
  for (Row item = 0; item < keys.size(); ++item) {
    WideId& key = keys[item];
    for (auto [row, end] = rows_of(item, input.group_ends); row < end; ++row) {
      bytes.clear();
      bytes.append_raw(key);
      encode_row(input.columns, row, bytes);
      encode_row(identity, row, bytes);
      if (input.undeclared) encode_row({&*input.undeclared, 1}, row, bytes);
      const XXH128_hash_t hash = XXH3_128bits(bytes.view().data(), bytes.size());
      key = {hash.high64, hash.low64};
    }
  }
  return keys;
}

std::vector<std::string> encode_answers(const BodyResult& result, std::size_t items) {
  std::vector<std::string> answers;
  auto failure = result.failures.begin();
  ByteWriter bytes;
  for (Row item = 0; item < items; ++item) {
    bytes.clear();
    if (failure != result.failures.end() && failure->item == item) {
      bytes.append(kFailure);
      encode_text(failure->message, bytes);
      encode_text(failure->field, bytes);
      ++failure;
    } else {
      bytes.append(kRows);
      for (auto [row, end] = rows_of(item, result.group_ends); row < end; ++row) {
        encode_row(result.columns, row, bytes);
      }
    }
    answers.emplace_back(bytes.view());
  }
  return answers;
}

BodyResult decode_answers(std::span<const std::string> answers, std::span<const Field> writes,
                          bool of_groups) {
  BodyResult result;
  std::vector<std::vector<Value>> values(writes.size());
  for (Row item = 0; item < answers.size(); ++item) {
    const char* in = answers[item].data();
    const char* const end = in + answers[item].size();
    if (*in++ == kFailure) {
      BodyFailure& failure = result.failures.emplace_back(item, std::string(decode_text(in)));
      failure.field = decode_text(in);
      for (std::size_t i = 0; !of_groups && i < values.size(); ++i) values[i].emplace_back();
    }
    while (in != end) {
      for (std::vector<Value>& column : values) column.push_back(decode_value(in));
    }
    if (of_groups) result.group_ends.push_back(static_cast<Row>(values.front().size()));
  }
  for (std::size_t i = 0; i < writes.size(); ++i) {
    result.columns.push_back(Column::of(writes[i].type.kind, values[i]));
  }
  return result;
}

}  // namespace

/// Stands before each answer in the log.
struct CallJournal::Entry {
  WideId key;
  std::uint64_t bytes = 0;
  /// The next answer with the same key.
  std::uint64_t next = 0;
};

struct CallJournal::Slot {
  WideId key;
  std::uint64_t is_taken = 0;
  /// The chain of its answers that have not been recalled.
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

CallJournal::CallJournal(SpillSpace& spill) : spill_(spill), log_(spill.create_file()) {}

void CallJournal::start_attempt() {
  slots_ = 2 * entries_;
  if (slots_ == 0) return;
  table_ = spill_.create_file();
  for (std::uint64_t place = 0; place < log_bytes_;) {
    const auto entry = read_at<Entry>(log_, place);
    Slot slot;
    const std::uint64_t slot_place = find_slot(entry.key, slot);
    if (slot.is_taken != 0) write_at(log_, slot.last + offsetof(Entry, next), place);
    write_at(table_, slot_place,
             Slot{entry.key, 1, slot.is_taken != 0 ? slot.first : place, place});
    place += sizeof(Entry) + entry.bytes;
  }
}

std::uint64_t CallJournal::find_slot(WideId key, Slot& slot) const {
  for (std::uint64_t index = key.low % slots_;; index = (index + 1) % slots_) {
    slot = read_at<Slot>(table_, index * sizeof(Slot));
    if (slot.is_taken == 0 || slot.key == key) return index * sizeof(Slot);
  }
}

std::optional<std::string> CallJournal::recall(WideId key) {
  if (slots_ == 0) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  Slot slot;
  const std::uint64_t slot_place = find_slot(key, slot);
  if (slot.is_taken == 0 || slot.first == kNoEntry) return std::nullopt;
  const auto entry = read_at<Entry>(log_, slot.first);
  std::string answer(entry.bytes, '\0');
  log_.read_at(slot.first + sizeof(Entry), answer.data(), answer.size());
  slot.first = entry.next;
  write_at(table_, slot_place, slot);
  return answer;
}

void CallJournal::append(std::span<const WideId> keys, std::span<const std::string> answers) {
  ByteWriter bytes;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    bytes.append_raw(Entry{keys[i], answers[i].size(), kNoEntry});
    bytes.append(answers[i]);
  }
  const std::scoped_lock lock(mutex_);
  log_.write_at(log_bytes_, bytes.view());
  log_bytes_ += bytes.size();
  entries_ += keys.size();
  spill_.count_written(bytes.size());
}

BodyResult CallJournal::recall_or_call(const BodyInput& input, std::span<const Column> identity,
                                       std::span<const Field> writes,
                                       const std::function<BodyResult(const BodyInput&)>& call) {
  const std::vector<WideId> keys = keys_of(input, identity);
  std::vector<std::string> answers(keys.size());
  std::vector<Row> unseen;
  std::vector<WideId> unseen_keys;
  for (Row item = 0; item < keys.size(); ++item) {
    if (std::optional<std::string> answer = recall(keys[item])) {
      answers[item] = *std::move(answer);
    } else {
      unseen.push_back(item);
      unseen_keys.push_back(keys[item]);
    }
  }
  if (!unseen.empty()) {
    const bool all_new = unseen.size() == keys.size();
    BodyResult result = all_new ? call(input) : call(select_items(input, unseen));
    std::vector<std::string> fresh = encode_answers(result, unseen.size());
    append(unseen_keys, fresh);
    if (all_new) return result;
    for (std::size_t i = 0; i < unseen.size(); ++i) answers[unseen[i]] = std::move(fresh[i]);
  }
  return decode_answers(answers, writes, !input.group_ends.empty());
}

}  // namespace headrace
