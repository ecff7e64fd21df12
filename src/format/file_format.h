// All that the engine knows of a file format. Each format is one such object, in a folder of its
// own, and `formats.cpp` lists them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "column/value.h"
#include "config/shape.h"
#include "config/yaml.h"
#include "format/options.h"
#include "format/reader.h"
#include "format/typed/stored_column.h"
#include "format/writer.h"

namespace headrace {

// A key of a Source or a Sink that belongs to a format. Its one declaration checks the YAML, gives
// the JSON Schema, fills the format's options, and writes back what inference has found.

/// Sends a format's own struct of options to another process.
struct OptionCodec {
  const std::type_info& type;
  void (*put)(const std::any& own, Serialiser& out);
  std::any (*take)(Deserialiser& in);
};

/// Moves a value between YAML and a member. `Into` makes one. It is empty for a key with no effect.
template <class Options>
struct OptionMember {
  void (*read)(const config::Yaml::Entry&, const config::Shape&, Options&) = nullptr;
  /// Gives null for a value that is absent, or of a type that inference never sets.
  Value (*show)(const Options&, const config::Shape&) = nullptr;
  const OptionCodec* codec = nullptr;  ///< For the member's struct, if that is the format's own.
};

/// Whether a key stands under `options`, or beside it in the node's `config`.
enum class KeyLevel : std::uint8_t { Options, Config };

/// Formats that declare the same key must give it the same shape.
template <class Options>
struct OptionKey {
  std::string_view name;
  const config::Shape& shape;
  /// One line. Empty for a key of another format that this one accepts and ignores.
  std::string_view description;
  OptionMember<Options> member = {};
  KeyLevel level = KeyLevel::Options;
  /// Of the error for using the key with a format that lacks it.
  std::string_view code = "E444";
};

using SourceKey = OptionKey<ReadOptions>;
using SinkKey = OptionKey<WriteOptions>;

namespace infer {
struct Inference;
}

struct Extension {
  std::string_view ending;  ///< In lower case, with its dot.
  /// The option that the ending stands for where no `type` is written, if any.
  std::string_view key = {};
  std::string_view value = {};
};

/// What a file with a schema says of itself.
struct FileStatistics {
  struct OfColumn {
    StoredColumn column;
    /// Only for a column that is not nested.
    std::optional<std::uint64_t> nulls = {};
    /// As in `ColumnRange`.
    Value least = {};
    Value most = {};
  };

  std::uint64_t rows = 0;
  std::vector<OfColumn> columns;
};

/// The memory that a format's library takes outside the engine's accounts.
struct FormatMemory {
  std::uint64_t library = 0;          ///< Once in a process.
  std::uint64_t per_read_column = 0;  ///< For each worker.
  std::uint64_t per_writer = 0;
  std::uint64_t per_written_column = 0;
  std::uint64_t per_writing_worker = 0;
  /// For each scalar, at any depth, that is read or written. No disk can take its place.
  std::uint64_t least_per_scalar = 0;
};

struct FormatTraits {
  std::string_view name;    ///< The `type` of a Source or a Sink: "csv".
  std::string_view title;   ///< For messages: "CSV".
  std::string_view a_file;  ///< For messages: "a CSV file".
  std::span<const Extension> extensions;
  std::span<const SourceKey> source_keys = {};
  std::span<const SinkKey> sink_keys = {};
  FormatMemory memory = {};

  // A file names its columns in one of these four ways.

  /// It declares their names and types, which planning reads. A Sink stores both.
  bool has_schema = false;
  /// It lists their names once, so that all its rows have the same undeclared columns.
  bool has_header = false;
  /// Each row names its own values. It may leave out a null, and a dotted name is a nested key.
  bool has_keyed_rows = false;
  /// It does not, and the schema gives each its `field`.
  bool has_fixed_fields = false;

  /// It is read in sequence, so it may be a pipe or an archive, and in any encoding.
  bool is_text = false;
  /// Every value is read as bare text, which cannot nest.
  bool has_untyped_cells = false;
  /// A file is smaller than its values, and is never put in an archive.
  bool compresses_itself = false;
  /// A column that is not built is not read, and so not checked.
  bool skips_columns = false;
  /// The reader heeds `ReadRequest::may_be_wanted`.
  bool skips_rows = false;
  /// The reader of a split knows how many rows precede it.
  bool knows_row_numbers = false;
};

/// Stateless, and so thread-safe.
class FileFormat : public FormatTraits {
 public:
  constexpr explicit FileFormat(const FormatTraits& traits) : FormatTraits(traits) {}
  constexpr virtual ~FileFormat() = default;

