// expat, behind limits. It never loads anything that a document refers to.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/diagnostic.h"

struct XML_ParserStruct;

namespace headrace::xml {

inline constexpr std::string_view kSpace = " \t\r\n";
/// No document may have more levels of elements.
inline constexpr int kMaxLevels = 100;

/// Without its namespace's prefix.
inline std::string_view local_name(std::string_view name) {
  return name.substr(name.rfind(':') + 1);
}

/// Names and values by turns, up to a null.
struct Attributes {
  const char** pairs;

  /// By its local name. Empty if there is none.
  std::string_view operator[](std::string_view name) const;
};

/// A subclass takes the events. What it throws comes out of `parse`.
class Parser {
 public:
  enum class Input : std::uint8_t {
    /// One document, in the encoding that it names.
    Document,
    /// Any number of documents or elements, which have been decoded.
    Utf8Sequence,
  };

  Parser(std::string file_name, Input input);
  Parser(const Parser&) = delete;
  virtual ~Parser();

  /// Takes the next bytes. Raises if they are not well-formed, or pass a limit.
  void parse(std::string_view bytes, bool is_last);

 protected:
  virtual void start(std::string_view name, Attributes attributes) = 0;
  virtual void end() {}
  /// A run of text may come in any number of parts.
  virtual void text(std::string_view /*part*/) {}

  /// That of the innermost open element, from 1.
  int level() const { return level_; }
  /// "`file` `fault`, in line N".
  Diagnostic error(std::string_view fault, std::string_view code = "E406") const;
  const std::string& file_name() const { return file_name_; }

 private:
  struct Handlers;
  void begin_document();
  bool feed(std::string_view bytes, bool is_last);
  [[noreturn]] void raise_malformed() const;
  [[noreturn]] void raise_unknown_entity(std::string_view name) const;
  void check_entities_of_tag() const;
  void end_document();
  std::string_view event_and_rest() const;

  std::string file_name_;
  Input input_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> expat_;
  std::exception_ptr fault_;
  int level_ = 0;
  std::uint64_t bytes_since_event_ = 0;
  std::uint64_t lines_before_ = 0;
  bool has_begun_ = false;  // The document in hand has had more than white space.
  bool has_had_element_ = false;
  bool has_doctype_ = false;
  bool is_stopped_ = false;
  std::string rest_;  // What follows a document that has ended.
  std::set<std::string, std::less<>> entities_;
};

}  // namespace headrace::xml
