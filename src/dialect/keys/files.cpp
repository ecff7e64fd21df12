// The keys of schemas, Sources and Sinks. Each format adds its own.
#include <algorithm>
#include <deque>

#include "dialect/keys/table.h"
#include "format/file_format.h"

namespace headrace::dialect {
namespace {

constexpr Key kRefusedTypes[] = {
    refused("numeric", "a column's type must be concrete", "use `int`, `float` or `decimal`",
            "E158"),
};
constexpr Shape kTypeName = {.form = Shape::Form::Type, .keys = kRefusedTypes};
constexpr Key kNullable[] = {must("nullable", kTypeName, "the type of the values that are there")};

constexpr Key kColumn[] = {
    must("name", kText, "what CXL and the output call the column"),
    must("type", kEither<kTypeName, kBlock<"a type", kNullable>>,
         "such as `string`, `nullable(date)`, `decimal(12, 2)` or `list(int)`"),
    may("source_name", kText, "the column's name in the file, if that differs"),
    may("literal_name", kFlag, "the dots in its name open no objects in a JSON output"),
    may("format", kText, "the strftime pattern of a date or a date_time"),
    may("precision", kInteger<1, 38>, "the most digits that a decimal may have"),
    may("scale", kInteger<0, 38>, "a decimal's digits after the point"),
    may("unit", kChoice<"us s ms ns">, "the unit of a date_time in a Parquet or Arrow file"),
    may("utc", kFlag, "a Parquet or Arrow file marks the date_time as UTC"),
    may("zone", kText, "the date_time's zone, in which text without an offset is read"),
    may("inferred", kFlag, "a value that would lose something by the type, such as `007`, fails"),
    may("multiple", kFlag, "the column holds an array of values of its type"),
    may("required", kFlag, "a null or empty value fails the row"),
    may("optional", kFlag, "a file may lack the column, which is then null"),
    may("null_values", kList<kText>, "in place of the Source's `null_values`"),
    may("default", kText, "read in place of a missing or empty value"),
    may("enum", kList<kText, 1>, "the only values allowed"),
    may("coerce", kFlag, "only `true`: every value is read as its declared type"),
    may("long_unique", kFlag, "a storage hint, with no effect"),
    may("start", kInteger<0, kMaxRecordLength>,
        "fixed-width: the field's offset, by default the end of the one before"),
    may("width", kInteger<1, kMaxRecordLength>, "fixed-width: the field's size"),
    may("end", kInteger<1, kMaxRecordLength>,
        "fixed-width: the offset after the field, in place of `width`"),
    may("justify", kChoice<"left right">,
        "fixed-width: where the value stands, by default on the right for a number"),
    may("pad", kText, "fixed-width: the character that fills the field, by default a space"),
    may("trim", kFlag, "fixed-width: whether the padding is removed on reading"),
    may("truncation", kChoice<"error warn silent">,
        "fixed-width: what writing a value that is too long does"),
    refused("path", "a column is found by its name",
            "for a column with another name in the file, use `source_name`"),
};

constexpr Key kSortKeys[] = {
    must("field", kText, "the field to sort by"),
    may("order", kChoice<"asc desc">, "the direction"),
    may("null_order", kChoice<"last first drop">, "where rows with a null go"),
};

constexpr Key kRefusedFormats[] = {
    refused("edifact", lacks::kEdi),
    refused("x12", lacks::kEdi),
    refused("hl7", lacks::kEdi),
    refused("swift", lacks::kEdi),
};

constexpr Key kRefusedTransports[] = {refused("rest", lacks::kRest)};
constexpr Shape kTransportName = choice("file", kRefusedTransports);
constexpr Key kTransport[] = {must("kind", kTransportName, "where the rows come from")};

constexpr Key kFiles[] = {
    may("sort_by", kChoice<"name created modified">, "what puts the files in sequence"),
    may("sort_order", kChoice<"asc desc">, "the direction of that sequence"),
    may("take_first", kCount, "read only the first so many files"),
    may("take_last", kCount, "read only the last so many files"),
    may("recursive", kFlag, "also look in folders below"),
    may("on_no_match", kChoice<"error warn skip">, "what to do if no file matches"),
};

constexpr Key kOnUnmapped[] = {
    must("mode", kChoice<"auto_widen drop reject">, "carry them along, drop them, or fail"),
};

constexpr Key kNewFilesOnly[] = {
    may("job", kText, "the name under which the files are recorded"),
    may("per_run", kEither<kFlag, kList<kText, 1>>,
        "nodes that are meant to see only one run's rows"),
    may("on_changed_file", kChoice<"error read skip">, "if a file has changed since it was read"),
    may("on_changed_job", kChoice<"error continue">, "if the job has changed since its last run"),
};

constexpr Key kSource[] = {
    may("transport", kEither<kTransportName, kBlock<"`transport`", kTransport>>, "always `file`"),
    refused("watermark", lacks::kTimeWindows),
    refused("envelope", lacks::kEnvelopes),
    refused("resource", lacks::kResources, "name the file with `path`"),
    refused("array_paths", "the key is retired",
            "use `split_to_rows`, `split_values`, or a column's `multiple: true`", "E360"),
    may("name", kText, "no effect: the node's name is used"),
    may("path", kText, "one file, a folder of files, or `-` for standard input"),
    may("paths", kList<kText, 1>, "several files"),
    may("glob", kText, "the files that match a pattern with `*`, `?`, `[a-z]` and `**`"),
    may("regex", kText, "the files whose paths match a regular expression"),
    may("member", kText, "a pattern for the files to read in a zip archive"),
    may("max_expansion", kPositive,
        "how many times its size an archive or a workbook may unpack to"),
    may("exclude", kList<kText>, "patterns of files to leave out"),
    may("modified_after", kText, "a time, or an age such as `3d`"),
    may("modified_before", kText, "a time, or an age such as `3d`"),
    may("min_size", kText, "leave out smaller files, such as `1KB`"),
    may("max_size", kText, "leave out larger files, such as `2GB`"),
    may("files", kBlock<"`files`", kFiles>, "the sequence and number of the files"),
    may("new_files_only", kEither<kFlag, kBlock<"`new_files_only`", kNewFilesOnly>>,
        "read only the files that the job has not yet committed to its Delta table"),
    may("version", kCount, "delta: the version to read, by default the latest"),
    may("uri", kText, "database: where it is, as `postgresql://host/name` or `sqlite:///file`"),
    may("driver", kText, "database: an ADBC driver's name or path, if `uri` does not show it"),
    may("table", kText, "database: the table or view to read"),
    may("query", kText, "database: a SELECT in its own SQL, in place of `table`"),
    may("schema", kSchema, "a list of `{name, type}` columns, or the path of a file with one"),
    may("partitioned", kFlag, "whether `key=value` folders give columns"),
    may("sort_order", kList<kSortField>, "the order of each file's rows, which is verified"),
    may("on_unsorted", kChoice<"warn error">, "sort a file that is out of order, or fail"),
    may("min_rows", kCount, "the run fails if the Source has fewer rows"),
    may("correlation_key", kEither<kText, kList<kText, 1>>, "rows that share it fail together"),
    may("on_unmapped", kBlock<"`on_unmapped`", kOnUnmapped>, "what becomes of undeclared columns"),
    may("dlq_granularity", kChoice<"record document">, "a failure rejects its row, or its file"),
    may("_notes", kAnything, "for other tools"),
};

constexpr Key kRefusedSinkOptions[] = {refused("envelope", lacks::kEnvelopes)};

constexpr Key kSplit[] = {
    may("max_records", kPositive, "the rows in each file"),
    may("max_bytes", kText, "the size of each file, such as `10M`"),
    may("group_key", kText, "never split between rows that share this field's value"),
    may("naming", kText, "the files' names, by default `{stem}_{seq:04}.{ext}`"),
    may("repeat_header", kFlag, "give each CSV file the header"),
    may("oversize_group", kChoice<"warn error allow">, "if one group exceeds a limit"),
};

constexpr Key kRefusedMeta[] = {
    refused("true", "Headrace writes no lineage or `.meta.json` files")};
constexpr Key kRefusedEnvelope[] = {refused("true", lacks::kEnvelopes)};
constexpr Shape kWriteMeta = choice("false", kRefusedMeta);
constexpr Shape kReconstructEnvelope = choice("false", kRefusedEnvelope);

constexpr Key kSink[] = {
    may("write_meta", kWriteMeta, "only `false`"),
    may("reconstruct_envelope", kReconstructEnvelope, "only `false`"),
    may("name", kText, "no effect: the node's name is used"),
    may("path", kText, "the file to write, or `-` for standard output"),
    may("uri", kText, "database: where it is, as `postgresql://host/name` or `sqlite:///file`"),
    may("driver", kText, "database: an ADBC driver's name or path, if `uri` does not show it"),
    may("table", kText, "database: the table to write"),
    may("mode", kChoice<"create append replace merge">,
        "database and delta: what to do if the table exists"),
    may("key", kEither<kText, kList<kText, 1>>,
        "database and delta: the columns by which rows are merged"),
    may("delete_when", kText, "delta: a CXL condition for the rows that remove their key"),
    may("on_duplicate", kChoice<"error first last">,
        "delta: which new row wins if several share a key"),
    may("sequence_by", kText, "delta: of the rows with one key, the greatest in this column wins"),
    may("on_schema_change", kChoice<"error add_columns replace">,
        "delta: if the job's columns are not the table's"),
    may("include_unmapped", kFlag, "also write the columns that were not emitted or mapped"),
    may("include_correlation_keys", kFlag, "also write the hidden correlation columns"),
    // A map is read only to show how to write it as a list.
    may("mapping", kEither<kList<kEither<kText, kMap<kText>>>, kMap<kText>>,
        "the first columns, each `name` or `new_name: name`"),
    may("exclude", kList<kText>, "columns to leave out"),
    may("schema", kSchema, "the types, formats and rules of written columns"),
    may("sort_order", kList<kSortField>, "sort the rows before writing"),
    may("row_order", kChoice<"preserve any">, "`any` writes rows as they are ready"),
    may("if_exists", kChoice<"overwrite error unique_suffix replace_all">,
        "what to do if the file or the partition exists"),
    may("unique_suffix_width", kInteger<0, 20>, "the least digits of that suffix"),
    may("partition_by", kEither<kText, kList<kText, 1>>,
        "write a `key=value` folder for each value"),
    may("split", kBlock<"`split`", kSplit>, "write several files of limited size"),
    may("correlation_fanout_policy", kFanoutPolicy, "always `any`"),
    may("_notes", kAnything, "for other tools"),
};

constexpr Key kSchemaKinds[] = {
    refused("discriminator", lacks::kMultiRecord),
    refused("records", lacks::kMultiRecord),
    refused("generated", lacks::kEdi, {}, "E159"),
};

/// The keys of a Source or a Sink: `type`, those that all formats share, and those of each.
class FileNodeKeys {
 public:
  struct Common {
    std::string_view noun;
    std::span<const Key> config;
    std::span<const Key> options = {};
    std::string_view other_types = {};
  };

