// Expressions, and the describing calls.
#include <nanobind/stl/optional.h>

#include <optional>

#include "conversions.h"
#include "headrace/pipeline.h"

namespace headrace::python {
namespace {

using api::Expr;
using api::Frame;
using api::Map;
using api::Pipeline;
using api::Place;

template <class Convert>
auto list_from(nb::handle items, const Convert& convert) {
  std::vector<decltype(convert(items))> list;
  for (const nb::handle item : items) list.push_back(convert(item));
  return list;
}

template <class T>
T cast(nb::handle object) {
  return nb::cast<T>(object);
}

std::vector<api::Term> terms_from(nb::handle items) {
  return list_from(items, [](nb::handle item) { return api::Term(cast<Expr>(item)); });
}

api::NamedFrames frames_from(const nb::dict& frames) {
  api::NamedFrames named;
  for (const auto [name, frame] : frames) named.emplace_back(text_from(name), cast<Frame>(frame));
  return named;
}

nb::object names_to_python(const std::vector<std::string>& names) {
  return to_python(api::Value(api::List(names.begin(), names.end())));
}

/// A call of one argument, which `kConvert` takes from Python.
template <auto kCall, auto kConvert>
Frame unary(const Frame& frame, nb::handle argument) {
  const auto converted = kConvert(argument);
  return described([&](const Place& at) { return (frame.*kCall)(converted, at); });
}

std::vector<std::string> names_from(nb::handle names) { return list_from(names, text_from); }
api::Term term_from(nb::handle expr) { return cast<Expr>(expr); }

std::vector<std::pair<std::string, std::string>> pairs_from(nb::handle pairs) {
  return list_from(
      pairs, [](nb::handle pair) { return std::pair(text_from(pair[0]), text_from(pair[1])); });
}

std::vector<api::SortBy> sort_keys_from(nb::handle keys) {
  return list_from(keys, [](nb::handle key) {
    return api::SortBy{cast<Expr>(key[0]), cast<bool>(key[1]), cast<bool>(key[2])};
  });
}

template <auto kScan>
Frame scan(nb::handle source, nb::handle settings) {
  const api::Value files = value_from(source);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return kScan(files, given, at); });
}

Frame agg(const Frame& frame, nb::handle keys, nb::handle totals, nb::handle settings) {
  const api::GroupBy groups = frame.group_by(terms_from(keys), settings_from(settings));
  const std::vector<api::Term> terms = terms_from(totals);
  return described([&](const Place& at) { return groups.agg(terms, at); });
}

Frame join(const Frame& left, const Frame& right, nb::handle on, nb::handle left_on,
           nb::handle right_on, api::JoinOptions::How how, nb::handle suffix,
           std::optional<bool> coalesce) {
  const api::JoinOptions options{
      terms_from(on), terms_from(left_on), terms_from(right_on), how, text_from(suffix), coalesce};
  return described([&](const Place& at) { return left.join(right, options, at); });
}

/// Each of `times` and `keys` is what both sides have, then the left's and the right's own.
Frame join_asof(const Frame& left, const Frame& right, nb::handle times, nb::handle keys,
                api::AsOfOptions::Strategy strategy, nb::handle tolerance, bool allow_exact_matches,
                nb::handle suffix, bool coalesce) {
  const auto time = [&](int which) {
    return times[which].is_none() ? std::nullopt : std::optional(term_from(times[which]));
  };
  const api::AsOfOptions options{time(0),
                                 time(1),
                                 time(2),
                                 terms_from(keys[0]),
                                 terms_from(keys[1]),
                                 terms_from(keys[2]),
                                 strategy,
                                 text_from(tolerance),
                                 allow_exact_matches,
                                 text_from(suffix),
                                 coalesce};
  return described([&](const Place& at) { return left.join_asof(right, options, at); });
}

Frame distinct(const Frame& frame, nb::handle subset, api::Keep keep) {
  const std::vector<std::string> names = names_from(subset);
  return described([&](const Place& at) { return frame.distinct(names, keep, at); });
}

Frame slice(const Frame& frame, std::uint64_t offset, std::optional<std::uint64_t> rows) {
  return described([&](const Place& at) { return frame.slice(offset, rows, at); });
}

