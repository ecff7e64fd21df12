// What the built-in functions are made with: turning a function of one row into a vector kernel,
// fitting a call to one of several kernels, and the tables that list the functions.
#pragma once

#include <array>
#include <expected>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "cxl/function.h"

namespace headrace::cxl {

/// A result, or why the row fails.
template <class T>
using Checked = std::expected<T, std::string>;

template <class... Args>
std::unexpected<std::string> failure(fmt::format_string<const Args&...> pattern,
                                     const Args&... args) {
  return std::unexpected(formatted(pattern, args...));
}

/// A parameter or a result of a kind that columns hold as they hold another.
template <Kind kHeldKind, class T>
struct OfKind {
  static constexpr Kind kKind = kHeldKind;
  T held;
  auto operator<=>(const OfKind&) const = default;
};
using TimeOfDay = OfKind<Kind::Time, std::int64_t>;
using Duration = OfKind<Kind::Duration, std::int64_t>;
using Uuid = OfKind<Kind::Uuid, Text>;
using Binary = OfKind<Kind::Binary, Text>;

/// One form of a function.
struct Overload {
  /// A null argument makes the result null, but for `Any`, which takes each column as it is.
  std::vector<Kind> parameters;
  /// Nullable if arguments that are not null can give null.
  Type result;
  bool can_fail = false;
  BoundFunction::Kernel kernel;

  /// For a form that literal arguments can make safe.
  Overload safe_if(bool safe) &&;
  Overload with_scale(int scale) &&;
  /// The result has this type, but for nulls.
  Overload with_type(Type type) &&;
  /// `nested` takes the batches whose receiver is a nested column, unless it gives nothing.
  Overload or_nested(std::function<std::optional<Column>(std::span<const Column> args)> nested) &&;
};

/// Binds the first overload that fits. An int fits a float or a decimal, and a date a date_time.
/// With arguments of kind `any` the choice is made by row, and a row that fits none fails, with a
/// null result. An argument that never fits raises E200. A `uint64` is converted to an int,
/// unless every form takes it as it is.
BoundFunction choose(const CallSite& call, std::initializer_list<Overload> overloads);
/// The same, but a `uint64` is always the decimal that holds it.
BoundFunction choose_whole(const CallSite& call, std::initializer_list<Overload> overloads);

/// Makes it see a receiver that is a narrow float as the double with the same shortest digits.
BoundFunction by_shortest_digits(const CallSite& call, BoundFunction bound);
/// Gives a result that is a date_time the zone of the receiver.
BoundFunction keeping_zone(const CallSite& call, BoundFunction bound);

/// Raises E200, with the function's signature.
[[noreturn]] void reject(const CallSite& call, const Span& place, std::string message);
/// Raises E200 unless the call has so many arguments, the receiver aside.
void expect_arguments(const CallSite& call, std::size_t fewest, std::size_t most);

/// Raises E200, as the function has no meaning for its receiver's type.
[[noreturn]] void reject_receiver(const CallSite& call);
/// Raises E601, as the call could give nothing of use with the argument at `index`.
[[noreturn]] void reject_useless(const CallSite& call, std::size_t index, std::string message,
                                 std::string help);
/// Raises E601 if the argument at `index`, a position or a count, is written as a negative number.
void expect_not_negative(const CallSite& call, std::size_t index);

/// The value of an argument that is a literal of that kind.
const Value* literal_argument(const CallSite& call, std::size_t index, Kind kind);

/// Makes a decimal of each number that is written out beside a decimal.
void read_literals_exactly(const CallSite& call);

namespace detail {

template <class T>
constexpr Kind kind_of() {
  if constexpr (requires { T::kKind; }) return T::kKind;
  if (std::is_same_v<T, bool>) return Kind::Bool;
  if (std::is_same_v<T, std::int64_t>) return Kind::Int;
  if (std::is_same_v<T, double>) return Kind::Float;
  if (std::is_same_v<T, Decimal>) return Kind::Decimal;
  if (std::is_same_v<T, Date>) return Kind::Date;
  if (std::is_same_v<T, DateTime>) return Kind::DateTime;
  if (std::is_same_v<T, Text>) return Kind::String;
  if (std::is_same_v<T, Value::Array>) return Kind::Array;
  if (std::is_same_v<T, Value::Map>) return Kind::Map;
  return Kind::Any;
}

template <class T>
decltype(auto) load(const Column& column, Row row) {
  if constexpr (std::is_same_v<T, Value>) {
    return column.value(row);
  } else if constexpr (std::is_same_v<T, Value::Array>) {
    return column.values<Value>()[row].array();
  } else if constexpr (std::is_same_v<T, Value::Map>) {
    return column.values<Value>()[row].map();
  } else if constexpr (requires { T::kKind; }) {
    return T{column.values<decltype(T::held)>()[row]};
  } else {
    return column.values<T>()[row];
  }
}

/// Where a kernel puts the results of one batch.
struct Results {
  /// The rows that a null argument makes null are already so.
  Results(Kind kind, std::span<const Kind> parameters, std::span<const Column> args,
          RowFailures& row_failures);
  void fail(Row row, std::string message);

