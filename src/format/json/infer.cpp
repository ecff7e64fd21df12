// Infers the shape and the columns of JSON files. Strings may become dates, but never numbers.
#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "base/paths.h"
#include "format/encoding.h"
#include "format/infer/evidence.h"
#include "format/infer/infer.h"
#include "format/json/format.h"
#include "format/json/framing.h"
#include "format/json/tree.h"
#include "format/json/type_evidence.h"
#include "format/key_paths.h"
#include "storage/stores.h"

namespace headrace::json {
namespace {

using namespace infer;

constexpr std::size_t kJsonWindow = std::size_t{1} << 20;
/// Objects that are keyed by their data have no end of names.
constexpr std::size_t kMaxNames = 2000;

constexpr unsigned kNumbers = bit(Tag::Integer) | bit(Tag::Fraction);

/// The values of one flattened name.
struct Field {
  void add(const Node& node, TypeEvidence::Context& context) {
    tags |= bit(node.token.tag);
    if (node.token.tag == Tag::String) {
      const Text text = node.token.text();
      (text.empty() ? has_empty_text : has_text) = true;
      if (!text.empty()) dates.add(text);
    } else if ((bit(node.token.tag) & kNumbers) != 0) {
      numbers.add(node.token.text());
    } else if (node.token.tag == Tag::Array || is_map) {
      context.fractions = &numbers;
      nested.add(node.token, context);
    }
  }

  bool only_holds_objects() const { return (tags & ~bit(Tag::Null)) == bit(Tag::Object); }

  /// Returns a note, or nothing.
  std::string declare(ColumnSpec& column) const {
    const unsigned kinds = tags & ~(bit(Tag::Null) | bit(Tag::Object));
    if (kinds == bit(Tag::String)) {
      column.type.kind = Kind::String;
      return has_text && dates.fits() ? dates.declare(column) : "";
    }
    const std::optional<Type> number = numbers.type();
    if (kinds != 0 && (kinds & ~kNumbers) == 0 && number) {
      column.type = *number;
      return {};
    }
    column.type.kind = Kind::Any;
    if (kinds == bit(Tag::Bool)) column.type.kind = Kind::Bool;
    if (kinds == bit(Tag::Array) || (kinds == 0 && is_map)) column.type = nested.type();
    if (!numbers.fits_float() && (numbers.has_fraction() || !number)) {
      return "Some numbers here have more digits than a float, and are rounded if computed with.";
    }
    return std::popcount(kinds) > 1 ? "Its values are of several types." : "";
  }

  std::string name;
  unsigned tags = 0;
  std::uint64_t values = 0;
  std::uint64_t last_row = 0;
  bool has_empty_text = false;
  bool has_text = false;
  bool is_nested = false;
  /// Whether its objects are held whole, and not flattened.
  bool is_map = false;
  KeyCounts keys = {};
  TypeEvidence nested = {};
  /// The fractions inside arrays too.
  NumberEvidence numbers{'.'};
  DateEvidence dates;
};

class Fields {
 public:
  /// The objects under the names in `maps` are not flattened.
  explicit Fields(std::set<std::string> maps = {}) : maps_(std::move(maps)) {}

  void add_row(const Node& record) {
    ++rows_;
    add_members(record, nullptr);
  }

  /// With the names of further objects that are keyed by their data, if there are any.
  std::optional<std::set<std::string>> more_maps() const {
    std::set<std::string> maps = maps_;
    for (const Field& field : fields_) {
      const KeyCounts& keys = field.keys;
      if (!field.name.empty() && field.only_holds_objects() &&
          keys.distinct > KeyCounts::kManyKeys && keys.are_rare() &&
          (keys.look_like_ids() || fields_.size() == kMaxNames))
        maps.insert(field.name);
    }
    return maps.size() > maps_.size() ? std::optional(std::move(maps)) : std::nullopt;
  }

  std::uint64_t rows() const { return rows_; }

  void declare(Inference& found, bool prefers_floats = false) const {
    for (const Field& field : fields_) {
      if ((field.only_holds_objects() && !field.is_map) || field.name.empty()) continue;
      ColumnSpec& column = found.options.columns.emplace_back(Name{field.name});
      found.column_notes.push_back(field.declare(column));
      if (prefers_floats && column.type.kind == Kind::Decimal && field.numbers.has_fraction() &&
          field.numbers.fits_float()) {
        column.type = {Kind::Float};
      }
      column.type.nullable = column.type.kind == Kind::Any || field.values < rows_ ||
                             (field.has_empty_text && column.type.kind != Kind::String);
      if (field.name.contains('\\')) column.source_name = with_backslashes(field.name, "\\");
      column.literal_name = !field.is_nested && looks_like_path(field.name);
      if ((field.tags & bit(Tag::Array)) != 0) found.array_columns.push_back(field.name);
      found.has_maps |= field.is_map;
    }
    if (fields_.size() < kMaxNames) return;
    found.notes.push_back(formatted(
        "Only the first {} keys are declared. The others are carried as they are.", kMaxNames));
  }

