#include "format/xml/parser.h"

// It has the header declare the limits on entities.
#define XML_GE 1
#include <expat.h>

#include <algorithm>
#include <utility>

#include "format/adaptation.h"
#include "format/byte_source.h"

namespace headrace::xml {
namespace {

constexpr int kMaxAmplification = 10;

}  // namespace

std::string_view Attributes::operator[](std::string_view name) const {
  for (const char* const* pair = pairs; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == name) return pair[1];
  }
  return {};
}

/// No exception may pass through expat.
struct Parser::Handlers {
  static void guarded(void* self, const auto& handle) noexcept {
    Parser& parser = *static_cast<Parser*>(self);
    if (parser.is_stopped_) return;
    parser.bytes_since_event_ = 0;
    try {
      handle(parser);
    } catch (...) {
      parser.fault_ = std::current_exception();
      parser.is_stopped_ = true;
    }
    if (parser.is_stopped_) XML_StopParser(parser.expat_.get(), XML_FALSE);
  }

  static void start(void* self, const char* name, const char** attributes) {
    guarded(self, [&](Parser& parser) {
      if (++parser.level_ > kMaxLevels)
        parser
            .error(formatted("nests more than {} levels of elements, the limit", kMaxLevels),
                   "E660")
            .raise();
      if (parser.has_doctype_ && *attributes != nullptr) parser.check_entities_of_tag();
      parser.start(name, {attributes});
    });
  }

  static void end(void* self, const char* /*name*/) {
    guarded(self, [](Parser& parser) {
      parser.end();
      if (--parser.level_ == 0 && parser.input_ == Input::Utf8Sequence) parser.end_document();
    });
  }

  static void text(void* self, const char* part, int size) {
    guarded(self, [&](Parser& parser) { parser.text({part, static_cast<std::size_t>(size)}); });
  }

  static void doctype(void* self, const char* /*name*/, const char* /*system*/, const char* /*id*/,
                      int /*has_subset*/) {
    static_cast<Parser*>(self)->has_doctype_ = true;
  }

  static void entity(void* self, const char* name, int is_parameter, const char* /*value*/,
                     int /*size*/, const char* /*base*/, const char* /*system*/, const char* /*id*/,
                     const char* /*notation*/) {
    guarded(self, [&](Parser& parser) {
      if (is_parameter == 0) parser.entities_.emplace(name);
    });
  }

  static void skipped_entity(void* self, const char* name, int is_parameter) {
    guarded(self, [&](const Parser& parser) {
      if (is_parameter == 0) parser.raise_unknown_entity(name);
    });
  }

  static int external_entity(XML_Parser /*parser*/, const char* /*context*/, const char* /*base*/,
                             const char* /*system*/, const char* /*id*/) {
    return XML_STATUS_ERROR;
  }
};

Parser::Parser(std::string file_name, Input input)
    : file_name_(std::move(file_name)),
      input_(input),
      expat_(XML_ParserCreate(nullptr), XML_ParserFree) {
  if (!expat_) throw std::bad_alloc();
  begin_document();
}

Parser::~Parser() = default;

void Parser::begin_document() {
  XML_Parser expat = expat_.get();
  XML_ParserReset(expat, input_ == Input::Document ? nullptr : "UTF-8");
  XML_SetUserData(expat, this);
  XML_SetElementHandler(expat, Handlers::start, Handlers::end);
  XML_SetCharacterDataHandler(expat, Handlers::text);
  XML_SetStartDoctypeDeclHandler(expat, Handlers::doctype);
  XML_SetEntityDeclHandler(expat, Handlers::entity);
  // Without these two, expat would leave out an entity that it has no text for.
  XML_SetSkippedEntityHandler(expat, Handlers::skipped_entity);
  XML_SetExternalEntityRefHandler(expat, Handlers::external_entity);
  XML_SetBillionLaughsAttackProtectionMaximumAmplification(expat, kMaxAmplification);
  is_stopped_ = has_doctype_ = false;
  has_begun_ = input_ == Input::Document;
  entities_.clear();
}

void Parser::parse(std::string_view bytes, bool is_last) {
  // Each document that ends costs a copy of what is left of its slice.
  constexpr std::size_t kSlice = std::size_t{16} << 10;
  do {
    const std::string_view slice = bytes.substr(0, kSlice);
    bytes.remove_prefix(slice.size());
    const bool ends = is_last && bytes.empty();
    for (bool is_done = feed(slice, ends); !is_done;) {
      begin_document();
      is_done = feed(std::exchange(rest_, {}), ends);
    }
  } while (!bytes.empty());
}

