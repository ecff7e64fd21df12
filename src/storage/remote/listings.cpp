#include "storage/remote/listings.h"

#include <algorithm>
#include <ctime>
#include <expected>
#include <ranges>
#include <set>

#include "base/diagnostic.h"
#include "storage/remote/web_copy.h"
#include "storage/stores.h"

namespace headrace {
namespace remote {
namespace {

using Listing = std::map<std::string, FileStatus, std::less<>>;
template <class T>
using Answer = std::expected<T, StoreFault>;

/// All by normal address. That of a folder ends in a slash.
struct Remembered {
  std::size_t users = 0;
  std::map<std::string, Answer<Listing>, std::less<>> listings;
  /// Folders below which every folder has its listing, unless it is not there.
  std::set<std::string, std::less<>> trees;
  std::map<std::string, Answer<std::optional<FileStatus>>> examined;
};

Remembered& remembered() {
  thread_local Remembered own;
  return own;
}

template <class Request>
auto answer_to(const Request& request) -> Answer<decltype(request())> {
  try {
    return request();
  } catch (const StoreFault& fault) {
    return std::unexpected(fault);
  }
}

template <class T>
const T& answered(const Answer<T>& answer) {
  if (!answer) throw StoreFault(answer.error());
  return *answer;
}

std::string as_folder(std::string_view address) { return path_in(normal_address(address), ""); }

/// Empty for a bucket.
std::string_view folder_above(std::string_view folder) {
  if (folder.size() <= root_of(folder).size()) return {};
  return folder_of(folder.substr(0, folder.size() - 1));
}

bool is_folder_status(const FileStatus& status) { return status.kind == FileStatus::Kind::Folder; }

FileStatus status_of(const std::string& address, const ObjectInfo& object, Evidence evidence) {
  const std::hash<std::string> hash;
  const auto since = object.modified.time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since);
  const FileStatus::Time time{seconds.count(),
                              static_cast<std::uint32_t>((since - seconds).count())};
  return {.kind = object.is_folder ? FileStatus::Kind::Folder : FileStatus::Kind::Regular,
          .size = object.size,
          .version = version_from(
              evidence, hash(formatted("{} {} {}", object.size, since.count(), object.tag))),
          .created = time,
          .modified = time,
          .changed = time,
          .identity = {~std::uint64_t{0}, hash(address)}};
}

/// Some tools mark a folder by an empty object of its name.
void add_entry(Answer<Listing>& listing, std::string_view name, const FileStatus& status) {
  if (!listing) return;
  const auto [known, is_new] = listing->emplace(name, status);
  if (is_new || is_folder_status(known->second) == is_folder_status(status)) return;
  if (known->second.size + status.size > 0) {
    listing =
        std::unexpected(StoreFault(formatted("`{}` in it is both an object and a folder", name)));
  } else if (is_folder_status(status)) {
    known->second = status;
  }
}

using Listings = std::map<std::string, Answer<Listing>>;

/// The listing of the folder, and if it is `deep` those of the folders below. A store may give
/// those unasked.
Listings request_listings(const std::string& folder, bool deep) {
  const Location location = locate(folder);
  const std::string root = root_of(folder);
  Listings listings = {{folder, Listing()}};
  for (const ObjectInfo& object : location.store.reader->list(location.key, deep)) {
    location.is_known = true;
    const std::string address = root + object.key;
    if (object.is_folder && as_folder(address) == folder) continue;
    std::string_view above = folder_of(address);
    if (normal_address(address) == address) {
      add_entry(listings[std::string(above)], name_of(address),
                status_of(address, object, Evidence::Listed));
    } else if (object.is_folder) {
      continue;
    } else {
      // It stops only a search that comes to its folder.
      while (as_folder(above) != above) above = folder_above(above);
      listings[std::string(above)] = std::unexpected(StoreFault(
          formatted("no address leads to the key `{}`, which has a part that is empty, `.` or `..`",
                    object.key)));
    }
    for (; above.size() > folder.size(); above = folder_above(above)) {
      add_entry(listings[std::string(folder_above(above))],
                name_of(above.substr(0, above.size() - 1)), {.kind = FileStatus::Kind::Folder});
    }
  }
  return listings;
}

void remember(const std::string& folder, Answer<Listings> answer, bool deep) {
  Remembered& known = remembered();
  if (!answer) {
    known.listings.insert_or_assign(folder, std::unexpected(answer.error()));
    return;
  }
  for (auto& [each, listing] : *answer) {
    if (deep || answer->size() > 1) known.trees.insert(each);
    known.listings.insert_or_assign(each, std::move(listing));
  }
}

/// Null if only a request can tell.
const Answer<Listing>* known_listing(std::string_view folder) {
  static const Answer<Listing> kNothing;
  const Remembered& known = remembered();
  if (const auto found = known.listings.find(folder); found != known.listings.end())
    return &found->second;
  for (std::string_view above; !(above = folder_above(folder)).empty(); folder = above) {
    const auto found = known.listings.find(above);
    if (found == known.listings.end() || !found->second) continue;
    const bool is_there = found->second->contains(name_of(folder.substr(0, folder.size() - 1)));
    return is_there && !known.trees.contains(above) ? nullptr : &kNothing;
  }
  return nullptr;
}

const Listing& listing_of(std::string_view folder) {
  if (known_listing(folder) == nullptr) list_ahead({{std::string(folder)}});
  return answered(*known_listing(folder));
}

/// The listing that tells of an address, if that is known.
const Listing* listing_around(const std::string& address) {
  if (is_web_address(address) || key_of(address).empty()) return nullptr;
  const Answer<Listing>* const listing = known_listing(folder_of(address));
  return listing != nullptr && *listing ? &**listing : nullptr;
}

void examine_all(std::span<const std::string> addresses) {
  auto& examined = remembered().examined;
  std::vector<std::string> wanted;
  for (const std::string& address : addresses) {
    if (examined.contains(address)) continue;
    locate(address);
    wanted.push_back(address);
  }
  std::vector<Answer<std::optional<FileStatus>>> answers(wanted.size());
  in_parallel(wanted.size(),
              [&](std::size_t i) { answers[i] = answer_to([&] { return examine(wanted[i]); }); });
  for (auto&& [address, answer] : std::views::zip(wanted, answers))
    examined.emplace(address, answer);
}

/// A store answers for a missing bucket as for a missing object.
void check_bucket(const std::string& address) {
  const Location location = locate(address);
  // The right to a folder does not bring the right to ask this.
  if (!location.is_known &&
      !answer_to([&] { return location.store.reader->has_bucket(); }).value_or(true))
    throw StoreFault("there is no such bucket");
  location.is_known = true;
}

}  // namespace

std::optional<FileStatus> examine(const std::string& address) {
  const Location location = locate(address);
  if (location.key.empty()) return std::nullopt;
  const std::optional<ObjectInfo> object = location.store.reader->examine(location.key);
  if (!object) return std::nullopt;
  location.is_known = true;
  FileStatus status = status_of(normal_address(address), *object, Evidence::Examined);
  if (object->has_ranges) return status;
  const WebCopy copy = web_copy(location.key, object->tag);
  status.size = copy.file->size();
  status.version = version_from(Evidence::Copied, copy.hash);
  return status;
}

std::optional<FileStatus> find(const std::string& address) {
  const RememberedListings remembering;
  const std::string normal = normal_address(address);
  const bool is_web = is_web_address(address);
  const bool may_be_object = is_web || !address.ends_with('/');
  if (const Listing* const listing = listing_around(normal)) {
    const auto found = listing->find(name_of(normal));
    if (found == listing->end() || (!may_be_object && !is_folder_status(found->second)))
      return std::nullopt;
    return found->second;
  }
  std::optional<FileStatus> status;
  if (may_be_object) {
    examine_all({&normal, 1});
    status = answered(remembered().examined.at(normal));
    if (is_web || (status && status->size > 0)) return status;
  }
  // Whoever asks about a folder goes on to what is in it.
  list_tree_ahead(normal);
  if (!listing_of(as_folder(normal)).empty()) return FileStatus{.kind = FileStatus::Kind::Folder};
  if (!status) check_bucket(address);
  return key_of(normal).empty() ? FileStatus{.kind = FileStatus::Kind::Folder} : status;
}

std::vector<std::string> names_in(const std::string& folder) {
  if (is_web_address(folder))
    throw StoreFault("a web server has no listings, so name each file in `paths`");
  const RememberedListings remembering;
  const Listing& listing = listing_of(as_folder(folder));
  if (listing.empty()) check_bucket(folder);
  return std::ranges::to<std::vector>(std::views::keys(listing));
}

}  // namespace remote

