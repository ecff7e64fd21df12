#include "format/csv/prefilter.h"

#include <utility>

namespace headrace::csv {
namespace {

class Tidier final : public Converter {
 public:
  Tidier(Syntax syntax, Clutter clutter)
      : syntax_(syntax),
        mark_(std::move(clutter.comment)),
        drops_space_(clutter.space_after_delimiter) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty()) filter(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  enum class Place : std::uint8_t {
    LineStart,
    Comment,
    AfterDelimiter,
    QuoteMayOpen,
    Plain,
    Quoted,
    Escaped,
    EscapedInQuotes,
  };

  void filter(std::string_view input) {
    kept_.clear();
    char* out = kept_.reserve(input.size() + mark_.size() + 1);
    for (const char byte : input) {
      if (comments_crs_ > 0) [[unlikely]] {
        const int crs = std::exchange(comments_crs_, 0);
        if (byte == '\n') continue;
        if (crs == 2) {
          *out++ = '\r';
        } else if (byte == '\r') {
          comments_crs_ = 2;
          continue;
        }
      }
      if (place_ == Place::LineStart && !mark_.empty() && byte == mark_[matched_]) {
        if (++matched_ < mark_.size()) continue;
        matched_ = 0;
        place_ = Place::Comment;
      }
      if (matched_ > 0) out = give_back(out);
      if (drops_space_ && place_ == Place::AfterDelimiter && byte == ' ') {
        place_ = Place::QuoteMayOpen;
        continue;
      }
      // A comment's line end goes too, as a blank line can be a row.
      if (place_ != Place::Comment) *out++ = byte;
      comments_crs_ = place_ == Place::Comment && byte == '\r' ? 1 : 0;
      place_ = after(place_, byte);
    }
    kept_.commit(input.empty() ? give_back(out) : out);
    ready_ = kept_.view();
  }

  /// The line started as the mark does, but is no comment.
  char* give_back(char* out) {
    for (const char byte : std::string_view(mark_).substr(0, std::exchange(matched_, 0))) {
      place_ = after(place_, byte);
      *out++ = byte;
    }
    return out;
  }

  Place after(Place place, char byte) const {
    if (place == Place::Escaped) return Place::Plain;
    if (place == Place::EscapedInQuotes) return Place::Quoted;
    if (byte == syntax_.escape && place != Place::Comment) {
      return place == Place::Quoted ? Place::EscapedInQuotes : Place::Escaped;
    }
    // A quote right after a closing one opens again, which is how two stand for one.
    if (place == Place::Quoted) return byte == syntax_.quote ? Place::QuoteMayOpen : place;
    if (is_line_end(byte)) return Place::LineStart;
    if (place == Place::Comment) return place;
    if (byte == syntax_.delimiter) return Place::AfterDelimiter;
    return syntax_.is_quote(byte) && place != Place::Plain ? Place::Quoted : Place::Plain;
  }

  Syntax syntax_;
  std::string mark_;
  bool drops_space_;
  Place place_ = Place::LineStart;
  std::size_t matched_ = 0;  // Bytes of the mark, held back.
  int comments_crs_ = 0;     // Just after a comment. A second is a blank line unless LF follows.
  ByteWriter kept_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteSource> without(Clutter clutter, std::unique_ptr<ByteSource> bytes,
                                    Syntax syntax) {
  if (clutter.empty()) return bytes;
  return converted(std::move(bytes), std::make_unique<Tidier>(syntax, std::move(clutter)));
}

}  // namespace headrace::csv
