// Function bodies that are C++, and the describing calls that take them.
#include <algorithm>
#include <new>
#include <utility>

#include "api/bodies.h"
#include "api/describe.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "column/extras.h"
#include "format/encoding.h"
#include "plan/function_body.h"

namespace headrace::api {

struct RowBatchData {
  const BodySetting& setting;
  std::vector<Column> columns;
  std::size_t rows = 0;

  const Column& column(std::string_view name) const {
    const auto field = std::ranges::find(setting.reads, name, &Field::name);
    if (field != setting.reads.end()) return columns[field - setting.reads.begin()];
    throw BodyError(formatted("it asked for `{}`, which is not among its `reads`", name));
  }

  template <class T>
  std::span<const T> values(std::string_view name, Kind kind) const {
    const Column& found = column(name);
    if (found.kind() == kind) return found.values<T>();
    throw BodyError(formatted("it asked for `{}` as {}, but that is {}", name, kind_name(kind),
                              kind_name(found.kind())));
  }
};

namespace {

thread_local const BodySetting* calling = nullptr;

/// Calls the author's code, and returns nothing if that threw.
template <class Function, class Argument>
auto call_author(const Function& function, const Argument& argument, const BodySetting& setting,
                 Row item, BodyResult& result) -> std::optional<decltype(function(argument))> {
  struct Scope {
    const BodySetting* outer;
    BodyMeasurements& time;
    Stopwatch stopwatch = {};

    ~Scope() {
      calling = outer;
      time.add({.calls = 1, .body_seconds = stopwatch.seconds()});
    }
  };
  try {
    const Scope scope{std::exchange(calling, &setting), result.time};
    return function(argument);
  } catch (const BodyError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    result.failures.push_back({item, error.what(), std::current_exception()});
  } catch (...) {
    result.failures.push_back({item, "an exception of unknown type", std::current_exception()});
  }
  return std::nullopt;
}

void check_text(const Field& field, std::string_view text) {
  if (!is_utf8(text)) throw BodyError(formatted("it gave `{}` text that is not UTF-8", field.name));
}

headrace::Value result_value(const Field& field, const Value& value) {
  if (const std::string* text = value.get<std::string>()) check_text(field, *text);
  try {
    return as_declared(field, to_engine(value));
  } catch (const headrace::Error& error) {
    throw BodyError(formatted("in its result `{}`, {}", field.name, error.what()));
  }
}

Column column_of(const Field& field, const List& values) {
  Column column = Column::allocate(field.type.kind, values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    column.set(row, result_value(field, values[row]));
  }
  return column;
}

Column column_of(const Field& field, const std::vector<std::string>& texts) {
  Column column = Column::allocate(Kind::String, texts.size());
  std::ranges::transform(texts, column.mutable_values<Text>().begin(), [&](std::string_view text) {
    check_text(field, text);
    return column.arena().copy(text);
  });
  return as_declared(field, std::move(column));
}

template <class T>
Column column_of(const Field& field, const std::vector<T>& numbers) {
  Column column = Column::allocate(headrace::Value(T{}).kind(), numbers.size());
  std::ranges::copy(numbers, column.mutable_values<T>().begin());
  return as_declared(field, std::move(column));
}

bool should_stop(const BodySetting& setting, const BodyResult& result) {
  return (!result.failures.empty() && !setting.continues) ||
         (setting.interrupted != nullptr && *setting.interrupted);
}

Map record_at(const BodySetting& setting, const BodyInput& input, Row row) {
  Map record;
  record.reserve(input.columns.size());
  for (std::size_t i = 0; i < input.columns.size(); ++i) {
    record.emplace_back(setting.reads[i].name, from_engine(input.columns[i].value(row)));
  }
  if (!input.undeclared || input.undeclared->is_null(row)) return record;
  const auto add = [&](std::string_view name, const auto& value) {
    if (find(record, name) == nullptr)
      record.emplace_back(name, from_engine(headrace::Value(value)));
  };
  for_each_extra(input.undeclared->values<Text>()[row], add, add);
  return record;
}

void store_record(const BodySetting& setting, const Map& record, Row row, BodyResult& result) {
  for (std::size_t i = 0; i < setting.writes.size(); ++i) {
    const Field& field = setting.writes[i];
    try {
      if (const Value* value = find(record, field.name)) {
        result.columns[i].set(row, result_value(field, *value));
      }
    } catch (const BodyError& error) {
      result.failures.push_back({row, error.what(), nullptr, field.name});
    }
  }
}

void call_on(const RecordBody& function, const BodySetting& setting, const BodyInput& input,
             BodyResult& result) {
  for (const Field& field : setting.writes) {
    result.columns.push_back(Column::nulls(field.type.kind, input.rows));
  }
  for (Row row = 0; row < input.rows && !should_stop(setting, result); ++row) {
    const auto record = call_author(function, record_at(setting, input, row), setting, row, result);
    if (record) store_record(setting, *record, row, result);
  }
}

std::vector<Column> columns_of(const BodySetting& setting, const NamedSeries& given) {
  std::vector<Column> columns;
  for (const Field& field : setting.writes) {
    const auto found = std::ranges::find(given, field.name, &NamedSeries::value_type::first);
    if (found == given.end()) {
      throw BodyError(formatted("its result has no `{}`, which it declares", field.name));
    }
    columns.push_back(
        std::visit([&](const auto& values) { return column_of(field, values); }, found->second));
  }
  return columns;
}

void call_on_groups(const BatchBody& function, const BodySetting& setting, const BodyInput& input,
                    BodyResult& result) {
  std::vector<std::vector<Column>> parts;
  parts.reserve(setting.writes.size());
  for (const Field& field : setting.writes) parts.push_back({Column::nulls(field.type.kind, 0)});
  Row given = 0;
  for (Row group = 0; group < input.group_ends.size() && !should_stop(setting, result); ++group) {
    const Row first = group == 0 ? 0 : input.group_ends[group - 1];
    RowBatchData rows{setting, input.columns, input.group_ends[group] - first};
    for (Column& column : rows.columns) column = column.slice(first, rows.rows);
    const auto series = call_author(function, RowBatch(rows), setting, group, result);
    if (series && !series->empty()) {
      const std::vector<Column> columns = columns_of(setting, *series);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].size() != columns.front().size()) {
          throw BodyError(formatted("its result has the wrong length: `{}` and `{}` differ",
                                    setting.writes.front().name, setting.writes[i].name));
        }
        parts[i].push_back(columns[i]);
      }
      given += static_cast<Row>(columns.front().size());
    }
    result.group_ends.push_back(given);
  }
  result.group_ends.resize(input.group_ends.size(), given);
  for (const std::vector<Column>& each : parts) result.columns.push_back(concat(each));
}

