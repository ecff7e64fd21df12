// From a record's tree to the named values of its rows. Names are flattened as those of JSON are,
// and the elements of `split_to_rows` fan out.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "format/json/layout.h"
#include "format/xml/records.h"

namespace headrace::xml {

struct Leaf {
  enum class Form : std::uint8_t {
    Text,
    /// An element with nothing in it.
    Empty,
    /// A column names an element that holds only other elements.
    Container,
  };

  json::Key* key;
  Text text = kEmptyText;
  Form form = Form::Text;
  /// As in JSON, of two values with one name, that with the higher rank stands.
  std::size_t rank = 0;
};

class Flattener {
 public:
  using OnRow = std::function<void(std::span<Leaf>)>;

  /// All outlive it. The text of positions is put in `arena`.
  Flattener(const Records& records, const json::Layout& layout, json::Keys& keys, TextArena& arena);

  /// `on_row` may change the leaves that it is given.
  void for_each_row(const Records::Start& record, const OnRow& on_row);

 private:
  struct Split {
    const SplitToRows& options;
    const json::FlatName& field;
    std::vector<std::pair<const Node*, json::Key*>> occurrences = {};
  };

  Text name_of(const Node& node) const { return {names_ + node.name.at, node.name.size}; }
  Text text_of(const Node& node) const;
  void add_parts(const Node& element, json::Key& key, std::size_t rank, bool declared_only);
  void add_value(const Node& node, json::Key& key, std::size_t rank);
  void fan_out(std::size_t split, const OnRow& on_row);

  const Records& records_;
  json::Keys& keys_;
  TextArena& arena_;
  std::vector<Split> splits_;
  const char* names_ = nullptr;
  const char* texts_ = nullptr;
  std::vector<Leaf> leaves_;
  std::vector<Leaf> row_;
};

}  // namespace headrace::xml