  Column column;
  const Column& receiver;
  RowFailures& failures;
};

template <class T>
struct Returned {
  static constexpr Type kType{kind_of<T>(), kind_of<T>() == Kind::Any};
  static constexpr bool kCanFail = false;
  static void store(Results& out, Row row, T&& value) {
    if constexpr (is_boxed(kType.kind)) {
      out.column.set(row, Value(std::move(value)));
    } else if constexpr (requires { T::kKind; }) {
      out.column.mutable_values<decltype(T::held)>()[row] = value.held;
    } else {
      out.column.mutable_values<T>()[row] = value;
    }
  }
};

template <class T>
struct Returned<std::optional<T>> {
  static constexpr Type kType{Returned<T>::kType.kind, true};
  static constexpr bool kCanFail = false;
  static void store(Results& out, Row row, std::optional<T>&& value) {
    if (!value) return out.column.set_null(row);
    Returned<T>::store(out, row, *std::move(value));
  }
};

template <class T>
struct Returned<Checked<T>> {
  static constexpr Type kType = Returned<T>::kType;
  static constexpr bool kCanFail = true;
  static void store(Results& out, Row row, Checked<T>&& value) {
    if (!value) return out.fail(row, std::move(value).error());
    Returned<T>::store(out, row, *std::move(value));
  }
};

template <class R, class... Args>
struct Signature {
  static constexpr std::array<Kind, sizeof...(Args)> kParameters = {kind_of<Args>()...};

  template <class F, std::size_t... I>
  static Column run(F function, std::span<const Column> args, RowFailures& failures,
                    std::index_sequence<I...> /*indices*/) {
    Results out(Returned<R>::kType.kind, kParameters, args, failures);
    TextArena& arena = out.column.arena();
    const std::uint8_t* const nulls = out.column.null_mask();
    const auto size = static_cast<Row>(out.column.size());
    for (Row row = 0; row < size; ++row) {
      if (nulls != nullptr && nulls[row] != 0) continue;
      if constexpr (std::is_invocable_v<F&, TextArena&, const Args&...>) {
        Returned<R>::store(out, row, function(arena, load<Args>(args[I], row)...));
      } else {
        Returned<R>::store(out, row, function(load<Args>(args[I], row)...));
      }
    }
    return std::move(out.column);
  }