void call_on(const BatchBody& function, const BodySetting& setting, const BodyInput& input,
             BodyResult& result) {
  if (setting.form == BodyForm::Groups) return call_on_groups(function, setting, input, result);
  const RowBatchData rows{setting, input.columns, input.rows};
  if (const auto series = call_author(function, RowBatch(rows), setting, kNoRow, result)) {
    result.columns = columns_of(setting, *series);
  }
}

template <class Function>
class LambdaBody final : public FunctionBody {
 public:
  explicit LambdaBody(Function function) : function_(std::move(function)) {}

  std::unique_ptr<RunningBody> start(const BodySetting& setting) const override {
    return std::make_unique<Running>(function_, setting);
  }

 private:
  class Running final : public RunningBody {
   public:
    Running(const Function& function, const BodySetting& setting)
        : function_(function), setting_(setting) {}

    BodyResult call(const BodyInput& input) override {
      const Stopwatch stopwatch;
      BodyResult result;
      call_on(function_, setting_, input, result);
      result.time.conversion_seconds = stopwatch.seconds() - result.time.body_seconds;
      return result;
    }

   private:
    const Function& function_;
    const BodySetting& setting_;
  };

  Function function_;
};

/// `own` are the call's arguments, and `given` the settings that the author gave beside them. With
/// `keys`, the body takes groups.
template <class Function>
Frame call_lambda(const Frame& rows, const std::string& name, Function function, Map own,
                  const Map& given, const Place& at, const std::vector<Term>* keys = nullptr) {
  const Frame checked = describe(name, at, [&](const Description& /*call*/) {
    for (const auto& [key, value] : given) {
      const bool is_python_only = key == "function" || key == "processes";
      const bool is_argument =
          find(own, key) != nullptr || (key == "group_by" && find(own, "schema") != nullptr);
      if (value.is_null() || (!is_python_only && !is_argument)) continue;
      Diagnostic::error("E451", formatted("`{}` in C++ has no setting `{}`", name, key)).raise();
    }
    return output_of(rows);
  });
  own.append_range(given);
  const BodyCall call{
      name, function ? std::make_shared<LambdaBody<Function>>(std::move(function)) : nullptr,
      std::move(own)};
  return keys != nullptr ? call_body_on_groups(checked, *keys, call, at)
                         : call_body(checked, call, at);
}

}  // namespace

