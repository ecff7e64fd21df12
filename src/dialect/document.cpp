#include "dialect/document.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cctype>

#include "column/parse.h"
#include "dialect/keys/table.h"

namespace headrace::dialect {
namespace {

bool is_control(unsigned char letter) { return letter < ' ' || letter == 0x7F; }

constexpr std::string_view kNameSigns = "_-./ ";
constexpr std::string_view kCodeSigns = "_-./ ()*+=<>";

/// Whether it is this text without quotes too, and no number, flag or null.
bool is_plain(std::string_view text, std::string_view signs = kCodeSigns) {
  const auto is_safe = [signs](unsigned char letter) {
    return std::isalnum(letter) != 0 || signs.contains(static_cast<char>(letter));
  };
  if (text.empty() || text.back() == ' ' || !std::ranges::all_of(text, is_safe)) return false;
  const bool is_word = std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_';
  return (is_word || text[0] == '/') && !parse_bool(text) && !is_null_word(text);
}

/// Whether a `|` block gives it back.
bool is_block(std::string_view text) {
  const auto is_odd = [](unsigned char letter) {
    return letter >= 0x80 || (is_control(letter) && letter != '\n');
  };
  return text.ends_with('\n') && !text.ends_with("\n\n") && text[0] != ' ' && text[0] != '\n' &&
         std::ranges::none_of(text, is_odd);
}

bool holds_only_scalars(const Yaml& value) {
  const auto is_short = [](const Yaml& part) {
    constexpr std::size_t kLongest = 40;
    return part.is_scalar() && part.text.size() <= kLongest && !part.text.contains('\n');
  };
  return std::ranges::all_of(value.items, is_short) &&
         std::ranges::all_of(value.entries, is_short, &Yaml::Entry::value);
}

void write_scalar(const Yaml& value, YAML::Emitter& out) {
  if (is_block(value.text)) {
    // The emitter ends the last line.
    out << YAML::Literal << value.text.substr(0, value.text.size() - 1);
  } else if (value.quoted && !is_plain(value.text)) {
    out << YAML::DoubleQuoted << value.text;
  } else {
    out << value.text;
  }
}

void write(const Yaml& value, YAML::Emitter& out) {
  if (value.is_scalar()) return write_scalar(value, out);
  if (!value) {
    out << YAML::Null;
    return;
  }
  out << (holds_only_scalars(value) ? YAML::Flow : YAML::Block);
  const bool is_list = value.form == Yaml::Form::List;
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (const Yaml& item : value.items) write(item, out);
  for (const auto& [key, item] : value.entries) {
    out << YAML::Key;
    if (!is_plain(key.text)) out << YAML::DoubleQuoted;
    out << key.text << YAML::Value;
    write(item, out);
  }
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

/// The shape of the value under `key`. Null if there is none, so that look-ups chain.
const Shape* under(const Shape* shape, std::string_view key) {
  const Key* const found = shape != nullptr ? shape->find(key) : nullptr;
  return found != nullptr ? found->shape : nullptr;
}

}  // namespace

void check_document(const Yaml& document) { check_shape(document, kPipelineFile, {"the job"}); }

std::string document_text(const Yaml& document) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  write(document, out);
  return without_variables({out.c_str(), out.size()}) + '\n';
}

std::string scalar_text(std::string_view text) {
  // Some readers take these for line ends or refuse them, or they cannot be told from a space.
  constexpr std::string_view kUnseen[] = {"\x7F", "\u2028", "\u2029", "\u202F"};
  YAML::Emitter out;
  if (!is_plain(text, kNameSigns)) out << YAML::DoubleQuoted;
  if (std::ranges::any_of(kUnseen, [&](std::string_view each) { return text.contains(each); }))
    out << YAML::EscapeNonAscii;
  out << std::string(text);
  return {out.c_str(), out.size()};
}

std::string without_variables(std::string text) {
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3)) {
    text.insert(at, 1, '$');
  }
  return text;
}

bool is_read_option(std::string_view key) {
  return under(&kSourceConfig, "options")->find(key) != nullptr;
}
bool is_write_option(std::string_view key) {
  return under(&kSinkConfig, "options")->find(key) != nullptr;
}

bool is_setting(std::string_view type, std::string_view key) {
  const Shape* const config = under(under(kNodes.item, type), "config");
  // A composition's keys are its own parameters.
  if (config == nullptr || config->form != Shape::Form::Block) return true;
  return under(config, key) != nullptr || under(under(config, "options"), key) != nullptr;
}

}  // namespace headrace::dialect
