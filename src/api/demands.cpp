// The demanding calls.
#include "api/background.h"
#include "api/describe.h"
#include "api/planned_job.h"
#include "api/result/row_stream.h"
#include "column/parse.h"
#include "headrace/pipeline.h"
#include "inspect/peek.h"

namespace headrace::api {
namespace {

std::vector<Summary::File> files_of(const std::vector<RunResult::Output>& outputs) {
  std::vector<Summary::File> files;
  files.reserve(outputs.size());
  for (const RunResult::Output& output : outputs) files.emplace_back(output.path, output.rows);
  return files;
}

/// Where a step that a demand adds is said to be from.
Place place_of(const Frame& frame) {
  return frame.state().rows ? frame.state().rows->node->described_at : Place();
}

/// Runs the job, and gives its rows. A run that starts again starts an empty table.
Table collect_rows(const NodeOutput& rows, const DemandOptions& options) {
  std::shared_ptr<TableData> table;
  std::optional<PlannedJob> job;
  Demand demand;
  demand.takes_memory = false;
  demand.make_operator = [&](Run& run, const Step& /*step*/) {
    table = std::make_shared<TableData>(job->columns());
    return make_gather(run, job->columns(), [&](Chunk chunk) { table->append(std::move(chunk)); });
  };
  job.emplace(rows, options, std::move(demand));
  job->run();
  return Table(std::move(table));
}

Preview preview_of(const PeekResult& peeked) {
  Preview preview{.is_cut = peeked.rows > peeked.table.rows.size(),
                  .partial_steps = peeked.partial_nodes};
  for (const auto& [name, type] : peeked.table.columns) preview.columns.emplace_back(name, type);
  for (const std::vector<headrace::Value>& values : peeked.table.rows) {
    List& row = preview.rows.emplace_back();
    for (const headrace::Value& value : values) {
      // A narrow float is shown with its own digits.
      const std::string* const spelling = value.kind() == Kind::Float ? value.spelling() : nullptr;
      const std::optional<double> shown =
          spelling != nullptr ? parse_float(*spelling) : std::nullopt;
      row.push_back(shown ? Value(*shown) : from_engine(value));
    }
  }
  for (const PeekResult::Source& source : peeked.sources) preview.is_cut |= !source.read_whole;
  return preview;
}

}  // namespace

Result<Table> Frame::collect(const DemandOptions& options) const {
  return attempt([&] { return collect_rows(output_of(*this), options); });
}

Result<Table> Frame::head(std::uint64_t rows, const DemandOptions& options) const {
  return limit(rows, place_of(*this)).collect(options);
}

Result<std::uint64_t> Frame::count(const DemandOptions& options) const {
  return select({len()}, place_of(*this)).collect(options).transform([](const Table& table) {
    return static_cast<std::uint64_t>(*table.at(0, 0).get<std::int64_t>());
  });
}

Result<BatchReader> Frame::iter_batches(const DemandOptions& options) const {
  return attempt(
      [&] { return BatchReader(std::make_unique<RowStream>(output_of(*this), options)); });
}

Result<Preview> Frame::peek(std::uint64_t rows, const DemandOptions& options) const {
  return attempt([&] {
    const NodeOutput& from = output_of(*this);
    const Job job({&from.node, 1}, options.error_handling);
    const std::string& port = from.rows().name;
    const PeekRequest request{job.name_of(*from.node) + (port.empty() ? "" : "." + port), rows,
                              plan_options(options)};
    try {
      std::vector<Diagnostic> unshown;
      const Graph graph = job.graph(request.planning.now, unshown);
      RunOptions running = run_options(options);
      PeekResult peeked;
      Background engine;
      running.interrupted = &engine.interrupted();
      engine.start([&] { peeked = headrace::peek(graph, request, running); });
      engine.wait(options.should_stop);
      return preview_of(peeked);
    } catch (...) {
      throw Failed(job.translator().current_error(Phase::Running));
    }
  });
}

Result<Summary> Frame::write_csv(std::string path, Map settings, const DemandOptions& options,
                                 const Place& at) const {
  return sink(std::move(path), "csv", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_json(std::string path, Map settings, const DemandOptions& options,
                                  const Place& at) const {
  return sink(std::move(path), "json", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_parquet(std::string path, Map settings, const DemandOptions& options,
                                     const Place& at) const {
  return sink(std::move(path), "parquet", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_excel(std::string path, Map settings, const DemandOptions& options,
                                   const Place& at) const {
  return sink(std::move(path), "xlsx", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_xml(std::string path, Map settings, const DemandOptions& options,
                                 const Place& at) const {
  return sink(std::move(path), "xml", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_fixed_width(std::string path, Map settings,
                                         const DemandOptions& options, const Place& at) const {
  return sink(std::move(path), "fixed_width", std::move(settings), at).run(options);
}

Result<Summary> Frame::write_database(std::string uri, std::string table, Map settings,
                                      const DemandOptions& options, const Place& at) const {
  return sink_database(std::move(uri), std::move(table), std::move(settings), at).run(options);
}

Result<Summary> Frame::write_delta(std::string path, Map settings, const DemandOptions& options,
                                   const Place& at) const {
  return sink_delta(std::move(path), std::move(settings), at).run(options);
}

Result<std::string> Frame::explain(const ExplainRequest& request,
                                   const DemandOptions& options) const {
  return attempt([&] {
    const ResultColumns none;
    Demand demand;
    demand.takes_memory = false;
    demand.make_operator = [&](Run& run, const Step& /*step*/) {
      return make_gather(run, none, [](const Chunk& /*chunk*/) {});
    };
    return PlannedJob(output_of(*this), options, std::move(demand)).explain(request);
  });
}

Result<std::string> Frame::to_yaml(const YamlRequest& request) const {
  return attempt([&] {
    return Job(std::array{placeholder_sink(output_of(*this), "collect", "-")},
               request.error_handling)
        .to_yaml(request.relative_paths);
  });
}

Result<Summary> Pipeline::run(const DemandOptions& options) const {
  return attempt([&] {
    const RunResult result = PlannedJob(nodes_of(*state_), options).run();
    return Summary{.outputs = files_of(result.outputs),
                   .dead_letter_files = files_of(result.dead_letter_files),
                   .rows_read = result.rows_read,
                   .bytes_read = result.bytes_read,
                   .bytes_spilled = result.bytes_spilled,
                   .dead_letters = result.dead_letters,
                   .seconds = result.seconds};
  });
}

Result<std::string> Pipeline::explain(const ExplainRequest& request,
                                      const DemandOptions& options) const {
  return attempt([&] { return PlannedJob(nodes_of(*state_), options).explain(request); });
}

Result<std::string> Pipeline::to_yaml(const YamlRequest& request) const {
  return attempt([&] {
    return Job(nodes_of(*state_), request.error_handling).to_yaml(request.relative_paths);
  });
}

}  // namespace headrace::api
