#include "format/footer.h"

#include <utility>

#include "format/adaptation.h"

namespace headrace {
namespace {

class FooterRemover final : public Converter {
 public:
  FooterRemover(FooterFinder find, std::string file_name)
      : find_(std::move(find)), file_name_(std::move(file_name)) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty() && !input.empty()) take(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  void take(std::string_view input) {
    held_.erase(0, footer_).append(input);
    footer_ = find_(held_);
    ready_ = std::string_view(held_).substr(0, footer_);
    if (held_.size() - footer_ <= kMaxRowBytes) return;
    file_error(file_name_,
               formatted("has more than {} in as many lines as `skip_footer` holds back",
                         byte_size(kMaxRowBytes)),
               "E502")
        .raise();
  }

  FooterFinder find_;
  std::string file_name_;
  std::string held_;
  std::size_t footer_ = 0;  // Where in that it may start.
  std::string_view ready_;
};

}  // namespace

FooterFinder last_lines(std::uint64_t count, char line_feed) {
  return [count, line_feed](std::string_view text) {
    const auto is_end = [&](char byte) { return byte == line_feed || byte == '\r'; };
    std::size_t at = text.size();
    // DOS ended its files with Ctrl-Z.
    while (at > 0 && (is_end(text[at - 1]) || text[at - 1] == ' ' || text[at - 1] == '\x1A')) --at;
    for (std::uint64_t line = 0; line < count && at > 0; ++line) {
      // A line feed takes with it the one or two CRs before it.
      const bool is_feed = line > 0 && text[--at] == line_feed;
      for (int taken = 0; is_feed && taken < 2 && at > 0 && text[at - 1] == '\r'; ++taken) --at;
      while (at > 0 && !is_end(text[at - 1])) --at;
    }
    return at;
  };
}

std::unique_ptr<ByteSource> without_footer(std::unique_ptr<ByteSource> bytes, FooterFinder find,
                                           std::string file_name) {
  return converted(std::move(bytes),
                   std::make_unique<FooterRemover>(std::move(find), std::move(file_name)));
}

}  // namespace headrace