  template <class FormatKey>
  FileNodeKeys(const Common& common, std::span<const FormatKey> FormatTraits::* table)
      : options_(std::from_range, common.options) {
    std::vector<std::string> types;
    for (const FileFormat* format : all_formats()) types.emplace_back(format->name);
    if (!common.other_types.empty()) types.emplace_back(common.other_types);
    type_shape_ = choice(keep(join(types, " ")), kRefusedFormats);
    config_ = {may("type", type_shape_, "the format, by default that of the file's extension")};
    config_.append_range(common.config);
    config_.push_back(may("options", options_shape_, "details of the format"));
    for (const FileFormat* format : all_formats()) {
      for (const FormatKey& key : format->*table) add(key, table);
    }
    options_shape_ = block(keep(formatted("{}'s `options`", common.noun)), options_);
    shape = block(keep(formatted("{}'s `config`", common.noun)), config_);
  }

  Shape shape;

 private:
  template <class FormatKey>
  void add(const FormatKey& key, std::span<const FormatKey> FormatTraits::* table) {
    std::vector<Key>& keys = key.level == KeyLevel::Options ? options_ : config_;
    const auto known = std::ranges::find(keys, key.name, &Key::name);
    HEADRACE_CHECK(known == keys.end() || known->shape == &key.shape);
    if (known != keys.end() || key.description.empty()) return;
    const std::string formats = format_titles([&](const FileFormat& format) {
      return std::ranges::any_of(format.*table, [&](const FormatKey& each) {
        return each.name == key.name && !each.description.empty();
      });
    });
    keys.push_back(may(key.name, key.shape, keep(formatted("{}: {}", formats, key.description))));
  }
  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  std::deque<std::string> texts_;
  std::vector<Key> config_;
  std::vector<Key> options_;
  Shape type_shape_;
  Shape options_shape_;
};

const FileNodeKeys kSourceKeys({"a Source", kSource, {}, "memory database delta"},
                               &FormatTraits::source_keys);
const FileNodeKeys kSinkKeys({"a Sink", kSink, kRefusedSinkOptions, "database delta"},
                             &FormatTraits::sink_keys);

}  // namespace

constexpr Shape kColumns = {
    .form = Shape::Form::List, .keys = kSchemaKinds, .item = &kBlock<"a column", kColumn>};
constexpr Shape kSchema = kEither<kColumns, kText>;
constexpr Shape kSortField = kEither<kText, kBlock<"a sort field", kSortKeys>>;
const Shape kSourceConfig = kSourceKeys.shape;
const Shape kSinkConfig = kSinkKeys.shape;

}  // namespace headrace::dialect
