#include "format/csv/comments.h"

#include <utility>

namespace headrace::csv {
namespace {

class CommentFilter final : public Converter {
 public:
  CommentFilter(Syntax syntax, std::string mark) : syntax_(syntax), mark_(std::move(mark)) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (ready_.empty()) filter(std::exchange(input, {}));
    const std::size_t size = ready_.copy(output.data(), output.size());
    ready_.remove_prefix(size);
    output = output.subspan(size);
  }

 private:
  enum class Place : std::uint8_t { LineStart, Comment, CellStart, Plain, Quoted };

  void filter(std::string_view input) {
    kept_.clear();
    char* out = kept_.reserve(input.size() + mark_.size());
    for (const char byte : input) {
      if (place_ == Place::LineStart && byte == mark_[matched_]) {
        if (++matched_ < mark_.size()) continue;
        matched_ = 0;
        place_ = Place::Comment;
      }
      if (matched_ > 0) out = give_back(out);
      place_ = after(place_, byte);
      if (place_ != Place::Comment) *out++ = byte;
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
    // A quote right after a closing one opens again, which is how two stand for one.
    if (place == Place::Quoted) return byte == syntax_.quote ? Place::CellStart : place;
    if (is_line_end(byte)) return Place::LineStart;
    if (place == Place::Comment) return place;
    if (byte == syntax_.delimiter) return Place::CellStart;
    return byte == syntax_.quote && place != Place::Plain ? Place::Quoted : Place::Plain;
  }

  Syntax syntax_;
  std::string mark_;
  Place place_ = Place::LineStart;
  std::size_t matched_ = 0;  // Bytes of the mark, held back.
  ByteWriter kept_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteSource> without_comments(std::unique_ptr<ByteSource> bytes, Syntax syntax,
                                             std::string mark) {
  return converted(std::move(bytes), std::make_unique<CommentFilter>(syntax, std::move(mark)));
}

}  // namespace headrace::csv
