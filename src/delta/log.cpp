#include "delta/log.h"

#include <algorithm>
#include <ranges>

#include "column/parse.h"
#include "delta/json.h"
#include "delta/snapshot.h"
#include "format/file_format.h"
#include "storage/stores.h"

namespace headrace::delta {
namespace {

constexpr std::size_t kVersionDigits = 20;
constexpr std::string_view kCheckpoint = ".checkpoint";
constexpr std::string_view kCommitEnding = R"(.json)";

std::optional<std::int64_t> digits_at(std::string_view name, std::size_t from, std::size_t count) {
  const std::string_view digits = name.substr(std::min(from, name.size()), count);
  if (digits.size() != count || digits.find_first_not_of("0123456789") != std::string_view::npos)
    return std::nullopt;
  return parse_int(digits);
}

std::string part_name(std::int64_t version, std::int64_t part, std::int64_t parts) {
  return formatted("{:020}{}.{:010}.{:010}{}", version, kCheckpoint, part, parts,
                   lake_format().extensions.front().ending);
}

/// The parts of the checkpoint whose first part has that name, or none if one is missing.
std::vector<std::string> parts_of_checkpoint(std::span<const std::string> names,
                                             const std::string& first, std::int64_t version) {
  constexpr std::size_t kPartDigits = 10;
  if (first == checkpoint_name(version)) return {first};
  const auto count =
      digits_at(first, kVersionDigits + kCheckpoint.size() + kPartDigits + 2, kPartDigits);
  if (!count || first != part_name(version, 1, *count)) return {};
  std::vector<std::string> parts;
  for (std::int64_t part = 1; part <= *count; ++part) {
    if (!std::ranges::binary_search(names, parts.emplace_back(part_name(version, part, *count))))
      return {};
  }
  return parts;
}

void read_lines(const std::string& root, std::string_view name, std::string_view text,
                const OnAction& on_action) {
  std::size_t number = 0;
  bool has_action = false;
  for (const auto letters : std::views::split(text, '\n')) {
    const std::string_view line(letters);
    ++number;
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const std::optional<Value> action = parse_object(line);
    if (!action)
      unreadable_table(root, formatted("line {} of {} is no JSON object", number, name)).raise();
    for (const auto& [kind, body] : action->map()) {
      if (!body.is_null()) on_action(kind, body);
    }
    has_action = true;
  }
  if (!has_action) unreadable_table(root, formatted("its commit {} is empty", name)).raise();
}

}  // namespace

std::string log_path(const std::string& root, std::string_view name) {
  return formatted("{}_delta_log/{}", root, name);
}

std::string commit_name(std::int64_t version) {
  return formatted("{:020}{}", version, kCommitEnding);
}

std::string checkpoint_name(std::int64_t version) {
  return formatted("{:020}{}{}", version, kCheckpoint, lake_format().extensions.front().ending);
}

LogListing::LogListing(const std::string& root) {
  constexpr std::size_t kUuidLength = 36;
  const std::vector<std::string> names = list_folder(log_path(root, ""));
  for (const std::string& name : names) {
    const std::optional<std::int64_t> version = digits_at(name, 0, kVersionDigits);
    if (!version) continue;
    const std::string_view rest = std::string_view(name).substr(kVersionDigits);
    if (rest == kCommitEnding) commits.push_back(*version);
    if (!rest.starts_with(kCheckpoint)) continue;
    has_v2_checkpoint |= rest.rfind('.') == kCheckpoint.size() + 1 + kUuidLength;
    if (auto parts = parts_of_checkpoint(names, name, *version); !parts.empty())
      checkpoints[*version] = std::move(parts);
  }
}

std::int64_t LogListing::latest() const {
  return std::max(commits.empty() ? -1 : commits.back(),
                  checkpoints.empty() ? -1 : checkpoints.rbegin()->first);
}

std::vector<InputFile> select_log_files(const std::string& root,
                                        std::span<const std::string> names) {
  std::vector<InputFile> files;
  for (const std::string& name : names) {
    const std::string path = log_path(root, name);
    const StatusOrError status = file_status(path);
    if (!status) unreadable_table(root, formatted("its log lacks {}", name)).raise();
    files.push_back(select_input(path, path, *status, {}));
  }
  return files;
}

void read_commits(const std::string& root, std::span<const std::int64_t> versions,
                  const OnAction& on_action) {
  constexpr std::size_t kHeldAtOnce = 32;
  for (const auto wave : std::views::chunk(versions, kHeldAtOnce)) {
    const auto names = std::ranges::to<std::vector>(std::views::transform(wave, commit_name));
    const std::vector<InputFile> files = select_log_files(root, names);
    std::vector<std::string> texts(files.size());
    ask_at_once(root, files.size(), [&](std::size_t i) {
      texts[i].resize(files[i].size);
      VersionedFile(open_input(files[i]), files[i]).read(0, texts[i].data(), texts[i].size());
    });
    for (std::size_t i = 0; i < texts.size(); ++i) read_lines(root, names[i], texts[i], on_action);
  }
}

}  // namespace headrace::delta
