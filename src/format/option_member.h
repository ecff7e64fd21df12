// For a format's key table: binds a key to the member that takes its value.
#pragma once

#include <algorithm>
#include <type_traits>

#include "base/strings.h"
#include "column/serialiser.h"
#include "config/shape.h"
#include "config/yaml.h"
#include "format/file_format.h"

namespace headrace {

/// One ASCII character that is no line end.
char read_character(const config::Yaml::Entry& entry);

/// `Member` is one of ReadOptions, or of the format's own struct. `Read` makes its value from the
/// key's entry. Without that, the member's type says how, and a `bool` or an enum takes the
/// position of a choice's word.
template <auto Member, auto Read = nullptr>
class Into;

template <class Owner, class Field, Field Owner::* Member, auto Read>
class Into<Member, Read> {
 public:
  template <class Options>
  constexpr operator OptionMember<Options>() const {
    if constexpr (std::is_same_v<Owner, Options>) {
      return {read<Options>, show<Options>};
    } else {
      return {read<Options>, show<Options>, &kCodec};
    }
  }

 private:
  template <class Options>
  static void read(const config::Yaml::Entry& entry, const config::Shape& shape, Options& options) {
    if constexpr (std::is_null_pointer_v<decltype(Read)>) {
      owner(options).*Member = from_yaml<Field>(entry, shape);
    } else {
      owner(options).*Member = Read(entry);
    }
  }
  template <class Options>
  static Value show(const Options& options, const config::Shape& shape) {
    return to_value(owner(options).*Member, shape);
  }
  template <class Options>
  static auto& owner(Options& options) {
    if constexpr (std::is_same_v<const Owner, const Options>) {
      return options;
    } else if constexpr (std::is_const_v<Options>) {
      return options.format.template get<Owner>();
    } else {
      return options.format.template edit<Owner>();
    }
  }

  template <class T>
  static T from_yaml(const config::Yaml::Entry& entry, const config::Shape& shape) {
    if constexpr (kIsInstanceOf<T, std::optional>) {
      return from_yaml<typename T::value_type>(entry, shape);
    } else if constexpr (std::is_same_v<T, char>) {
      return read_character(entry);
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      return *config::read_count(entry.value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return entry.value.text;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return config::read_texts(entry.value);
    } else {
      const std::vector<std::string> words = shape.choices();
      return static_cast<T>(words.empty()
                                ? config::read_flag(entry.value, false)
                                : std::ranges::find(words, entry.value.text) - words.begin());
    }
  }

  template <class T>
  static Value to_value(const T& value, const config::Shape& shape) {
    if constexpr (kIsInstanceOf<T, std::optional>) {
      return value ? to_value(*value, shape) : Value();
    } else if constexpr (std::is_same_v<T, char>) {
      return Value(std::string(1, value));
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      return Value(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return Value(value);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      // Where the key is no list, these are the parts of a dotted path.
      if (shape.form != config::Shape::Form::List) return Value(join(value, "."));
      return Value(Value::Array(value.begin(), value.end()));
    } else if constexpr (std::is_scalar_v<T>) {
      const std::vector<std::string> words = shape.choices();
      return words.empty() ? Value(static_cast<bool>(value))
                           : Value(words[static_cast<std::size_t>(value)]);
    } else {
      return {};
    }
  }

  static void put(const std::any& own, Serialiser& out) {
    out.put(std::any_cast<const Owner&>(own));
  }
  static std::any take(Deserialiser& in) { return in.take<Owner>(); }
  static constexpr OptionCodec kCodec = {typeid(Owner), put, take};
};

}  // namespace headrace
