// Sources: files, whose schema may have to be inferred from their rows, and tables in memory.

#include <algorithm>
#include <utility>

#include "api/describe.h"
#include "api/files.h"
#include "api/job.h"
#include "api/planned_job.h"
#include "api/tables.h"
#include "column/type_spelling.h"
#include "dialect/document.h"
#include "dialect/inferred_schema.h"
#include "exec/kept/kept_table.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "format/file_selection.h"
#include "storage/input_file.h"

namespace headrace::api {
namespace {

std::string matcher_for(const Value& source) {
  const std::string* const path = source.get<std::string>();
  if (path == nullptr) return "paths";
  return is_glob(*path, "") ? "glob" : "path";
}

std::uint64_t rows_to_sample(const Value& length) {
  if (length.is_null()) return dialect::kInferredRows;
  const std::int64_t* const rows = length.get<std::int64_t>();
  if (rows != nullptr && *rows > 0) return static_cast<std::uint64_t>(*rows);
  Diagnostic::error("E451", "`infer_schema_length` must be a number of rows, at least 1").raise();
}

Frame scan(std::string name, const std::string& format, const Value& source, Map settings,
           const Place& at) {
  return describe(std::move(name), at, [&](const Description& call) {
    const FileFormat& known = *format_named(format);
    const bool can_infer = !known.has_schema;
    const Value overrides = can_infer ? take(settings, "schema_overrides") : Value();
    const Value length = can_infer ? take(settings, "infer_schema_length") : Value();
    expose_unknown_keys("source", settings);
    expand_settings(settings, dialect::is_read_option);
    // An ending such as `.ndjson` stands for an option only where no `type` is written.
    const std::string* const path = source.get<std::string>();
    if (path == nullptr || extension_in(*path, known).key.empty())
      settings.insert(settings.begin(), {"type", format});
    if (!source.is_null()) settings.insert(settings.begin(), {matcher_for(source), source});

    const bool infers = can_infer && find(settings, "schema") == nullptr;
    if (!infers && !overrides.is_null()) {
      Diagnostic::error("E451", "`schema_overrides` is for a scan without `schema`").raise();
    }
    if (!infers && !length.is_null()) {
      Diagnostic::error("E620", "`infer_schema_length` is for a scan without `schema`")
          .help("remove it")
          .raise();
    }
    const std::uint64_t rows = infers ? rows_to_sample(length) : 0;
    FrameNode node = call.draft(NodeKind::Source, std::move(settings), {});
    if (infers) {
      if (!overrides.is_null() && overrides.get<Map>() == nullptr)
        Diagnostic::error("E451", "`schema_overrides` must map names to types").raise();
      std::vector<Diagnostic> warnings;
      dialect::infer_schema(
          *find(node.entry, "config"), to_yaml_tree(column_list(overrides), call.span()), rows,
          {.warnings = warnings, .base_dir = node.base_dir, .now = {std::time(nullptr), 0}});
    }
    node.inferred_from = rows;
    return checked(std::move(node));
  });
}

/// `first` are the keys that say which table it is. Rows in memory come with their `table`.
NodeOutput add_table_source(const Description& call, const Map& first, Map settings,
                            std::shared_ptr<const MemoryTable> table = nullptr) {
  expose_unknown_keys("source", settings);
  expand_settings(settings, [](std::string_view /*key*/) { return false; });
  settings.insert(settings.begin(), first.begin(), first.end());
  FrameNode node = call.draft(NodeKind::Source, std::move(settings), {});
  node.table = std::move(table);
  return checked(std::move(node));
}

NodeOutput add_source(const Description& call, std::shared_ptr<const MemoryTable> table,
                      Map settings) {
  return add_table_source(call, {{"type", "memory"}}, std::move(settings), std::move(table));
}

Map order_settings(std::span<const SortField> order) {
  if (order.empty()) return {};
  return {{"sort_order", sort_items(order)}, {"on_unsorted", "error"}};
}

ArrowStream taken(ArrowArrayStream* stream) {
  ArrowStream owned;
  if (stream == nullptr) return owned;
  *owned.get() = *stream;
  stream->release = nullptr;
  return owned;
}

}  // namespace

Frame scan_csv(const Value& source, Map settings, const Place& at) {
  return scan("scan_csv", "csv", source, std::move(settings), at);
}

Frame scan_json(const Value& source, Map settings, const Place& at) {
  return scan("scan_json", "json", source, std::move(settings), at);
}

Frame scan_parquet(const Value& source, Map settings, const Place& at) {
  return scan("scan_parquet", "parquet", source, std::move(settings), at);
}

Frame scan_ipc(const Value& source, Map settings, const Place& at) {
  return scan("scan_ipc", "arrow", source, std::move(settings), at);
}

Frame scan_excel(const Value& source, Map settings, const Place& at) {
  return scan("scan_excel", "xlsx", source, std::move(settings), at);
}

Frame scan_xml(const Value& source, Map settings, const Place& at) {
  return scan("scan_xml", "xml", source, std::move(settings), at);
}

Frame scan_fixed_width(const Value& source, Map settings, const Place& at) {
  return scan("scan_fixed_width", "fixed_width", source, std::move(settings), at);
}

Frame scan_database(std::string uri, Map settings, const Place& at) {
  return describe("scan_database", at, [&](const Description& call) {
    return add_table_source(call, {{"type", "database"}, {"uri", uri}}, std::move(settings));
  });
}

Frame scan_delta(std::string path, Map settings, const Place& at) {
  return describe("scan_delta", at, [&](const Description& call) {
    return add_table_source(call, {{"type", "delta"}, {"path", path}}, std::move(settings));
  });
}

Frame from_producer(ArrowProducer producer, Map settings, const Place& at) {
  return describe("from_arrow", at, [&](const Description& call) {
    return add_source(call, make_stream_table(std::move(producer)), std::move(settings));
  });
}

Frame from_arrow(ArrowArrayStream* stream, Map settings, const Place& at) {
  return from_producer({taken(stream)}, std::move(settings), at);
}

Frame from_arrow(std::function<void(ArrowArrayStream*)> open, Map settings, const Place& at) {
  const auto again = [open = std::move(open)] {
    ArrowStream stream;
    open(stream.get());
    return stream;
  };
  return describe("from_arrow", at, [&](const Description& call) {
    return add_source(call, make_stream_table({again(), again}), std::move(settings));
  });
}

Result<Cached> cache_rows(const Frame& frame, const DemandOptions& options, const Place& at) {
  return attempt([&] {
    KeptRows kept;
    const RunResult result =
        PlannedJob(output_of(frame), options,
                   [&](const Plan& plan, NodeId node, const PlannedNode::Port& port) {
                     return keep_rows(plan, node, port, kept);
                   })
            .run();
    const NodeOutput rows =
        add_source(Description("cache", at), kept.table, order_settings(kept.sort_order));
    return Cached{Frame(std::make_shared<const FrameState>(rows)), kept.table, result.rows_read};
  });
}

Result<Frame> Frame::cache(const DemandOptions& options, const Place& at) const {
  return cache_rows(*this, options, at).transform([](const Cached& kept) { return kept.frame; });
}

}  // namespace headrace::api
