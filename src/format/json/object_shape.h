// How a row's columns nest in a JSON object: a dot in a path opens an object.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "column/type.h"
#include "format/json/options.h"
#include "format/writer.h"

namespace headrace::json {

class ObjectShape {
 public:
  /// The row's own object stands `depth` levels in.
  ObjectShape(const WriteRequest& request, int depth);

  /// Adds the next cell. A `quoted` one lacks the quotes of a string. Raises if its path, which is
  /// as in `key_paths.h`, clashes with an earlier one.
  void add(std::string_view name, std::string_view path, bool quoted);
  /// Adds a cell that is not written.
  void skip() { names_.emplace_back(); }

  /// The level at which a cell's value stands.
  int depth_of(std::string_view path) const;
  /// The most that `write` adds to the bytes of the cells.
  std::size_t overhead() const { return overhead_; }
  /// Writes one object to padded room and returns the end. A null cell has no data.
  char* write(const Text* cells, char* out) const;

 private:
  struct Member {
    std::string key;
    std::size_t cell = 0;  // For an object, that of its first value.
    std::vector<Member> members = {};
    Text before = {};  // All from the line break to the value's opening quote or brace.
    Text after = {};   // From the closing quote or brace to the comma.
  };

  Member& add_member(Member& object, std::string key, int depth, char opening);
  [[noreturn]] void raise_clash(std::string_view name, const Member& earlier) const;
  std::string line_break(int depth) const;
  char* write_members(const Member& object, const Text* cells, char* out) const;

  const WriteRequest& request_;
  const SinkOptions& options_;
  int depth_;
  std::vector<std::string> names_;
  TextArena text_;
  Member root_;
  std::size_t overhead_ = 0;
};

}  // namespace headrace::json