 private:
  /// Rows mostly repeat their keys in one sequence, so the next field is tried first.
  Field* field_named(const std::string& name) {
    if (next_ >= fields_.size() || fields_[next_].name != name) {
      const auto known = places_.find(name);
      if (known == places_.end() && fields_.size() == kMaxNames) return nullptr;
      next_ = known == places_.end() ? fields_.size() : known->second;
      if (next_ == fields_.size()) add_field(name);
    }
    return &fields_[next_++];
  }

  void add_field(const std::string& name) {
    places_.emplace(name, fields_.size());
    Field& field = fields_.emplace_back(name);
    field.is_map = maps_.contains(name);
    if (field.is_map) field.nested.take_keys_for_data();
  }

  void add_members(const Node& object, Field* parent) {
    const std::size_t prefix = name_.size();
    if (parent != nullptr) ++parent->keys.objects;
    for (const Node& member : object) {
      name_ += member.key;
      const Tag tag = member.token.tag;
      Field* const field = field_named(name_);
      if (parent != nullptr) ++parent->keys.members;
      if (parent != nullptr && field != nullptr && field->tags == 0)
        parent->keys.add_distinct(member.key);
      const bool is_flattened = tag == Tag::Object && (field == nullptr || !field->is_map);
      if (field != nullptr) {
        field->add(member, context_);
        field->is_nested |= prefix > 0;
        const bool is_value = tag != Tag::Null && !is_flattened;
        if (is_value && std::exchange(field->last_row, rows_) != rows_) ++field->values;
      }
      if (is_flattened) {
        name_ += '.';
        add_members(member, field);
      }
      name_.resize(prefix);
    }
  }

  std::set<std::string> maps_;
  TypeEvidence::Context context_;
  std::deque<Field> fields_;
  std::map<std::string, std::size_t> places_;
  std::size_t next_ = 0;
  std::string name_;
  std::uint64_t rows_ = 0;
};

/// Passes over what is malformed, which the trial reports.
void add_file(const InputFile& file, const ReadRequest& request, std::uint64_t max_rows,
              Fields& fields) {
  const std::unique_ptr<ByteSource> bytes =
      decoded(open_bytes(file), request.options.encoding, file.name);
  const Framing framing = find_records(*bytes, Layout(file, request));
  CutState state{.depth = framing.depth};
  std::string unfinished;
  for (bool more = true; more && max_rows > 0 && unfinished.size() <= kMaxRowBytes;) {
    PendingChunk pending = bytes->next_chunk(kJsonWindow, /*headroom=*/0);
    Chunk chunk = pending.load();
    if (pending.last) chunk.append('\n');
    const Cuts cuts = Cutter(chunk.text(), framing).cut(state);
    TextArena arena;
    TreeParser parser(arena);
    for (Text record : cuts.records) {
      if (!unfinished.empty()) record = arena.copy(std::exchange(unfinished, {}).append(record));
      if (is_blank(record) || max_rows == 0) continue;
      --max_rows;
      record.remove_prefix(record.find_first_not_of(kWhiteSpace));
      if (!record.starts_with('{')) continue;
      if (const auto root = parser.parse(record)) fields.add_row(**root);
    }
    unfinished += cuts.rest;
    more = !pending.last && cuts.fault.empty();
  }
}

/// `add_all(Fields&)` reads the sample. That is done again if some objects turn out to be maps.
Fields find_fields(const auto& add_all) {
  constexpr int kMaxPasses = 4;
  Fields fields;
  for (int pass = 1;; ++pass) {
    add_all(fields);
    std::optional<std::set<std::string>> maps = fields.more_maps();
    if (!maps || pass == kMaxPasses) return fields;
    fields = Fields(*std::move(maps));
  }
}

void check_starts_as_json(const InputFile& file, std::string_view start) {
  if (start.find_first_not_of(kWhiteSpace) == start.find_first_of("[{")) return;
  file_error(file.name, "does not start with `[` or `{`")
      .note(formatted("it starts: {}", printable(start, 60)))
      .help("remove what stands before the JSON")
      .raise();
}

/// Walks through the first object, which may be cut short, and checks nothing.
class Outline {
 public:
  explicit Outline(std::string_view text) : text_(text) { walk_object(); }