template <auto kOperation>
Frame set_operation(const Frame& frame, const Frame& other, bool keeps_repeats) {
  return described([&](const Place& at) { return (frame.*kOperation)(other, keeps_repeats, at); });
}

Frame pivot(const Frame& frame, nb::handle on, nb::handle on_columns, nb::handle index,
            nb::handle values, nb::handle total, nb::handle separator) {
  const api::PivotOptions options{
      text_from(on),     list_from(on_columns, [](nb::handle each) { return value_from(each); }),
      names_from(index), names_from(values),
      text_from(total),  text_from(separator)};
  return described([&](const Place& at) { return frame.pivot(options, at); });
}

Frame unpivot(const Frame& frame, nb::handle on, nb::handle index, nb::handle variable_name,
              nb::handle value_name) {
  const api::UnpivotOptions options{names_from(on), names_from(index), text_from(variable_name),
                                    text_from(value_name)};
  return described([&](const Place& at) { return frame.unpivot(options, at); });
}

Frame group_ends(const Frame& frame, nb::handle keys, nb::handle settings, std::uint64_t rows,
                 bool from_start) {
  const api::GroupBy groups = frame.group_by(terms_from(keys), settings_from(settings));
  return described(
      [&](const Place& at) { return from_start ? groups.head(rows, at) : groups.tail(rows, at); });
}

Frame sql(nb::handle query, const nb::dict& tables, const nb::dict& parameters) {
  const std::string text = text_from(query);
  const api::NamedFrames inputs = frames_from(tables);
  Map values;
  for (const auto [name, value] : parameters)
    values.emplace_back(text_from(name), value_from(value));
  return described([&](const Place& at) { return api::sql(text, inputs, values, at); });
}

Frame route(const Frame& frame, nb::handle conditions, nb::handle settings) {
  const std::vector<api::Term> terms = terms_from(conditions);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return frame.route(terms, given, at); });
}

Pipeline sink(const Frame& frame, nb::handle path, nb::handle format, nb::handle settings) {
  const std::string file = text_from(path);
  const std::string word = text_from(format);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return frame.sink(file, word, given, at); });
}

Pipeline sink_database(const Frame& frame, nb::handle uri, nb::handle table, nb::handle settings) {
  const std::string address = text_from(uri);
  const std::string name = text_from(table);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return frame.sink_database(address, name, given, at); });
}

Frame scan_database(nb::handle uri, nb::handle settings) {
  const std::string address = text_from(uri);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return api::scan_database(address, given, at); });
}

Frame scan_delta(nb::handle path, nb::handle settings) {
  const std::string folder = text_from(path);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return api::scan_delta(folder, given, at); });
}

Frame concat(nb::handle frames, bool fill) {
  const std::vector<Frame> inputs = list_from(frames, cast<Frame>);
  return described([&](const Place& at) { return api::concat(inputs, fill, at); });
}

Frame combine(const nb::dict& frames, nb::handle settings) {
  const api::NamedFrames inputs = frames_from(frames);
  const Map given = settings_from(settings);
  return described([&](const Place& at) { return api::combine(inputs, given, at); });
}

Frame composition(nb::handle path, const nb::dict& frames, nb::handle parameters) {
  const std::string file = text_from(path);
  const api::NamedFrames inputs = frames_from(frames);
  const Map given = settings_from(parameters);
  return described([&](const Place& at) { return api::composition(file, inputs, given, at); });
}

Pipeline load(nb::handle path, nb::handle vars, nb::handle base_dir) {
  const std::string file = text_from(path);
  const api::LoadRequest request{settings_from(vars), text_from(base_dir)};
  return described([&](const Place& at) { return api::load(file, request, at); });
}

Pipeline together(nb::handle parts) {
  const std::vector<Pipeline> outputs = list_from(parts, cast<Pipeline>);
  return described([&](const Place& /*at*/) { return Pipeline(outputs); });
}

