#include "format/csv/preamble.h"

#include <utility>

namespace headrace::csv {
namespace {

/// Takes the place of a `kStandIn` that the file has, and fails its row as that would.
constexpr char kOtherBadByte = '\xFF';

class PrefilterConverter final : public Converter {
 public:
  PrefilterConverter(Syntax syntax, Prefilter prefilter)
      : syntax_(syntax),
        mark_(std::move(prefilter.comment)),
        long_delimiter_(std::move(prefilter.long_delimiter)),
        drops_space_(prefilter.space_after_delimiter) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty()) filter(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  enum class State : std::uint8_t {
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
    const bool is_end = input.empty();
    const std::string joined =
        undecided_.empty() ? "" : std::exchange(undecided_, {}).append(input);
    if (!joined.empty()) input = joined;
    char* out = kept_.reserve(input.size() + mark_.size() + 1);
    for (std::size_t at = 0; at < input.size(); ++at) {
      char byte = input[at];
      if (!long_delimiter_.empty()) {
        if (byte == kStandIn) byte = kOtherBadByte;
        if (byte == long_delimiter_.front() && may_delimit(byte)) {
          const std::string_view rest = input.substr(at);
          if (rest.starts_with(long_delimiter_)) {
            byte = kStandIn;
            at += long_delimiter_.size() - 1;
          } else if (!is_end && long_delimiter_.starts_with(rest)) {
            undecided_ = rest;
            break;
          }
        }
      }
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
      if (state_ == State::LineStart && !mark_.empty() && byte == mark_[matched_]) {
        if (++matched_ < mark_.size()) continue;
        matched_ = 0;
        state_ = State::Comment;
      }
      if (matched_ > 0) out = give_back(out);
      if (drops_space_ && state_ == State::AfterDelimiter && byte == ' ') {
        state_ = State::QuoteMayOpen;
        continue;
      }
      // A comment's line end goes too, as a blank line can be a row.
      if (state_ != State::Comment) *out++ = byte;
      comments_crs_ = state_ == State::Comment && byte == '\r' ? 1 : 0;
      state_ = after(state_, byte);
    }
    kept_.commit(is_end ? give_back(out) : out);
    ready_ = kept_.view();
  }

  bool may_delimit(char byte) const {
    const bool goes_on_as_comment =
        state_ == State::LineStart && !mark_.empty() && byte == mark_[matched_];
    return state_ != State::Quoted && state_ != State::Escaped &&
           state_ != State::EscapedInQuotes && !goes_on_as_comment;
  }

  /// The line started as the mark does, but is no comment.
  char* give_back(char* out) {
    for (const char byte : std::string_view(mark_).substr(0, std::exchange(matched_, 0))) {
      state_ = after(state_, byte);
      *out++ = byte;
    }
    return out;
  }

  State after(State state, char byte) const {
    if (state == State::Escaped) return State::Plain;
    if (state == State::EscapedInQuotes) return State::Quoted;
    if (byte == syntax_.escape && state != State::Comment) {
      return state == State::Quoted ? State::EscapedInQuotes : State::Escaped;
    }
    // A quote right after a closing one opens again, which is how two stand for one.
    if (state == State::Quoted) return byte == syntax_.quote ? State::QuoteMayOpen : state;
    if (is_line_end(byte)) return State::LineStart;
    if (state == State::Comment) return state;
    if (byte == syntax_.delimiter) return State::AfterDelimiter;
    return syntax_.is_quote(byte) && state != State::Plain ? State::Quoted : State::Plain;
  }

  Syntax syntax_;
  std::string mark_;
  std::string long_delimiter_;
  std::string undecided_;  // The end of the last input, with which that may start.
  bool drops_space_;
  State state_ = State::LineStart;
  std::size_t matched_ = 0;  // Bytes of the mark, held back.
  int comments_crs_ = 0;     // Just after a comment. A second is a blank line unless LF follows.
  ByteWriter kept_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteSource> prefiltered(Prefilter prefilter, std::unique_ptr<ByteSource> bytes,
                                        Syntax syntax) {
  if (prefilter.empty()) return bytes;
  return converted(std::move(bytes),
                   std::make_unique<PrefilterConverter>(syntax, std::move(prefilter)));
}

std::unique_ptr<ByteSource> with_short_delimiter(std::unique_ptr<ByteSource> bytes,
                                                 const SourceOptions& options,
                                                 std::string comment) {
  if (options.long_delimiter.empty()) return bytes;
  return prefiltered({.comment = std::move(comment), .long_delimiter = options.long_delimiter},
                     std::move(bytes), {kStandIn, options.quote, options.escape});
}

}  // namespace headrace::csv