RememberedListings::RememberedListings() { ++remote::remembered().users; }

RememberedListings::~RememberedListings() {
  if (--remote::remembered().users == 0) remote::remembered() = {};
}

void ask_at_once(std::string_view place, std::size_t count,
                 const std::function<void(std::size_t)>& work) {
  if (is_address(place)) return remote::in_parallel(count, work);
  for (std::size_t i = 0; i < count; ++i) work(i);
}

void examine_ahead(std::span<const std::string> paths) {
  std::vector<std::string> addresses;
  for (const std::string& path : paths) {
    if (is_address(path) && remote::listing_around(normal_address(path)) == nullptr)
      addresses.push_back(normal_address(path));
  }
  remote::examine_all(addresses);
}

void list_ahead(std::span<const std::string> folders) {
  using namespace remote;
  std::set<std::string> unknown;
  for (const std::string& folder : folders) {
    if (!is_address(folder) || is_web_address(folder) ||
        known_listing(as_folder(folder)) != nullptr)
      continue;
    locate(folder);
    unknown.insert(as_folder(folder));
  }
  const auto wanted = std::ranges::to<std::vector>(unknown);
  std::vector<Answer<Listings>> answers(wanted.size());
  in_parallel(wanted.size(), [&](std::size_t i) {
    answers[i] = answer_to([&] { return request_listings(wanted[i], false); });
  });
  for (auto&& [folder, answer] : std::views::zip(wanted, answers))
    remember(folder, std::move(answer), false);
}