std::size_t RowBatch::size() const { return data_->rows; }

std::span<const bool> RowBatch::bools(std::string_view field) const {
  return data_->values<bool>(field, Kind::Bool);
}

std::span<const std::int64_t> RowBatch::ints(std::string_view field) const {
  return data_->values<std::int64_t>(field, Kind::Int);
}

std::span<const double> RowBatch::floats(std::string_view field) const {
  return data_->values<double>(field, Kind::Float);
}

std::span<const std::string_view> RowBatch::strings(std::string_view field) const {
  return data_->values<Text>(field, Kind::String);
}

std::span<const std::uint8_t> RowBatch::nulls(std::string_view field) const {
  const std::uint8_t* const mask = data_->column(field).null_mask();
  const std::span<const std::uint8_t> flags(mask, mask == nullptr ? 0 : size());
  return std::ranges::contains(flags, 1) ? flags : flags.first(0);
}

List RowBatch::values(std::string_view field) const {
  const Column& column = data_->column(field);
  List values;
  values.reserve(size());
  for (std::size_t row = 0; row < size(); ++row) values.push_back(from_engine(column.value(row)));
  return values;
}

std::optional<DateTime> now() {
  if (calling == nullptr) return std::nullopt;
  return *from_engine(headrace::Value(calling->now)).get<DateTime>();
}

Frame Frame::map(RecordBody body, Map schema, const Map& settings, const Place& at) const {
  return call_lambda(*this, "map", std::move(body), {{"schema", std::move(schema)}}, settings, at);
}

Frame Frame::map_batches(BatchBody body, const std::vector<std::string>& reads, Map writes,
                         const Map& settings, const Place& at) const {
  const Map own = {{"reads", List(reads.begin(), reads.end())}, {"writes", std::move(writes)}};
  return call_lambda(*this, "map_batches", std::move(body), own, settings, at);
}

Frame GroupBy::map_groups(BatchBody body, Map schema, const Map& settings, const Place& at) const {
  const Frame rows = describe("map_groups", at, [&](const Description& /*call*/) {
    if (settings_.empty()) return output_of(rows_);
    Diagnostic::error("E620", formatted("`{}` is a setting for `agg`, and not for `map_groups`",
                                        printable(settings_.front().first)))
        .help("remove it from `group_by`")
        .raise();
  });
  return call_lambda(rows, "map_groups", std::move(body), {{"schema", std::move(schema)}}, settings,
                     at, &keys_);
}

}  // namespace headrace::api
