#include "api/tables.h"

#include <utility>

#include "api/describe.h"
#include "api/files.h"
#include "api/job.h"
#include "api/planned_job.h"
#include "exec/kept/kept_table.h"

namespace headrace::api {
namespace {

NodeOutput add_source(const Description& call, std::shared_ptr<const MemoryTable> table,
                      Map settings) {
  expose_unknown_keys("source", settings);
  expand_settings(settings, [](std::string_view /*key*/) { return false; });
  settings.insert(settings.begin(), {"type", "memory"});
  FrameNode node = call.draft(NodeKind::Source, std::move(settings), {});
  node.table = std::move(table);
  return checked(std::move(node));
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