void list_tree_ahead(const std::string& folder) {
  using namespace remote;
  if (!is_address(folder) || is_web_address(folder)) return;
  const std::string top = as_folder(folder);
  if (remembered().trees.contains(top)) return;
  if (const Answer<Listing>* const listing = known_listing(top);
      listing != nullptr &&
      (!*listing || std::ranges::none_of(std::views::values(**listing), is_folder_status)))
    return;
  remember(top, answer_to([&] { return request_listings(top, true); }), true);
}

void settle_versions(std::span<const std::pair<std::string, FileStatus*>> files) {
  using namespace remote;
  // The clocks of the store and of this machine differ a little.
  constexpr std::int64_t kFreshSeconds = 3;
  const RememberedListings remembering;
  const std::int64_t now = std::time(nullptr);
  std::vector<std::pair<std::string, FileStatus*>> fresh;
  for (const auto& [path, status] : files) {
    if (is_address(path) && evidence_of(status->version) == Evidence::Listed &&
        status->modified.nanos == 0 && status->modified.seconds + kFreshSeconds >= now)
      fresh.emplace_back(normal_address(path), status);
  }
  examine_all(std::ranges::to<std::vector>(std::views::keys(fresh)));
  for (const auto& [address, status] : fresh) {
    *status = asking("look at", address,
                     [&] { return answered(remembered().examined.at(address)).value_or(*status); });
  }
}

void check_objects_unchanged(std::span<const InputFile* const> inputs) {
  using namespace remote;
  const RememberedListings remembering;
  std::vector<const InputFile*> objects;
  std::set<std::string> folders;
  std::vector<std::string> examined;
  for (const InputFile* input : inputs) {
    if (!is_address(input->path) || !input->version) continue;
    const Evidence evidence = evidence_of(*input->version);
    if (evidence == Evidence::Copied || evidence == Evidence::Promised) continue;
    objects.push_back(input);
    if (evidence == Evidence::Listed) folders.emplace(folder_of(input->path));
    if (evidence == Evidence::Examined) examined.push_back(normal_address(input->path));
  }
  examine_all(examined);
  list_ahead(std::ranges::to<std::vector>(folders));
  for (const InputFile* input : objects) {
    const std::optional<FileStatus> now = asking("look again at", input->path, [&] {
      const std::string address = normal_address(input->path);
      if (evidence_of(*input->version) == Evidence::Examined)
        return answered(remembered().examined.at(address));
      listing_of(folder_of(address));
      return find(address);
    });
    if (!now || now->version != input->version) raise_changed(*input);
  }
}

}  // namespace headrace
