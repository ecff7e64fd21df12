// Finds the elements that are rows, and lays each out as a tree.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "format/reader.h"
#include "format/xml/format.h"
#include "format/xml/parser.h"

namespace headrace::xml {

/// An element or an attribute. An element's attributes and then its children follow it in memory.
struct Node {
  /// Offsets from where the record's names and texts start.
  struct Range {
    std::uint32_t at = 0;
    std::uint32_t size = 0;
  };

  Range name;
  /// Of an element, all text within it. That of an attribute is among the names.
  Range text = {};
  std::uint32_t extent = 1;  ///< Itself and all below it.
  bool is_attribute = false;
  bool has_children = false;
  /// Whether more than white space stands beside its children.
  bool has_own_text = false;
  bool keeps_space = false;
  bool is_nil = false;
};

struct Records {
  struct Start {
    std::size_t node = 0;
    std::size_t name = 0;
    std::size_t text = 0;
  };

  std::vector<Start> starts;
  std::vector<Node> nodes;
  ByteWriter names;
  ByteWriter texts;
};

class RecordParser final : public Parser {
 public:
  /// `path` may hold `kAnyElement`. The request outlives it.
  RecordParser(const InputFile& file, const ReadRequest& request, std::vector<std::string> path);

  /// Those that have ended since the last call.
  Records take();
  /// At the end of the file: raises if no record was found, and the path is likely to be wrong.
  void check_found() const;

 private:
  void start(std::string_view name, Attributes attributes) override;
  void end() override;
  void text(std::string_view part) override;

  void follow_path(std::string_view name);
  Node::Range add_name(std::string_view prefix, std::string_view name);
  void add_attribute(std::string_view name, std::string_view value, std::size_t element);
  void check_size() const;
  std::string_view shown(std::string_view name) const {
    return options_.keeps_prefixes ? name : local_name(name);
  }

  const ReadRequest& request_;
  const SourceOptions& options_;
  std::vector<std::string> path_;
  std::size_t max_record_bytes_;
  Records records_;
  /// Where the record in hand starts, and its open elements.
  Records::Start start_;
  std::vector<std::size_t> open_;
  std::uint64_t count_ = 0;
  /// How many of the open elements are those of the path, and the most that have been.
  std::size_t matched_ = 0;
  std::size_t most_matched_ = 0;
  /// What stood in the place of the next element of the path, and how often.
  std::map<std::string, std::size_t, std::less<>> others_;
  bool has_it_elsewhere_ = false;
};

}  // namespace headrace::xml
