// A key of a Source or a Sink that belongs to a format. Its one declaration checks the YAML, gives
// the JSON Schema, fills the format's options, and writes back what inference has found.
#pragma once

#include <cstdint>
#include <typeinfo>

#include "column/value.h"
#include "config/shape.h"
#include "config/yaml.h"
#include "format/options.h"

namespace headrace {

/// Sends a format's own struct of options to another process.
struct OptionCodec {
  const std::type_info& type;
  void (*put)(const std::any& own, Serialiser& out);
  std::any (*take)(Deserialiser& in);
};

/// Moves a value between YAML and a member. `Into` makes one. It is empty for a key with no effect.
template <class Options>
struct OptionMember {
  void (*read)(const config::Yaml::Entry&, const config::Shape&, Options&) = nullptr;
  /// Gives null for a value that is absent, or of a type that inference never sets.
  Value (*show)(const Options&, const config::Shape&) = nullptr;
  const OptionCodec* codec = nullptr;  ///< For the member's struct, if that is the format's own.
};

/// Whether a key stands under `options`, or beside it in the node's `config`.
enum class KeyLevel : std::uint8_t { Options, Config };

/// Formats that declare the same key must give it the same shape.
template <class Options>
struct OptionKey {
  std::string_view name;
  const config::Shape& shape;
  /// One line. Empty for a key of another format that this one accepts and ignores.
  std::string_view description;
  OptionMember<Options> member = {};
  KeyLevel level = KeyLevel::Options;
  /// Of the error for using the key with a format that lacks it.
  std::string_view code = "E444";
};

using SourceKey = OptionKey<ReadOptions>;
using SinkKey = OptionKey<WriteOptions>;

}  // namespace headrace