void bind_frame(nb::module_& module) {
  using How = api::JoinOptions::How;
  nb::enum_<How>(module, "How")
      .value("inner", How::Inner)
      .value("left", How::Left)
      .value("right", How::Right)
      .value("full", How::Full)
      .value("semi", How::Semi)
      .value("anti", How::Anti)
      .value("cross", How::Cross);
  using Strategy = api::AsOfOptions::Strategy;
  nb::enum_<Strategy>(module, "Strategy")
      .value("backward", Strategy::Backward)
      .value("forward", Strategy::Forward)
      .value("nearest", Strategy::Nearest);

  nb::enum_<api::Keep>(module, "Keep")
      .value("first", api::Keep::First)
      .value("last", api::Keep::Last)
      .value("none", api::Keep::None);
  nb::class_<Frame>(module, "Frame")
      .def("schema", [](const Frame& frame) { return to_python(unwrapped(frame.schema())); })
      .def("types", [](const Frame& frame) { return to_python(unwrapped(frame.types())); })
      .def("ports", [](const Frame& frame) { return names_to_python(frame.ports()); })
      .def("port", unary<&Frame::port, text_from>)
      .def("named", unary<&Frame::named, text_from>)
      .def("filter", unary<&Frame::filter, term_from>)
      .def("select", unary<&Frame::select, terms_from>)
      .def("with_columns", unary<&Frame::with_columns, terms_from>)
      .def("drop", unary<&Frame::drop, names_from>)
      .def("rename", unary<&Frame::rename, pairs_from>)
      .def("sort", unary<&Frame::sort, sort_keys_from>)
      .def("distinct", distinct)
      .def("slice", slice, nb::arg(), nb::arg().none())
      .def("intersect", set_operation<&Frame::intersect>)
      .def("except_", set_operation<&Frame::except>)
      .def("explode", unary<&Frame::explode, names_from>)
      .def("unnest", unary<&Frame::unnest, names_from>)
      .def("pivot", pivot)
      .def("unpivot", unpivot)
      .def("group_ends", group_ends)
      .def("limit", unary<&Frame::limit, cast<std::uint64_t>>)
      .def("transform", unary<&Frame::transform, settings_from>)
      .def("aggregate", unary<&Frame::aggregate, settings_from>)
      .def("reshape", unary<&Frame::reshape, settings_from>)
      .def("cull", unary<&Frame::cull, settings_from>)
      .def("agg", agg)
      .def("join", join, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("join_asof", join_asof)
      .def("route", route)
      .def("sink", sink)
      .def("sink_database", sink_database);
}

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<Expr>(module, "Expr")
      .def(
          "__init__",
          [](Expr* self, nb::handle function, nb::handle arguments, nb::handle detail) {
            new (self)
                Expr(text_from(function), list_from(arguments, cast<Expr>), value_from(detail));
          },
          nb::arg(), nb::arg(), nb::arg().none());

  bind_frame(module);
  nb::class_<Pipeline>(module, "Pipeline")
      .def("steps", [](const Pipeline& pipeline) { return names_to_python(pipeline.steps()); })
      .def("named",
           [](const Pipeline& pipeline, nb::handle name) {
             return described(
                 [&, text = text_from(name)](const Place& at) { return pipeline.named(text, at); });
           })
      .def("frame", [](const Pipeline& pipeline, nb::handle name) {
        return described(
            [&, text = text_from(name)](const Place& at) { return pipeline.frame(text, at); });
      });

  module.def("scan_csv", scan<api::scan_csv>, nb::arg().none(), nb::arg());
  module.def("scan_json", scan<api::scan_json>, nb::arg().none(), nb::arg());
  module.def("scan_parquet", scan<api::scan_parquet>, nb::arg().none(), nb::arg());
  module.def("scan_ipc", scan<api::scan_ipc>, nb::arg().none(), nb::arg());
  module.def("scan_excel", scan<api::scan_excel>, nb::arg().none(), nb::arg());
  module.def("scan_xml", scan<api::scan_xml>, nb::arg().none(), nb::arg());
  module.def("scan_fixed_width", scan<api::scan_fixed_width>, nb::arg().none(), nb::arg());
  module.def("scan_database", scan_database);
  module.def("scan_delta", scan_delta);
  module.def("concat", concat);
  module.def("sql", sql);
  module.def("combine", combine);
  module.def("composition", composition);
  module.def("load", load);
  module.def("together", together);
}

}  // namespace headrace::python
