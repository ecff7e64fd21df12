// Where the records of a JSON file are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/byte_source.h"
#include "format/json/layout.h"

namespace headrace::json {

struct Framing {
  /// `Object` stands for one or more top-level objects, each over any number of lines.
  JsonShape shape = JsonShape::Lines;
  /// How many objects and arrays are open around a record.
  std::int64_t depth = 0;
};

/// Detects the shape, follows `record_path`, and consumes all that precedes the first record.
Framing find_records(ByteSource& bytes, const Layout& layout);

/// Looks through the text after the records for a key of `record_path` that comes again.
class RepeatedPathFinder {
 public:
  /// Takes the text part by part, and gives the error once it meets such a key.
  std::optional<Diagnostic> look(std::string_view text, const Layout& layout);

 private:
  std::size_t closed_ = 0;  ///< Objects on the path that have ended.
  std::int64_t depth_ = 0;  ///< Below the innermost that has not.
  bool in_string_ = false;
  bool escaped_ = false;
  bool at_key_ = false;
  std::string key_;
};

// Cuts a chunk of a JSON file, which may start anywhere, at the ends of its records.

/// What the bytes so far mean for the next one.
struct CutState {
  std::int64_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  bool records_ended = false;
};

struct Cuts {
  /// The records that end in the chunk, perhaps blank. The first lacks what earlier chunks hold.
  std::vector<std::string_view> records;
  /// The start of the next one.
  std::string_view rest;
  /// What the chunk has of the text that follows the array of records.
  std::string_view after_records;
  /// What is wrong with the file after these records, if anything.
  std::string_view fault;
};

/// The work that needs no state is done on construction, which threads do at the same time. Only
/// `cut` has to be called for one chunk after another, and it looks at commas and brackets alone.
class Cutter {
 public:
  /// `text` is padded.
  Cutter(std::string_view text, Framing framing);

  /// Called once. Moves `state` to the end of the chunk.
  Cuts cut(CutState& state);

 private:
  /// One bit for each of 64 bytes.
  struct Marks {
    std::uint64_t punctuation;
    std::uint64_t in_string;  ///< If the chunk starts outside one. Otherwise the opposite.
  };

  void cut_lines();
  void mark(bool starts_escaped);
  /// Returns whether there is more to look at.
  bool follow(std::size_t at, CutState& state);
  void end_record(std::size_t end, std::size_t next);
  void end_document(std::size_t end);

  std::string_view text_;
  Framing framing_;
  std::vector<Marks> marks_;
  bool ends_escaped_ = false;
  Cuts cuts_;
};

}  // namespace headrace::json
