#include "delta/ledger.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <charconv>

#include "base/address.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "delta/features.h"
#include "delta/json.h"
#include "format/partition_names.h"

namespace headrace::delta {
namespace {

constexpr std::string_view kOwner = "headrace";
constexpr std::string_view kLedgerFormat = "1";
/// The low bits of a stamp stand for the last change of any kind. They are 0 if a change could
/// have left that time as it was.
constexpr int kChangeBits = 31;
constexpr std::int64_t kChangeMask = (std::int64_t{1} << kChangeBits) - 1;

constexpr std::pair<std::string_view, std::optional<std::int64_t> Ledger::*> kFacts[] = {
    {"definition", &Ledger::definition}, {"lookups", &Ledger::lookups}, {"rows", &Ledger::rows}};

std::string_view take_part(std::string_view& rest, char end = '/') {
  const std::string_view part = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  return part;
}

std::uint64_t take_number(std::string_view& rest, char end, int base) {
  const std::string_view digits = take_part(rest, end);
  std::uint64_t value = 0;
  std::from_chars(digits.begin(), digits.end(), value, base);
  return value;
}

bool is_hashed(const InputFile& file) {
  return !is_address(file.path) || file.size <= 64 * kMegabyte;
}

}  // namespace

std::map<std::string, Ledger> ledgers_of(const Snapshot& table) {
  constexpr std::string_view kExpiry = "delta.setTransactionRetentionDuration";
  if (!table.setting(kExpiry).empty()) {
    Diagnostic::error("E651", formatted("the Delta table {} sets `{}`, so it would forget which "
                                        "files were read",
                                        table.shown(), kExpiry))
        .help("unset that property, or remove `new_files_only`")
        .raise();
  }
  std::map<std::string, Ledger> ledgers;
  for (const auto& [application, body] : table.transactions) {
    std::string_view rest = application;
    if (take_part(rest) != kOwner || rest.empty()) continue;
    if (const std::string_view format = take_part(rest); format != kLedgerFormat) {
      Diagnostic::error("E651", formatted("the Delta table {} records its files in format {}, and "
                                          "this Headrace knows only {}",
                                          table.shown(), printable(format), kLedgerFormat))
          .help("use the later release that wrote it")
          .raise();
    }
    Ledger& ledger = ledgers[percent_decoded(take_part(rest))];
    const std::int64_t version = number_in(body, "version").value_or(0);
    const std::string_view kind = take_part(rest);
    for (const auto& [name, fact] : kFacts) {
      if (kind == name) ledger.*fact = version;
    }
    if (version == 0) continue;
    if (kind == "column") ledger.columns.insert(percent_decoded(rest));
    if (kind != "file" && kind != "empty") continue;
    const LoadedFile file{take_number(rest, '-', 10), take_number(rest, '/', 16), version,
                          kind == "empty"};
    ledger.files[percent_decoded(rest)] = file;
  }
  return ledgers;
}

void record_ledger(const std::string& job, const Ledger& before, const Ledger& after,
                   Commit& commit) {
  const std::string start = formatted("{}/{}/{}/", kOwner, kLedgerFormat, percent_encoded(job, ""));
  const auto record = [&](const std::string& name, const LoadedFile& file, std::int64_t version) {
    commit.set_transaction(formatted("{}{}/{}-{:016x}/{}", start, file.is_empty ? "empty" : "file",
                                     file.size, file.hash, percent_encoded(name)),
                           version);
  };
  for (const auto& [name, file] : before.files) {
    const auto kept = after.files.find(name);
    if (kept == after.files.end() || kept->second.size != file.size ||
        kept->second.hash != file.hash || kept->second.is_empty != file.is_empty)
      record(name, file, 0);
  }
  for (const auto& [name, file] : after.files) {
    const auto known = before.files.find(name);
    if (known == before.files.end() || known->second != file) record(name, file, file.stamp);
  }
  std::vector<std::string> columns;
  std::ranges::set_symmetric_difference(before.columns, after.columns, std::back_inserter(columns));
  for (const std::string& name : columns) {
    commit.set_transaction(formatted("{}column/{}", start, percent_encoded(name)),
                           after.columns.contains(name) ? 1 : 0);
  }
  // Other writers see a conflict if two commits name one application, so one is always named.
  for (const auto& [name, fact] : kFacts) {
    if (after.*fact && (after.*fact != before.*fact || fact == &Ledger::rows))
      commit.set_transaction(start + std::string(name), *(after.*fact));
  }
}

std::uint64_t stable_hash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::uint64_t content_hash(const InputFile& file, const Checkpoint& checkpoint) {
  if (!is_hashed(file)) return 0;
  const VersionedFile opened(open_input(file), file);
  const Buffer block(256 * kKilobyte);
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (std::uint64_t offset = 0; offset < file.size; offset += block.size()) {
    if (checkpoint) checkpoint();
    const std::size_t bytes = std::min<std::uint64_t>(block.size(), file.size - offset);
    opened.read(offset, block.data(), bytes);
    XXH3_64bits_update(&state, block.data(), bytes);
  }
  return XXH3_64bits_digest(&state);
}

std::int64_t stamp_of(const InputFile& file, const FileStatus& status) {
  // A store's listing has whole seconds, and its clock differs a little from this machine's.
  constexpr std::int64_t kUnsettledSeconds = 3;
  const bool is_coarse = is_address(file.path) || status.changed.nanos == 0;
  const auto hash_of = [&](FileStatus::Time time) {
    const std::uint64_t hash =
        stable_hash(formatted("{} {}", time.seconds, is_coarse ? 0 : time.nanos));
    return static_cast<std::int64_t>(hash >> (64 - kChangeBits)) | 1;
  };
  const bool may_change_unseen =
      is_coarse && is_hashed(file) &&
      status.changed.seconds + kUnsettledSeconds >= wall_clock_nanos() / 1'000'000'000;
  return (hash_of(status.modified) << kChangeBits) |
         (may_change_unseen ? 0 : hash_of(status.changed));
}

bool is_untouched(std::int64_t recorded, std::int64_t now) {
  return recorded == now && (recorded & kChangeMask) != 0;
}

bool is_same_age(std::int64_t a, std::int64_t b) { return a >> kChangeBits == b >> kChangeBits; }

}  // namespace headrace::delta
