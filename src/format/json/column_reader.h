// From JSON values to a declared column. It decides which values a type admits, and leaves their
// text to the `ColumnParser` that all text formats share.
#pragma once

#include <expected>
#include <memory>

#include "format/column_parser.h"
#include "format/json/tree.h"
#include "format/reader.h"

namespace headrace::json {

/// One token of each row.
struct TokenColumn {
  const Token* first;
  std::size_t stride;
  std::size_t size;
  std::shared_ptr<const void> owner;

  const Token& operator[](std::size_t row) const { return first[row * stride]; }
};

class ColumnReader {
 public:
  ColumnReader(const ReadRequest& request, std::size_t column, TreeParser& nested);

  Column read(const TokenColumn& tokens, RowFailures& failures);
  /// Fails the same rows.
  void check(const TokenColumn& tokens, RowFailures& failures);

 private:
  template <class T>
  using Result = std::expected<T, std::string>;

  Column texts(const TokenColumn& tokens, RowFailures& failures) const;
  Result<Text> text_for_parser(Token token, TextArena& arena) const;
  Column read_boxed(const TokenColumn& tokens, RowFailures& failures);
  Result<Value> list(const Node& node) const;
  Result<Value> single(const Node& node) const;
  std::unexpected<std::string> mismatch(Token token) const;

  const ColumnSpec& spec_;
  ColumnParser parser_;
  TreeParser& nested_;
};

}  // namespace headrace::json