/// Returns false if a document has ended, and left the rest for the next.
bool Parser::feed(std::string_view bytes, bool is_last) {
  if (!has_begun_) {
    // expat allows nothing before a declaration.
    const std::size_t blank = std::min(bytes.find_first_not_of(kSpace), bytes.size());
    lines_before_ += std::ranges::count(bytes.substr(0, blank), '\n');
    bytes.remove_prefix(blank);
    has_begun_ = !bytes.empty();
  }
  bytes_since_event_ += bytes.size();
  if (bytes_since_event_ > kMaxRowBytes)
    error(formatted("has a tag or comments of more than {}, the limit", byte_size(kMaxRowBytes)),
          "E660")
        .raise();
  const XML_Status status =
      XML_Parse(expat_.get(), bytes.data(), static_cast<int>(bytes.size()), is_last ? 1 : 0);
  if (fault_) std::rethrow_exception(fault_);
  if (is_stopped_) return false;
  const bool is_after_last =
      has_had_element_ && level_ == 0 && XML_GetErrorCode(expat_.get()) == XML_ERROR_NO_ELEMENTS;
  if (status == XML_STATUS_ERROR && !is_after_last) raise_malformed();
  return true;
}

std::string_view Parser::event_and_rest() const {
  int offset = 0;
  int size = 0;
  const char* const held = XML_GetInputContext(expat_.get(), &offset, &size);
  HEADRACE_CHECK(held != nullptr);
  return {held + offset, held + size};
}

void Parser::end_document() {
  const auto tag = static_cast<std::size_t>(XML_GetCurrentByteCount(expat_.get()));
  rest_ = event_and_rest().substr(tag);
  lines_before_ += XML_GetCurrentLineNumber(expat_.get()) - 1;
  is_stopped_ = has_had_element_ = true;
}

/// If a DTD was not loaded, expat drops an unknown entity from an attribute without a word.
void Parser::check_entities_of_tag() const {
  constexpr std::string_view kBuiltIn[] = {"amp", "lt", "gt", "quot", "apos"};
  std::string_view tag = event_and_rest().substr(0, XML_GetCurrentByteCount(expat_.get()));
  while (tag.contains('&')) {
    tag.remove_prefix(tag.find('&') + 1);
    const std::string_view name = tag.substr(0, tag.find(';'));
    if (!name.starts_with('#') && !std::ranges::contains(kBuiltIn, name) &&
        !entities_.contains(name))
      raise_unknown_entity(name);
  }
}

Diagnostic Parser::error(std::string_view fault, std::string_view code) const {
  return file_error(
      file_name_,
      formatted("{}, in line {}", fault, lines_before_ + XML_GetCurrentLineNumber(expat_.get())),
      code);
}

void Parser::raise_unknown_entity(std::string_view name) const {
  error(formatted("uses the entity `&{};`, which it does not define", printable(name)))
      .note("an external DTD is never loaded")
      .help("define it in the document, or write the character itself")
      .raise();
}

void Parser::raise_malformed() const {
  const XML_Error code = XML_GetErrorCode(expat_.get());
  switch (code) {
    case XML_ERROR_NO_MEMORY: error("needs far more memory than its size allows", "E660").raise();
    case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
      error(
          formatted("has entities that expand it more than {} times, the limit", kMaxAmplification),
          "E660")
          .raise();
    case XML_ERROR_EXTERNAL_ENTITY_HANDLING:
      error("refers to an external entity, which is never loaded").raise();
    case XML_ERROR_NO_ELEMENTS:
      if (level_ == 0) file_error(file_name_, "is empty: it has no element").raise();
      [[fallthrough]];
    case XML_ERROR_UNCLOSED_TOKEN:
    case XML_ERROR_PARTIAL_CHAR:
    case XML_ERROR_UNCLOSED_CDATA_SECTION:
      error("is cut short: it ends before its XML is complete")
          .help("copy the file again, or wait for the program that writes it")
          .raise();
    default: break;
  }
  Diagnostic fault = error(formatted("is not well-formed XML: {}", XML_ErrorString(code)));
  if (code == XML_ERROR_INVALID_TOKEN && input_ == Input::Utf8Sequence) {
    fault.help("`&` and `<` in text must be written `&amp;` and `&lt;`")
        .help(
            "if the file is not in UTF-8 or in what it declares, set `encoding` in the Source's "
            "`options`");
  }
  fault.raise();
}

}  // namespace headrace::xml
