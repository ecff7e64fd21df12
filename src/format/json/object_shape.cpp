#include "format/json/object_shape.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/diagnostic.h"
#include "column/print.h"
#include "format/key_paths.h"
#include "format/text_rows.h"

namespace headrace::json {
namespace {

constexpr std::size_t kDeepestName = 64;

Diagnostic cannot_write(const WriteRequest& request, const std::string& columns,
                        std::string_view why) {
  return Diagnostic::error("E408", formatted("cannot write {} as JSON: {}", columns, why))
      .at(request.sink.span)
      .exits(ExitCode::Io);
}

}  // namespace

ObjectShape::ObjectShape(const WriteRequest& request, int depth)
    : request_(request), options_(own(request.options)), depth_(depth) {
  root_.after = text_.copy(line_break(depth) + '}');
  overhead_ = root_.after.size() + 1;
}

int ObjectShape::depth_of(std::string_view path) const {
  return depth_ + static_cast<int>(keys_of(path).size());
}

std::string ObjectShape::line_break(int depth) const {
  if (!options_.pretty) return {};
  return '\n' + std::string(2 * static_cast<std::size_t>(depth), ' ');
}

void ObjectShape::add(std::string_view name, std::string_view path, bool quoted) {
  Member* object = &root_;
  int depth = depth_;
  std::vector<std::string> keys = keys_of(path);
  if (keys.size() > kDeepestName) {
    cannot_write(request_, formatted("the column `{}`", printable(name)),
                 formatted("it nests deeper than {} levels", kDeepestName))
        .raise();
  }
  for (std::string& key : keys) {
    const bool is_last = &key == &keys.back();
    const auto known = std::ranges::find(object->members, key, &Member::key);
    ++depth;
    if (known == object->members.end()) {
      const char quote = quoted ? '"' : '\0';
      object = &add_member(*object, std::move(key), depth, is_last ? quote : '{');
    } else if (is_last || known->members.empty()) {
      raise_clash(name, *known);
    } else {
      object = &*known;
    }
  }
  names_.emplace_back(name);
}

/// `opening` is a brace, a quote, or zero for neither.
ObjectShape::Member& ObjectShape::add_member(Member& object, std::string key, int depth,
                                             char opening) {
  ByteWriter before;
  before.append(line_break(depth) + '"');
  append_json_escaped(key, before);
  before.append(options_.pretty ? "\": " : "\":");
  if (opening != '\0') before.append(opening);
  std::string after = opening == '"' ? "\"," : ",";
  if (opening == '{') after = line_break(depth) + "},";
  overhead_ += before.size() + after.size() + std::string_view("null").size();
  return object.members.emplace_back(Member{.key = std::move(key),
                                            .cell = names_.size(),
                                            .before = text_.copy(before.view()),
                                            .after = text_.copy(after)});
}

void ObjectShape::raise_clash(std::string_view name, const Member& earlier) const {
  const std::string_view other = names_[earlier.cell];
  const std::string_view deeper = earlier.members.empty() ? name : other;
  cannot_write(request_, formatted("both `{}` and `{}`", printable(other), printable(name)),
               "a dot in a name opens an object, so they need the same key")
      .help(formatted("rename or exclude one; if the dots are part of the key, name it `{}`",
                      printable(path_of_key(deeper))))
      .raise();
}

char* ObjectShape::write_members(const Member& object, const Text* cells, char* out) const {
  for (const Member& member : object.members) {
    if (!member.members.empty()) {
      char* const start = copy_text(out, member.before);
      char* const end = write_members(member, cells, start);
      // An object with nothing in it is left out, and its last comma always is.
      if (end != start) out = copy_text(end - 1, member.after);
    } else if (const Text cell = cells[member.cell]; cell.data() != nullptr) {
      const Text after = member.after;
      out = copy_text(copy_text(out, member.before), cell);
      std::memcpy(out, after.data(), 2);  // A comma, perhaps after a quote.
      out += after.size();
    } else if (options_.preserve_nulls) {
      const std::size_t quotes = member.after.size() - 1;
      out = copy_text(out, member.before) - quotes;
      out = std::ranges::copy(std::string_view("null,"), out).out;
    }
  }
  return out;
}

char* ObjectShape::write(const Text* cells, char* out) const {
  *out++ = '{';
  char* const end = write_members(root_, cells, out);
  if (end != out) return copy_text(end - 1, root_.after);
  *out++ = '}';
  return out;
}

}  // namespace headrace::json
