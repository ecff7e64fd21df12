#include "plan/increment/increment.h"

#include <algorithm>

#include "column/print.h"
#include "cxl/syntax/lexer.h"
#include "plan/bind/tables.h"
#include "plan/increment/growth.h"
#include "plan/steps/read.h"
#include "sql/lexer.h"

namespace headrace {
namespace {

void find_feeds(std::span<const Node> nodes, std::vector<const NewFilesOnly*>& feeds) {
  for (const Node& node : nodes) {
    const auto* const source = std::get_if<SourceSpec>(&node.spec);
    if (source != nullptr && source->new_files_only) feeds.push_back(&*source->new_files_only);
    if (const auto* call = std::get_if<CompositionSpec>(&node.spec)) find_feeds(call->body, feeds);
  }
}

/// The first Delta Sink that no `per_run` names, or else the first.
const Node* recording_sink(const Graph& graph, std::span<const NewFilesOnly* const> feeds) {
  const Node* first = nullptr;
  for (const Node& node : graph.nodes) {
    const auto* const sink = std::get_if<SinkSpec>(&node.spec);
    if (sink == nullptr || !sink->delta) continue;
    const auto names_it = [&](const NewFilesOnly* feed) {
      return std::ranges::contains(feed->per_run, node.name.text, &Name::text);
    };
    if (std::ranges::none_of(feeds, names_it)) return &node;
    if (first == nullptr) first = &node;
  }
  return first;
}

std::uint64_t definition_of(const Graph& graph, const Plan& plan) {
  std::vector<std::string> parts;
  parts.reserve(graph.variables.size());
  for (const auto& [name, value] : graph.variables) parts.push_back(name + '=' + to_json(value));
  // Binding has added the modules.
  for (const std::string& path :
       std::span(plan.settings.definition_files).subspan(graph.settings.definition_files.size()))
    parts.push_back(cxl_without_layout(read_file(path, std::string::npos, Access::Definition)));
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  const auto sink = std::ranges::find(plan.nodes, plan.increment->sink, &PlannedNode::name);
  return mixed_fingerprint(sink->fingerprint, delta::stable_hash(join(parts, "\n")));
}

/// It does not depend on the sequence of the Reads.
std::uint64_t fingerprint_of_lookups(const Plan& plan, std::span<const Read* const> lookups) {
  std::uint64_t sum = 0;
  for (const Read* read : lookups) {
    std::uint64_t own = 0;
    for (std::size_t i = 0; i < read->file_count; ++i) {
      const InputFile& file = plan.files[read->first_file + i].input;
      std::uint64_t hash = read->snapshot ? delta::stable_hash(read->data_files[i]->path)
                                          : delta::content_hash(file);
      if (hash == 0) hash = delta::stamp_of(file, file_status(file.path).value_or(FileStatus()));
      own = mixed_fingerprint(own, hash);
      for (const Read::PartitionKey& key : read->partition_keys)
        own = mixed_fingerprint(own, delta::stable_hash(key.field.name + to_json(key.values[i])));
    }
    sum += own;
  }
  return sum;
}

void check_unchanged(const Plan& plan, const Increment::Feed& feed, const Growth& growth) {
  const Increment& increment = *plan.increment;
  if (!feed.before.definition || feed.settings.continues_changed_job || increment.is_full_refresh)
    return;
  const bool is_same_job = feed.before.definition == feed.after.definition;
  if (is_same_job && (feed.before.lookups == feed.after.lookups || growth.lookups.empty())) return;
  std::vector<std::string> sources;
  for (const Step& step : plan.steps) {
    if (std::ranges::contains(growth.lookups, step.as<Read>()))
      sources.push_back(formatted("`{}`", plan.nodes[step.node].name));
  }
  Diagnostic error = Diagnostic::error(
      "E655", formatted("{} changed since the job `{}` last wrote {}",
                        is_same_job ? formatted("the rows of {} have", listed(sources, "or"))
                                    : "the pipeline has",
                        printable(feed.job), increment.table->shown()));
  error.at(feed.settings.span)
      .note("the table's rows would stay as they are, and so differ from a full run's")
      .help("to read all files again and replace those rows, run with `--full-refresh`");
  if (is_same_job)
    error.help("if each run is meant to look up the rows of its day, name the join in `per_run`");
  error.help("to leave those rows, set `new_files_only: {on_changed_job: continue}`").raise();
}

}  // namespace

bool Increment::has_new_files() const {
  return std::ranges::any_of(feeds, [](const Feed& feed) { return !feed.files.empty(); });
}

const Increment::Feed* Increment::feed_of(NodeId source) const {
  const auto feed = std::ranges::find(feeds, source, &Feed::node);
  return feed != feeds.end() ? &*feed : nullptr;
}

void begin_increment(const Graph& graph, const PlanOptions& options, Plan& plan) {
  std::vector<const NewFilesOnly*> feeds;
  find_feeds(graph.nodes, feeds);
  plan.settings.errors.dead_letters.keeps_earlier = !feeds.empty();
  // A cluster's worker is told its files.
  if (feeds.empty() || options.files != nullptr) return;
  const Node* const sink = recording_sink(graph, feeds);
  if (sink == nullptr) {
    Diagnostic::error("E653", "`new_files_only` needs a Sink of `type: delta`")
        .at(feeds.front()->span)
        .note("the record of what was read is part of that table's commit")
        .raise();
  }
  auto table = table_to_write(plan, options, sink->name.text, std::get<SinkSpec>(sink->spec).path);
  plan.increment = std::make_shared<Increment>(sink->name.text, table, delta::ledgers_of(*table),
                                               options.full_refresh, feeds.size());
}

void finish_increment(const Graph& graph, Plan& plan) {
  const Growth growth = check_growth(plan);
  // A transaction's version has a sign.
  const auto definition = static_cast<std::int64_t>(definition_of(graph, plan) >> 1);
  const auto lookups = static_cast<std::int64_t>(fingerprint_of_lookups(plan, growth.lookups) >> 1);
  for (Increment::Feed& feed : plan.increment->feeds) {
    feed.after.definition = definition;
    feed.after.lookups = lookups;
    if (plan.missing_inputs.empty()) check_unchanged(plan, feed, growth);
    if (growth.follows_file_sequence && feed.late)
      plan.increment->out_of_sequence =
          formatted("{} comes before a file that was read", printable(*feed.late, 1000));
  }
  if (growth.follows_file_sequence && growth.is_reordered)
    plan.increment->out_of_sequence = "the job's rows come in another sequence than its runs";
}

std::uint64_t mixed_fingerprint(std::uint64_t first, std::uint64_t second) {
  return delta::stable_hash(formatted("{} {}", first, second));
}

std::string cxl_without_layout(const std::string& text) try {
  std::string kept;
  for (const cxl::Token& token : cxl::tokenize(Span::of_file("", text)))
    (kept += token.span.text()) += ' ';
  return kept;
} catch (const Error&) {
  return text;
}

std::string sql_without_layout(const std::string& text) try {
  const sql::Tokens tokens(Span::of_file("", text));
  std::string kept;
  for (const sql::Token& token : tokens.all()) (kept += tokens.span_of(token).text()) += ' ';
  return kept;
} catch (const Error&) {
  return text;
}

}  // namespace headrace
