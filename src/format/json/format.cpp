#include "format/json/format.h"

#include <ranges>

#include "base/paths.h"

namespace headrace::json {
namespace {

using namespace config;

std::vector<std::string> read_record_path(const Yaml::Entry& entry) {
  return dotted_path(entry.value.name(), "E363");
}

constexpr Extension kExtensions[] = {
    {".json"}, {".ndjson", "format", "ndjson"}, {".jsonl", "format", "ndjson"}};

constexpr SourceKey kSourceKeys[] = {
    {"format", kChoice<"array ndjson object">, "the file's layout, by default detected",
     Into<&SourceOptions::shape>()},
    {"record_path", kText, kRecordPathDescription,
     Into<&ReadOptions::record_path, read_record_path>()},
    {"repeated_keys", kChoice<"error last">,
     "a key with two values fails its row, or gives the last",
     Into<&SourceOptions::takes_last_of_repeated_keys>(), KeyLevel::Options, "E541"},
    {"lone_surrogates", kChoice<"error replace">,
     "half a surrogate pair fails its row, or is U+FFFD",
     Into<&SourceOptions::replaces_lone_surrogates>(), KeyLevel::Options, "E541"},
    kMaxIndexBytesKey,
    kEncodingKey,
    kSplitValuesKey,
    kSplitToRowsKey,
};

constexpr SinkKey kSinkKeys[] = {
    {"format", kChoice<"array ndjson">, "one array, or one object a line",
     Into<&SinkOptions::json_lines>()},
    {"non_finite", kChoice<"error as_null keep">, "what NaN and the infinities become",
     Into<&SinkOptions::non_finite>()},
    {"pretty", kFlag, "indent the objects", Into<&SinkOptions::pretty>()},
    {"preserve_nulls", kFlag, "write `null` instead of leaving the key out",
     Into<&SinkOptions::preserve_nulls>(), KeyLevel::Config},
    kUnusedIncludeHeaderKey,
};

}  // namespace

JsonFormat::JsonFormat()
    : TextFormat({.name = "json",
                  .title = "JSON",
                  .a_file = "a JSON file",
                  .extensions = kExtensions,
                  .source_keys = kSourceKeys,
                  .sink_keys = kSinkKeys,
                  .has_keyed_rows = true,
                  .is_text = true}) {}

void JsonFormat::finish_source(const Yaml& /*config*/, std::string_view /*ending*/,
                               ReadOptions& options) const {
  settle_split_values(options);
}

/// A CSV header such as `[id],[name]` starts with a bracket too.
bool JsonFormat::recognises(std::string_view start, std::string_view file) const {
  std::string marks;
  for (std::size_t at = 0; at < start.size() && marks.size() < 2; ++at) {
    if (static_cast<unsigned char>(start[at]) > ' ') marks += start[at];
  }
  if (marks == "{\"" || marks == "{}" || marks == "[{" || marks == "[]") return true;
  file.remove_suffix(compression_ending(file).size());
  return !marks.empty() && (file.ends_with("json") || file.ends_with(".jsonl"));
}

const JsonFormat& format() {
  static const JsonFormat kFormat;
  return kFormat;
}

}  // namespace headrace::json
