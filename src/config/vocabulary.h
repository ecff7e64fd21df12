// The words in which key tables are written.
#pragma once

#include "config/shape.h"

namespace headrace::config {

constexpr Key may(std::string_view name, const Shape& shape, std::string_view description) {
  return {name, &shape, description};
}

constexpr Key must(std::string_view name, const Shape& shape, std::string_view description) {
  return {name, &shape, description, Key::Use::Required};
}

constexpr Key refused(std::string_view name, std::string_view why, std::string_view instead = {},
                      std::string_view code = "E445") {
  return {name, nullptr, why, Key::Use::Refused, instead, code};
}

constexpr Shape block(std::string_view noun, std::span<const Key> keys) {
  return {.form = Shape::Form::Block, .noun = noun, .keys = keys};
}

constexpr Shape choice(std::string_view words, std::span<const Key> refusals = {}) {
  return {.form = Shape::Form::Choice, .words = words, .keys = refusals};
}

/// Lets a shape's words stand where it is used: `kChoice<"asc desc">`.
template <std::size_t N>
struct Literal {
  char text[N] = {};
  constexpr Literal(const char (&from)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = from[i];
  }
  constexpr std::string_view view() const { return {text, N - 1}; }
};

template <Literal Words>
inline constexpr Shape kChoice = choice(Words.view());
template <Literal Noun, const auto& Keys>
inline constexpr Shape kBlock = block(Noun.view(), Keys);
template <const Shape& Item, int Least = 0>
inline constexpr Shape kList = {.form = Shape::Form::List, .item = &Item, .least = Least};
template <const Shape& Item, int Least = 0>
inline constexpr Shape kMap = {.form = Shape::Form::Map, .item = &Item, .least = Least};
template <const Shape& First, const Shape& Second>
inline constexpr Shape kEither = {.form = Shape::Form::Either, .item = &First, .other = &Second};
template <int Least, int Most>
inline constexpr Shape kInteger = {.form = Shape::Form::Integer, .least = Least, .most = Most};

inline constexpr Shape kAnything = {};
inline constexpr Shape kText = {.form = Shape::Form::Text};
inline constexpr Shape kFlag = {.form = Shape::Form::Flag};
inline constexpr Shape kCount = {.form = Shape::Form::Integer};
inline constexpr Shape kPositive = {.form = Shape::Form::Integer, .least = 1};
inline constexpr Shape kFraction = {.form = Shape::Form::Number, .most = 1};
/// A list of blocks, each of which may be written as its `field` alone.
template <Literal Noun, const auto& Keys>
inline constexpr Shape kFieldList = kList<kEither<kText, kBlock<Noun, Keys>>>;

}  // namespace headrace::config