  /// The keys that lead to the longest array of objects.
  const std::vector<std::string>& longest_array() const { return longest_; }
  std::size_t end() const { return at_; }

 private:
  /// The next byte that is not white space, or 0.
  char look() {
    at_ = std::min(text_.find_first_not_of(kWhiteSpace, at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  std::string_view take_string() {
    const std::size_t begin = ++at_;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    const std::string_view inside = text_.substr(begin, at_ - begin);
    at_ = std::min(at_ + 1, text_.size());
    return inside;
  }

  /// Stops at the comma or bracket that follows it.
  void skip_value() {
    for (std::size_t depth = 0; look() != '\0';) {
      const char byte = text_[at_];
      const bool closes = byte == '}' || byte == ']';
      if (depth == 0 && (closes || byte == ',')) return;
      if (byte == '{' || byte == '[') ++depth;
      if (closes) --depth;
      if (byte == '"') {
        take_string();
      } else {
        ++at_;
      }
    }
  }

  void walk_member() {
    constexpr std::size_t kDeepest = 8;
    const std::string& key = path_.back();
    const bool can_be_named = !key.empty() && key.find_first_of(".\\/") == std::string::npos;
    const char first = look();
    if (first == '{' && can_be_named && path_.size() < kDeepest) return walk_object();
    const std::size_t begin = at_;
    skip_value();
    if (first != '[' || !can_be_named || at_ - begin <= longest_size_) return;
    const std::size_t element = text_.find_first_not_of(kWhiteSpace, begin + 1);
    if (element == std::string_view::npos || text_[element] != '{') return;
    longest_ = path_;
    longest_size_ = at_ - begin;
  }

  void walk_object() {
    for (char before = look(); before == '{' || before == ','; before = look()) {
      ++at_;
      if (look() != '"') break;
      path_.emplace_back(take_string());
      if (look() == ':') ++at_;
      walk_member();
      path_.pop_back();
    }
    if (look() == '}') ++at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<std::string> path_;
  std::vector<std::string> longest_;
  std::size_t longest_size_ = 0;
};

/// Gives the options, without columns. A lone object is taken for a wrapper if it `may_wrap` and
/// holds an array of objects.
Inference read_json_start(std::string_view start, bool may_wrap) {
  start.remove_prefix(std::min(start.find_first_not_of(kWhiteSpace), start.size()));
  Inference found{.options = {.format = format()}};
  SourceOptions& options = own(found.options);
  if (start.starts_with('[')) {
    options.shape = JsonShape::Array;
    return found;
  }

  const Outline outline(start);
  const std::string_view rest = start.substr(outline.end());
  if (may_wrap && is_blank(rest) && !outline.longest_array().empty()) {
    found.options.record_path = outline.longest_array();
    found.notes.push_back(
        formatted("The rows are taken from the array `{}`. What stands beside it is not read.",
                  printable(join(outline.longest_array(), "."))));
    return found;
  }
  const bool fills_a_line =
      !start.substr(0, outline.end()).contains('\n') && is_blank(rest.substr(0, rest.find('\n')));
  options.shape = fills_a_line || !start.starts_with('{') ? JsonShape::Lines : JsonShape::Object;
  return found;
}

}  // namespace

ReadOptions JsonFormat::infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                                      std::uint64_t max_rows) const {
  Inference found{.options = given};
  const ReadRequest request{.options = given};
  const auto add_all = [&](Fields& fields) {
    FilesAhead ahead(files.size(), [&](std::size_t i) { return first_look(files[i], false); });
    for (std::size_t i = 0; i < files.size() && fields.rows() < max_rows; ++i) {
      ahead.reach(i);
      add_file(files[i], request, max_rows - fields.rows(), fields);
    }
  };
  find_fields(add_all).declare(found, /*prefers_floats=*/true);
  return found.options;
}

Inference JsonFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                    std::uint64_t max_rows) const {
  const std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  const std::string_view name = name_of(file.name);
  const bool by_lines = name.contains(".ndjson") || name.contains(".jsonl");
  const std::string_view start = text->peek(4 * kJsonWindow);
  if (!by_lines) check_starts_as_json(file, start);
  Inference found = read_json_start(start, !by_lines);
  found.options.encoding = given.encoding;
  // The reader always detects an array, so a pipeline need not say it.
  ReadOptions implied{.format = *given.format};
  own(implied).shape = JsonShape::Array;
  found.written_options = changed_options(implied, found.options);
  const ReadRequest request{.options = found.options};
  find_fields([&](Fields& fields) { add_file(file, request, max_rows, fields); }).declare(found);
  return found;
}

}  // namespace headrace::json