  /// Both are called once the keys of `config` are read, for a file with that `ending`. They raise
  /// if the keys contradict each other.
  virtual void finish_source(const config::Yaml& /*config*/, std::string_view /*ending*/,
                             ReadOptions& /*options*/) const {}
  virtual void finish_sink(const config::Yaml& /*config*/, std::string_view /*ending*/,
                           WriteOptions& /*options*/) const {}

  // Reading.

  /// A format that `is_text` takes the file's bytes from `stream`, if there is one. A file that
  /// cannot be read at all raises an Error with ExitCode::Io, here or in a piece.
  virtual std::unique_ptr<FileReader> open(const InputFile& file, const ReadRequest& request,
                                           const SplitRequest& part, ByteStream stream) const = 0;
  /// Offsets at which rows probably start, each at or after one of `near`, which ascend. There are
  /// none if the file can only be read from its start, as when it is compressed.
  virtual std::vector<std::uint64_t> split_points(const InputFile& file, const ReadOptions& options,
                                                  std::span<const std::uint64_t> near) const = 0;
  /// The columns that a file declares, if the format `has_schema`.
  virtual std::vector<StoredColumn> read_schema(const InputFile& /*file*/) const { return {}; }
  /// Only the `lake_format` has them.
  virtual FileStatistics read_statistics(const InputFile& /*file*/) const { return {}; }

  /// Whether a declared column is found by its position, as the file has no names.
  virtual bool reads_by_position(const ReadOptions& /*options*/) const { return false; }
  /// Whether the author has left it open what the point in `1.234` means. Given the `start` of a
  /// file, it answers for that file.
  virtual bool may_doubt_point(const ReadOptions& /*options*/,
                               std::optional<std::string_view> /*start*/) const {
    return false;
  }

  // Inference. See `infer/infer.h`.

  /// Whether a file with that start and name is of this format. Text is decoded first.
  virtual bool recognises(std::string_view /*start*/, std::string_view /*name*/) const {
    return false;
  }
  /// Both add the columns to `given`, and the options that read them. `infer_reading` may take
  /// nothing for granted but the encoding, and leaves the trial to its caller. Unless they are
  /// overridden they find no columns.
  virtual infer::Inference infer_reading(const InputFile& file, const ReadOptions& given,
                                         std::uint64_t max_rows) const;
  virtual ReadOptions infer_columns(std::span<const InputFile> /*files*/, const ReadOptions& given,
                                    std::uint64_t /*max_rows*/) const {
    return given;
  }

  // Writing.

  /// Raises if the format cannot hold these columns with these options.
  virtual std::unique_ptr<Writer> make_writer(const WriteRequest& request) const = 0;
  /// Null if a file cannot be made from parts. The request outlives the joiner.
  virtual std::unique_ptr<PartJoiner> join_parts(const WriteRequest& /*request*/) const {
    return nullptr;
  }
  /// For a file that the engine names, as in a partition.
  virtual std::string_view ending_for(const WriteOptions& /*options*/) const {
    return extensions.front().ending;
  }
  /// Where the options name columns, so that they can follow a column that the Sink renames.
  virtual std::vector<Name*> column_names(WriteOptions& /*options*/) const { return {}; }
  /// Whether `Writer::check` can fail a row that holds no array or map.
  virtual bool may_refuse_scalars(const WriteRequest& /*request*/) const { return false; }
  /// Whether it can fail a row with `kJoinCollision`.
  virtual bool can_reject_rows(const WriteRequest& /*request*/) const { return false; }

  // Several Sinks may share a file that has sections, as a workbook has sheets.

  /// That of the Sink with these options. It is empty if the format has none.
  virtual std::string_view section_name(const WriteOptions& /*options*/) const { return {}; }
  /// Passes to `write` one file with all the sections.
  virtual void combine_sections(std::span<const Section> /*sections*/,
                                const ByteSink& /*write*/) const {}
};

/// As `FileFormat::open`, by the request's format.
inline std::unique_ptr<FileReader> open_reader(const InputFile& file, const ReadRequest& request,
                                               const SplitRequest& part = {},
                                               ByteStream stream = nullptr) {
  return request.options.format->open(file, request, part, std::move(stream));
}

std::span<const FileFormat* const> all_formats();
/// Null if there is none.
const FileFormat* format_named(std::string_view name);
/// Stands in for the format of a table in memory, which has a schema too.
const FileFormat& table_format();
/// That of the data files and checkpoints of a Delta table.
const FileFormat& lake_format();

/// "Parquet and Arrow", for the formats that `is_meant` picks.
std::string format_titles(const std::function<bool(const FileFormat&)>& is_meant,
                          std::string_view conjunction = "and");

}  // namespace headrace
