#include "records.h"

#include <map>
#include <stdexcept>
#include <utility>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/extras.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/zone.h"
#include "held.h"

namespace headrace::python {
namespace {

/// What `date.toordinal` gives for 1970-01-01.
constexpr std::int64_t kOrdinalOf1970 = 719'163;
constexpr int kNanosPerMicro = 1000;
constexpr int kMicrosPerSecond = 1'000'000;

nb::object checked(PyObject* object) {
  if (object == nullptr) nb::raise_python_error();
  return nb::steal(object);
}

/// Why a value cannot be stored.
struct Misfit final : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Converts single values, both ways. The stable ABI has no C interface to these classes.
class Converter {
 public:
  nb::object object_of(bool value) const { return nb::bool_(value); }
  nb::object object_of(std::int64_t value) const { return checked(PyLong_FromLongLong(value)); }
  nb::object object_of(double value) const { return checked(PyFloat_FromDouble(value)); }
  nb::object object_of(std::string_view text) const {
    return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  }
  nb::object object_of(Decimal value) const { return decimal_(object_of(to_text(Value(value)))); }
  nb::object object_of(Date date) const {
    const CivilDate civil = to_civil(date);
    return date_(civil.year, civil.month, civil.day);
  }
  nb::object object_of(DateTime time) const {
    const CivilDate civil = to_civil(date_of(time));
    const int second = second_of_day(time);
    nb::object made = datetime_(civil.year, civil.month, civil.day, second / 3600, second / 60 % 60,
                                second % 60, time.nanos / kNanosPerMicro,
                                time.zone == Zone::None ? nb::none() : zone_object(Zone::Utc));
    // At the ends of the calendar, the local time may be one that Python lacks.
    if (time.zone <= Zone::Utc || civil.year <= 1 || civil.year >= 9999) return made;
    return made.attr("astimezone")(zone_object(time.zone));
  }
  nb::object object_of(const std::string& text) const { return object_of(std::string_view(text)); }

  nb::object object_of(const Value& value) const {
    switch (value.kind()) {
      case Kind::Bool: return object_of(value.as<bool>());
      case Kind::Int: return object_of(value.as<std::int64_t>());
      case Kind::Float: return object_of(value.as<double>());
      case Kind::Decimal: return object_of(value.as<Decimal>());
      case Kind::Date: return object_of(value.as<Date>());
      case Kind::DateTime: return object_of(value.as<DateTime>());
      case Kind::Time: {
        const std::int64_t micros = value.as<std::int64_t>() / kNanosPerMicro;
        const std::int64_t second = micros / kMicrosPerSecond;
        return time_(second / 3600, second / 60 % 60, second % 60, micros % kMicrosPerSecond);
      }
      case Kind::Duration: return timedelta_(0, 0, value.as<std::int64_t>() / kNanosPerMicro);
      case Kind::Uuid: return uuid_class()(nb::none(), bytes_object(value));
      case Kind::Binary: return bytes_object(value);
      case Kind::String: return object_of(value.as<std::string>());
      case Kind::Array: {
        nb::list items;
        for (const Value& item : value.array()) items.append(object_of(item));
        return items;
      }
      case Kind::Map: {
        nb::dict entries;
        for (const auto& [key, item] : value.map()) entries[object_of(key)] = object_of(item);
        return entries;
      }
      default: return nb::none();
    }
  }

  /// Throws a Misfit.
  Value value_of(nb::handle object, int depth = 0) const {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) throw Misfit("it is nested too deeply");
    PyObject* const raw = object.ptr();
    if (object.is_none()) return {};
    if (PyBool_Check(raw)) return Value(raw == Py_True);
    if (PyLong_Check(raw)) return Value(int_of(object));
    if (PyFloat_Check(raw)) return Value(PyFloat_AsDouble(raw));
    if (PyUnicode_Check(raw)) return Value(utf8_of(object));
    if (nb::isinstance(object, decimal_)) return Value(decimal_of(object));
    if (nb::isinstance(object, datetime_)) {
      // Only pandas' NaT, its missing time, differs from itself.
      return object.attr("__ne__")(object).is(nb::bool_(true)) ? Value() : Value(time_of(object));
    }
    if (nb::isinstance(object, date_)) return Value(day_of(object));
    if (PyBytes_Check(raw)) return {Kind::Binary, bytes_of(object)};
    if (PyList_Check(raw) || PyTuple_Check(raw)) {
      Value::Array items;
      for (const nb::handle item : object) items.push_back(value_of(item, depth + 1));
      return Value(std::move(items));
    }
    if (PyDict_Check(raw)) return map_of(nb::borrow<nb::dict>(object), depth);
    if (nb::isinstance(object, time_)) return {Kind::Time, nanos_of_day(object)};
    if (nb::isinstance(object, timedelta_)) return {Kind::Duration, nanos_of_span(object)};
    if (PyByteArray_Check(raw)) return {Kind::Binary, bytes_of(checked(PyBytes_FromObject(raw)))};
    if (nb::isinstance(object, uuid_class()))
      return {Kind::Uuid, bytes_of(nb::getattr(object, "bytes"))};
    // The scalars and arrays of pyarrow and numpy.
    for (const char* method : {"as_py", "to_pylist", "tolist"}) {
      if (nb::hasattr(object, method)) return value_of(object.attr(method)(), depth + 1);
    }
    throw Misfit(formatted("it is of type {}, which no column can hold",
                           text_of(object.type().attr("__name__"))));
  }

