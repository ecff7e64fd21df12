#include "format/xlsx/shared_strings.h"

#include <array>
#include <optional>

#include "format/adaptation.h"
#include "format/xlsx/strings.h"
#include "format/xml/parser.h"

namespace headrace::xlsx {
namespace {

constexpr std::size_t kPageTexts = 32;
constexpr std::size_t kBytesInMemory = std::size_t{4} << 20;

/// Starts a page, and is followed by its texts.
struct PageHead {
  std::uint32_t count = 0;
  std::array<std::uint32_t, kPageTexts + 1> starts{};
};

}  // namespace

class SharedStrings::Table final : public xml::Parser {
 public:
  Table(const Workbook& workbook, const ReadRequest& request)
      : Parser(workbook.name_of_part(*workbook.shared_strings()), Input::Document),
        request_(request),
        stream_(workbook.archive().unpack(*workbook.shared_strings())) {}

  /// Null past the last.
  std::shared_ptr<const Buffer> page(std::uint64_t number) {
    while (number >= in_memory_.size() + ends_on_disk_.size() && !has_ended_) parse_more();
    if (number < in_memory_.size()) return in_memory_[number];
    number -= in_memory_.size();
    if (number >= ends_on_disk_.size()) return nullptr;
    const std::uint64_t start = number == 0 ? 0 : ends_on_disk_[number - 1];
    const auto page = std::make_shared<Buffer>(ends_on_disk_[number] - start);
    if (scratch_->read_at(start, page->data(), page->size()) != page->size())
      raise_io_error("read", scratch_->name(), EIO);
    return page;
  }

  /// Other pieces may still ask for any text, so the rest is kept too.
  void parse_rest() {
    while (!has_ended_) parse_more();
  }

 private:
  void parse_more() {
    if (fault_) std::rethrow_exception(fault_);
    try {
      const std::size_t size = stream_(block_.data(), block_.size());
      parse({block_.data(), size}, size < block_.size());
      if (size < block_.size() && head_.count > 0) end_page();
      if (scratch_) scratch_->write(std::exchange(unwritten_, {}));
      has_ended_ = size < block_.size();
    } catch (...) {
      fault_ = std::current_exception();
      throw;
    }
  }

  void start(std::string_view name, xml::Attributes /*attributes*/) override {
    name = xml::local_name(name);
    if (level() == 2) is_in_item_ = name == "si";
    // A reading aid for Japanese, which is no part of the text.
    if (level() == 3) is_in_phonetics_ = name == "rPh";
    takes_text_ = is_in_item_ && name == "t" && !is_in_phonetics_;
  }

  void text(std::string_view part) override {
    if (!takes_text_) return;
    texts_.append(part);
    if (texts_.size() > kMaxRowBytes)
      error("has a text far longer than Excel allows", "E660").raise();
  }

  void end() override {
    takes_text_ = false;
    if (level() != 2 || !is_in_item_) return;
    unescape_from(head_.starts[head_.count], texts_);
    head_.starts[++head_.count] = static_cast<std::uint32_t>(texts_.size());
    if (head_.count == kPageTexts) end_page();
  }

  void end_page() {
    const std::string page =
        std::string(reinterpret_cast<const char*>(&head_), sizeof head_).append(texts_.view());
    head_ = {};
    texts_.clear();
    bytes_ += page.size();
    if (bytes_ <= kBytesInMemory || !request_.new_scratch_file) {
      const auto kept = std::make_shared<Buffer>(page.size());
      page.copy(kept->data(), page.size());
      return in_memory_.push_back(kept);
    }
    if (!scratch_) scratch_ = request_.new_scratch_file();
    unwritten_ += page;
    ends_on_disk_.push_back((ends_on_disk_.empty() ? 0 : ends_on_disk_.back()) + page.size());
  }

  const ReadRequest& request_;
  ZipArchive::Stream stream_;
  Buffer block_{std::size_t{64} << 10};
  bool has_ended_ = false;
  std::exception_ptr fault_;
  bool is_in_item_ = false;
  bool is_in_phonetics_ = false;
  bool takes_text_ = false;
  PageHead head_;
  ByteWriter texts_;
  std::uint64_t bytes_ = 0;
  std::vector<std::shared_ptr<const Buffer>> in_memory_;
  std::optional<LocalFile> scratch_;
  std::string unwritten_;
  std::vector<std::uint64_t> ends_on_disk_;
};

SharedStrings::SharedStrings(const Workbook& workbook, const InputFile& file,
                             const ReadRequest& request)
    : file_name_(file.name) {
  if (workbook.shared_strings() != nullptr) table_ = std::make_unique<Table>(workbook, request);
}

SharedStrings::~SharedStrings() = default;

void SharedStrings::verify() {
  const std::scoped_lock lock(mutex_);
  if (table_) table_->parse_rest();
}

std::shared_ptr<const Buffer> SharedStrings::page(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  return table_ ? table_->page(number) : nullptr;
}

void SharedStrings::raise_lacks(std::uint64_t number) const {
  file_error(
      file_name_,
      formatted("is a damaged workbook: a cell refers to the text {}, which it lacks", number))
      .raise();
}

std::string_view SharedStrings::Cursor::text(std::uint64_t number) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  auto found = pages_.find(number / kPageTexts);
  if (found == pages_.end()) {
    std::shared_ptr<const Buffer> page = table_.page(number / kPageTexts);
    if (!page) table_.raise_lacks(number);
    if (bytes_ > kMostBytes) pages_.clear();
    bytes_ = (pages_.empty() ? 0 : bytes_) + page->size();
    found = pages_.emplace(number / kPageTexts, std::move(page)).first;
  }
  const PageHead& head = *found->second->as<PageHead>();
  const std::size_t index = number % kPageTexts;
  if (index >= head.count) table_.raise_lacks(number);
  return {found->second->data() + sizeof head + head.starts[index],
          head.starts[index + 1] - head.starts[index]};
}

}  // namespace headrace::xlsx
