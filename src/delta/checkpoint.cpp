#include "delta/checkpoint.h"

#include <algorithm>

#include "base/clock.h"
#include "column/parse.h"
#include "delta/json.h"
#include "format/file_format.h"

namespace headrace::delta {
namespace {

constexpr std::size_t kActionsInBatch = 2048;

/// A column for each kind of action that is kept.
std::vector<Member> checkpoint_columns() {
  const Type text{Kind::String, true};
  const Type whole{Kind::Int, true};
  const Type small{.kind = Kind::Int, .nullable = true, .bits = 32};
  const Type flag{Kind::Bool, true};
  const Type texts = list_of(text);
  const Type pairs = map_of(text, text);
  return {
      {"txn", struct_of({{"appId", text}, {"version", whole}, {"lastUpdated", whole}})},
      {"add", struct_of({{"path", text},
                         {"partitionValues", pairs},
                         {"size", whole},
                         {"modificationTime", whole},
                         {"dataChange", flag},
                         {"stats", text},
                         {"tags", pairs}})},
      {"remove", struct_of({{"path", text}, {"deletionTimestamp", whole}, {"dataChange", flag}})},
      {"metaData", struct_of({{"id", text},
                              {"name", text},
                              {"description", text},
                              {"format", struct_of({{"provider", text}, {"options", pairs}})},
                              {"schemaString", text},
                              {"partitionColumns", texts},
                              {"createdTime", whole},
                              {"configuration", pairs}})},
      {"protocol", struct_of({{"minReaderVersion", small},
                              {"minWriterVersion", small},
                              {"readerFeatures", texts},
                              {"writerFeatures", texts}})}};
}

/// Without the fields that the type lacks.
Value known_fields(const Value& body, const Type& type) {
  if (!type.is_struct || body.is_null()) return body;
  Value::Map fields;
  for (const auto& [name, inner] : type.members())
    fields.emplace_back(name, known_fields(member(body, name), inner));
  return Value(std::move(fields));
}

class CheckpointWriter {
 public:
  CheckpointWriter(const std::string& root, const ByteSink& write) : root_(root), write_(write) {
    for (const auto& [name, type] : checkpoint_columns()) {
      request_.names.push_back(name);
      request_.types.push_back(type);
    }
    pending_.resize(request_.names.size());
    writer_ = lake_format().make_writer(request_);
    file_ = writer_->new_file(/*with_header=*/true);
    pass_on(file_->head());
  }

  void add(std::string_view kind, const Value& body) {
    for (std::size_t i = 0; i < pending_.size(); ++i)
      pending_[i].push_back(request_.names[i] == kind ? known_fields(body, request_.types[i])
                                                      : Value());
    if (++actions_ % kActionsInBatch == 0) flush();
  }

  std::uint64_t finish() {
    flush();
    pass_on(file_->tail());
    return actions_;
  }

 private:
  void flush() {
    OutputRows rows{pending_.front().size()};
    if (rows.size == 0) return;
    for (std::vector<Value>& values : pending_)
      rows.columns.push_back(Column::of(Kind::Map, std::exchange(values, {})));
    RowFailures failures;
    writer_->check(rows, failures);
    if (!failures.empty()) {
      unreadable_table(root_, "an action is malformed: " + printable(failures.all().front().value))
          .raise();
    }
    const std::unique_ptr<RowBuffer> buffer = writer_->new_buffer();
    buffer->add(rows, 0);
    pass_on(file_->append(*buffer, 0, rows.size));
  }

  void pass_on(std::string_view bytes) {
    write_(bytes);
    for (BlockJob& job : file_->take_jobs()) job()(write_);
  }

  const std::string& root_;
  const ByteSink& write_;
  WriteRequest request_{{lake_format()}};
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<FileWriter> file_;
  std::vector<std::vector<Value>> pending_;
  std::uint64_t actions_ = 0;
};

[[noreturn]] void refuse(const std::string& root, const InputFile& part, std::string_view why) {
  unreadable_table(root, formatted("its checkpoint {} {}", name_of(part.name), why)).raise();
}

void read_actions(const std::string& root, const InputFile& part, const ReadOptions& options,
                  const OnAction& on_action) {
  if (options.columns.empty()) return;
  const ReadRequest request{options, std::vector(options.columns.size(), true), false,
                            kActionsInBatch};
  const std::unique_ptr<FileReader> reader = open_reader(part, request);
  while (const std::unique_ptr<FilePiece> piece = reader->next_piece()) {
    piece->load([&](RowBlock& block) {
      for (std::size_t i = 0; i < options.columns.size(); ++i) {
        RowFailures failures;
        const Column actions = block.read(i, failures);
        if (!failures.empty())
          refuse(root, part, "is malformed: " + failures.all().front().message);
        for (std::size_t row = 0; row < block.size(); ++row) {
          if (!actions.is_null(row)) on_action(options.columns[i].name.text, actions.value(row));
        }
      }
    });
  }
}

}  // namespace

void read_checkpoint(const std::string& root, const InputFile& part, const OnAction& on_action) {
  if (part.size == 0) refuse(root, part, "is empty");
  const std::vector<Member> kept = checkpoint_columns();
  ReadOptions state{.format = lake_format()};
  ReadOptions tombstones = state;
  for (const auto& [name, type, lacking] : lake_format().read_schema(part)) {
    if (!std::ranges::contains(kept, name, &Member::name)) continue;
    if (!lacking.empty())
      refuse(root, part, "has a type that Headrace lacks: " + printable(lacking));
    (name == "remove" ? tombstones : state)
        .columns.push_back({.name = {name}, .type = type.or_null()});
  }
  read_actions(root, part, state, on_action);
  try {
    read_actions(root, part, tombstones, on_action);
  } catch (const Error& error) {
    // `deltalake` garbles these once a null partition is removed. No row depends on them.
    if (error.diagnostic().code != "E406") throw;
  }
}

bool is_checkpoint_due(const Snapshot& table, std::int64_t version) {
  constexpr std::int64_t kUsualInterval = 10;
  const std::int64_t interval = parse_int(table.setting("delta.checkpointInterval")).value_or(0);
  // A writer may leave out checkpoints, but not write them in another form than the table asks.
  const bool asks_other_form =
      table.is_on("delta.checkpoint.writeStatsAsStruct") ||
      lower_case(table.setting("delta.checkpoint.writeStatsAsJson")) == "false";
  return version > 0 && version % (interval > 0 ? interval : kUsualInterval) == 0 &&
         !asks_other_form;
}

std::uint64_t write_checkpoint(const Snapshot& table, const ByteSink& write) {
  const std::int64_t expired = (wall_clock_nanos() / 1'000'000) - table.retention_millis();
  CheckpointWriter out(table.root, write);
  out.add("protocol", table.protocol);
  out.add("metaData", table.metadata);
  for (const auto& [application, body] : table.transactions) out.add("txn", body);
  for (const DataFile& file : table.files) out.add("add", file.action);
  for (const auto& [path, body] : table.tombstones) {
    if (number_in(body, "deletionTimestamp").value_or(expired) >= expired) out.add("remove", body);
  }
  return out.finish();
}

}  // namespace headrace::delta