  static std::int64_t int_of(nb::handle object) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow != 0) throw Misfit("it is too large for an int");
    return value;
  }

  /// Valid as long as the object.
  static std::string_view utf8_of(nb::handle object) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text != nullptr) return {text, static_cast<std::size_t>(size)};
    PyErr_Clear();
    throw Misfit("it holds a lone surrogate, and so is not UTF-8");
  }

  /// Of a Decimal or an int.
  Decimal decimal_of(nb::handle object) const {
    const nb::object text = decimal_(object).attr("__format__")("f");
    if (const auto value = parse_decimal(utf8_of(text))) return *value;
    throw Misfit("it is not a number of at most 38 digits");
  }

 private:
  static nb::object bytes_object(const Value& value) {
    const auto& bytes = value.as<std::string>();
    return nb::bytes(bytes.data(), bytes.size());
  }

  /// Valid as long as the object.
  static std::string_view bytes_of(nb::handle object) {
    return {PyBytes_AsString(object.ptr()), static_cast<std::size_t>(PyBytes_Size(object.ptr()))};
  }

  const nb::object& uuid_class() const {
    if (!uuid_) uuid_ = nb::module_::import_("uuid").attr("UUID");
    return uuid_;
  }

  nb::object zone_object(Zone zone) const {
    nb::object& known = zones_[zone];
    if (!known)
      known =
          nb::module_::import_("headrace._values").attr("zone_named")(object_of(zone_name(zone)));
    return known;
  }

  static std::int64_t part_of(nb::handle object, const char* name) {
    return int_of(nb::getattr(object, name));
  }

  /// Only pandas has nanoseconds.
  static std::int64_t nanos_of_second(nb::handle object, const char* micros, const char* nanos) {
    return (part_of(object, micros) * kNanosPerMicro) +
           (nb::hasattr(object, nanos) ? part_of(object, nanos) : 0);
  }

  static std::int64_t seconds_of_day(nb::handle time) {
    return (part_of(time, "hour") * 3600) + (part_of(time, "minute") * 60) +
           part_of(time, "second");
  }

  static std::int64_t nanos_of_day(nb::handle time) {
    if (!time.attr("tzinfo").is_none()) throw Misfit("it is a time of day with a zone");
    return (seconds_of_day(time) * kNanosPerSecond) +
           (part_of(time, "microsecond") * kNanosPerMicro);
  }

  static std::int64_t nanos_of_span(nb::handle span) {
    const Int128 seconds = (part_of(span, "days") * kSecondsPerDay) + part_of(span, "seconds");
    const Int128 nanos =
        (seconds * kNanosPerSecond) + nanos_of_second(span, "microseconds", "nanoseconds");
    if (nanos != static_cast<std::int64_t>(nanos)) throw Misfit("it is longer than 292 years");
    return static_cast<std::int64_t>(nanos);
  }

  static Date day_of(nb::handle object) {
    return {static_cast<std::int32_t>(int_of(object.attr("toordinal")()) - kOrdinalOf1970)};
  }

  /// A time with a zone is taken to UTC, and goes on from there to the zone of its column.
  DateTime time_of(nb::handle given) const {
    const bool has_zone = !given.attr("utcoffset")().is_none();
    const nb::object time =
        has_zone ? given.attr("astimezone")(zone_object(Zone::Utc)) : nb::borrow(given);
    return {midnight(day_of(time)).seconds + seconds_of_day(time),
            nanos_of_second(time, "microsecond", "nanosecond"), has_zone ? Zone::Utc : Zone::None};
  }

  Value map_of(const nb::dict& object, int depth) const {
    Value::Map entries;
    for (const auto [key, item] : object) {
      if (!PyUnicode_Check(key.ptr())) throw Misfit("it has a key that is not a string");
      entries.emplace_back(utf8_of(key), value_of(item, depth + 1));
    }
    return Value(std::move(entries));
  }

  nb::module_ dates_ = nb::module_::import_("datetime");
  nb::object date_ = dates_.attr("date");
  nb::object datetime_ = dates_.attr("datetime");
  nb::object decimal_ = nb::module_::import_("decimal").attr("Decimal");
  nb::object time_ = dates_.attr("time");
  nb::object timedelta_ = dates_.attr("timedelta");
  // These are loaded when first needed.
  mutable nb::object uuid_;
  mutable std::map<Zone, nb::object> zones_;
};

