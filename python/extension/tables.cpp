// Rows in memory: `from_arrow`, `cache`, and comparing them.
#include "api/tables.h"

#include <nanobind/stl/optional.h>

#include <utility>

#include "api/background.h"
#include "api/describe.h"
#include "api/planned_job.h"
#include "capsules.h"
#include "held.h"
#include "inspect/diff/diff.h"
#include "session.h"

namespace headrace::python {
namespace {

using api::Frame;

/// Calls `open` whenever a run needs a new stream.
std::function<ArrowStream()> stream_opener(nb::object open) {
  return [open = hold(std::move(open))] {
    const nb::gil_scoped_acquire gil;
    try {
      return from_capsule<ArrowArrayStream>((*open)());
    } catch (const nb::python_error& error) {
      Diagnostic::error("E452", formatted("the Arrow table cannot be read again: {}",
                                          printable(text_of(error.value()), 2000)))
          .help("call `cache()` on the frame, to read it once and keep it")
          .exits(ExitCode::Io)
          .raise();
    }
  };
}

Frame from_arrow(nb::handle first, nb::object again, bool keeps_first,
                 std::optional<std::uint64_t> rows, nb::handle settings) {
  const api::Map given = settings_from(settings);
  ArrowProducer producer{
      .first = from_capsule<ArrowArrayStream>(first), .keeps_first = keeps_first, .rows = rows};
  if (!again.is_none()) producer.again = stream_opener(std::move(again));
  return described(
      [&](const api::Place& at) { return api::from_producer(std::move(producer), given, at); });
}

nb::tuple cache(const Frame& frame, nb::handle options) {
  Session session(options);
  const api::Place at = caller();
  const api::Cached kept =
      session.call([&] { return api::cache_rows(frame, session.options(), at); });
  return nb::make_tuple(kept.frame, kept.rows_read);
}

/// Each side is a cached frame or a path.
nb::object differences(nb::handle actual, nb::handle expected, nb::handle equality,
                       double tolerance, nb::handle key, nb::handle options) {
  const std::string sense = text_from(equality);
  DiffRequest request{.equality = sense == "unordered" ? Equality::Unordered
                                  : sense == "bytes"   ? Equality::Bytes
                                                       : Equality::Ordered,
                      .tolerance = tolerance};
  for (const nb::handle name : key) request.key.push_back(text_from(name));
  const SideNames names = {"actual", "expected"};
  TableSides sides{.exact = sense == "exact"};
  for (std::size_t side = 0; const nb::handle rows : {actual, expected}) {
    if (nb::isinstance<Frame>(rows)) {
      sides.tables[side] = api::output_of(nb::cast<Frame>(rows)).node->table;
      request.paths[side] = names[side];
    } else {
      request.paths[side] = text_from(rows);
    }
    ++side;
  }
  Session session(options);
  const DiffResult result = session.call([&] {
    return api::attempt([&] {
      RunOptions running = api::run_options(session.options());
      DiffResult found;
      api::Background engine;
      running.interrupted = &engine.interrupted();
      engine.start([&] {
        found = request.equality == Equality::Bytes ? diff(request, running)
                                                    : diff_tables(request, sides, running);
      });
      engine.wait(session.options().should_stop);
      return found;
    });
  });
  if (result.equal()) return nb::none();
  const std::string text =
      verdict(request, result, names) + "\n" + describe_differences(result, names);
  return to_python(std::string_view(text));
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("from_arrow", from_arrow, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
             nb::arg());
  module.def("cache", cache);
  module.def("differences", differences);
}

}  // namespace headrace::python