  template <class F>
  static Overload make(F function) {
    return {{kParameters.begin(), kParameters.end()},
            Returned<R>::kType,
            Returned<R>::kCanFail,
            [function = std::move(function)](std::span<const Column> args, RowFailures& failures) {
              return run(function, args, failures, std::index_sequence_for<Args...>{});
            }};
  }
};

template <class R, class... Args>
struct Signature<R, TextArena, Args...> : Signature<R, Args...> {};

template <class R, class F, class... Args>
Signature<R, std::remove_cvref_t<Args>...> signature_of(R (F::*)(Args...) const);
template <class R, class F, class... Args>
Signature<R, std::remove_cvref_t<Args>...> signature_of(R (F::*)(Args...));

}  // namespace detail

/// An overload from a lambda that computes one row, and whose types give the kinds. It may return
/// an `optional` for null or a `Checked` to fail the row. Returned text points into an argument, or
/// into a `TextArena&` taken as the first parameter. Each batch works on its own copy of the
/// lambda, so a mutable one can keep a cache.
template <class F>
Overload each_row(F function) {
  return decltype(detail::signature_of(&F::operator()))::make(std::move(function));
}

/// The same for a named function.
template <auto Function>
Overload each_row() {
  return []<class R, class... Args>(R (*)(Args...)) {
    return each_row([](Args... args) { return Function(args...); });
  }(Function);
}

/// Binds a function whose forms are all named functions.
template <auto... Functions>
BoundFunction forms(const CallSite& call) {
  return choose(call, {each_row<Functions>()...});
}

/// The same for functions whose arguments are positions or counts.
template <auto... Functions>
BoundFunction counting_forms(const CallSite& call) {
  BoundFunction bound = forms<Functions...>(call);
  for (std::size_t i = 1; i < call.args.size(); ++i) expect_not_negative(call, i);
  return bound;
}

/// Gives its receiver.
Overload unchanged(std::vector<Kind> parameters);

/// A text argument that is worth preparing once: a pattern, a unit or the name of a zone.
/// A literal is prepared at once, and a bad one is a check error. Other texts are prepared as rows
/// bring them, so capture this by value in a mutable `each_row` lambda.
template <class T>
class Prepared {
 public:
  using Prepare = Checked<T> (*)(std::string_view text);

  Prepared(const CallSite& call, std::size_t index, Prepare prepare) : prepare_(prepare) {
    const Value* const text = literal_argument(call, index, Kind::String);
    if (text == nullptr) return;
    const Checked<T>& prepared = of(text->as<std::string>());
    if (!prepared) reject(call, call.args[index]->span, prepared.error());
    literal_ = &prepared;
  }

  /// Null unless the argument is a literal.
  const T* literal() const { return literal_ != nullptr ? &**literal_ : nullptr; }

  /// Valid until the next call.
  const Checked<T>& of(std::string_view text) {
    if (literal_ != nullptr) return *literal_;
    for (const auto& entry : recent_) {
      if (entry->first == text) return entry->second;
    }
    if (recent_.size() == kMaxRecent) recent_.clear();
    return recent_.emplace_back(std::make_shared<const Entry>(text, prepare_(text)))->second;
  }

 private:
  using Entry = std::pair<std::string, Checked<T>>;
  static constexpr std::size_t kMaxRecent = 64;

  Prepare prepare_;
  std::vector<std::shared_ptr<const Entry>> recent_;
  const Checked<T>* literal_ = nullptr;
};

// The parts of the function table, a file each.
std::span<const Function> string_functions();
std::span<const Function> pattern_functions();
std::span<const Function> number_functions();
std::span<const Function> comparison_functions();
std::span<const Function> date_functions();
std::span<const Function> conversion_functions();
std::span<const Function> binary_functions();
std::span<const Function> array_functions();
std::span<const Function> map_functions();
std::span<const Function> path_functions();
std::span<const Function> inspection_functions();
std::span<const Function> character_functions();
std::span<const Function> like_functions();
std::span<const Function> math_functions();
std::span<const Function> calendar_functions();
std::span<const Function> hash_functions();
std::span<const Function> json_functions();
std::span<const Function> array_part_functions();
std::span<const Function> array_total_functions();
std::span<const Function> series_functions();

/// `find` on a string. It shares its entry with `find` on an array.
BoundFunction bind_find_pattern(const CallSite& call);
/// `contains` and `length` on an array, which stand among the functions on strings.
Overload array_contains(const CallSite& call);
Overload array_length();
/// `format`, which stands among the conversions.
BoundFunction bind_format(const CallSite& call);

/// What `to_string` gives, for one value and for a column of any kind.
std::string string_of(const Value& value);
Column strings_of(const Column& column, Type type);

/// As `==`, but NaN equals NaN and null equals null.
bool is_same_value(const Value& a, const Value& b);

}  // namespace headrace::cxl