void set_item(nb::handle record, nb::handle key, nb::handle value) {
  if (PyDict_SetItem(record.ptr(), key.ptr(), value.ptr()) != 0) nb::raise_python_error();
}

/// The usual cases, without boxing the value.
bool store_directly(const Converter& converter, nb::handle object, Column& column, Row row) {
  PyObject* const raw = object.ptr();
  if (column.kind() == Kind::Float && PyFloat_CheckExact(raw)) {
    column.mutable_values<double>()[row] = PyFloat_AsDouble(raw);
  } else if (column.kind() == Kind::Int && PyLong_CheckExact(raw)) {
    column.mutable_values<std::int64_t>()[row] = Converter::int_of(object);
  } else if (column.kind() == Kind::String && PyUnicode_CheckExact(raw)) {
    column.mutable_values<Text>()[row] = column.arena().copy(Converter::utf8_of(object));
  } else if (column.kind() == Kind::Decimal && PyLong_CheckExact(raw)) {
    column.mutable_values<Decimal>()[row] = converter.decimal_of(object);
  } else {
    return false;
  }
  column.mutable_null_mask()[row] = 0;
  return true;
}

}  // namespace

nb::list to_records(const BodySetting& setting, const BodyInput& input) {
  const Converter converter;
  std::vector<nb::object> records;
  records.reserve(input.rows);
  for (std::size_t row = 0; row < input.rows; ++row) records.push_back(nb::dict());
  for (std::size_t i = 0; i < input.columns.size(); ++i) {
    const Column& column = input.columns[i];
    const nb::object name = converter.object_of(setting.reads[i].name);
    const bool is_uint64 = setting.reads[i].type.is_unsigned;
    visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
      const auto object_at = [&](std::size_t row) {
        if (column.is_null(row)) return nb::none();
        if constexpr (std::is_same_v<T, Decimal>) {
          const Int128 whole = column.values<T>()[row].coefficient();
          if (is_uint64 && whole <= UINT64_MAX)
            return checked(PyLong_FromUnsignedLongLong(static_cast<std::uint64_t>(whole)));
          if (is_uint64)
            return checked(PyNumber_Long(converter.object_of(column.values<T>()[row]).ptr()));
        }
        return shares_layout(column.kind()) ? converter.object_of(column.value(row))
                                            : converter.object_of(column.values<T>()[row]);
      };
      for (std::size_t row = 0; row < input.rows; ++row)
        set_item(records[row], name, object_at(row));
    });
  }
  nb::list all;
  for (std::size_t row = 0; row < input.rows; ++row) {
    all.append(records[row]);
    if (!input.undeclared || input.undeclared->is_null(row)) continue;
    const auto add = [&](std::string_view name, const auto& value) {
      const nb::object key = converter.object_of(name);
      if (PyDict_Contains(records[row].ptr(), key.ptr()) != 0) return;
      set_item(records[row], key, converter.object_of(value));
    };
    for_each_extra(input.undeclared->values<Text>()[row], add, add);
  }
  return all;
}

void from_tuples(const BodySetting& setting, const nb::list& tuples, std::size_t rows,
                 BodyResult& result) {
  const Converter converter;
  for (const Field& field : setting.writes) {
    result.columns.push_back(Column::nulls(field.type.kind, rows));
  }
  Row row = 0;
  for (const nb::handle tuple : tuples) {
    for (std::size_t i = 0; !tuple.is_none() && i < setting.writes.size(); ++i) {
      const Field& field = setting.writes[i];
      const nb::handle object = PyTuple_GetItem(tuple.ptr(), static_cast<Py_ssize_t>(i));
      try {
        if (store_directly(converter, object, result.columns[i], row)) continue;
        result.columns[i].set(row, as_declared(field, converter.value_of(object)));
      } catch (const Misfit& misfit) {
        result.failures.push_back(
            {row, formatted("in the body's result, {}", misfit.what()), nullptr, field.name});
      } catch (const BodyError& error) {
        result.failures.push_back({row, error.what(), nullptr, field.name});
      }
    }
    ++row;
  }
}

nb::object to_object(const Value& value) { return Converter().object_of(value); }

}  // namespace headrace::python
