// Every part of a graph is an aggregate, and is taken apart by a structured binding. A field that
// is added to one therefore travels with no change here.
#include "cluster/graph_bytes.h"

#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "column/codec.h"

namespace headrace::cluster {
namespace {

struct AnyField {
  template <class T>
  operator T() const {
    std::unreachable();
  }
};

template <class T, class... Fields>
consteval std::size_t count_fields() {
  if constexpr (requires { T{Fields{}..., AnyField{}}; }) {
    return count_fields<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

template <class T>
auto tie_fields(T& item) {
  static_assert(count_fields<T>() <= 26, "add a line below");
#define HEADRACE_TIE(count, ...)                \
  if constexpr (count_fields<T>() == (count)) { \
    auto& [__VA_ARGS__] = item;                 \
    return std::tie(__VA_ARGS__);               \
  }
  HEADRACE_TIE(1, a)
  HEADRACE_TIE(2, a, b)
  HEADRACE_TIE(3, a, b, c)
  HEADRACE_TIE(4, a, b, c, d)
  HEADRACE_TIE(5, a, b, c, d, e)
  HEADRACE_TIE(6, a, b, c, d, e, f)
  HEADRACE_TIE(7, a, b, c, d, e, f, g)
  HEADRACE_TIE(8, a, b, c, d, e, f, g, h)
  HEADRACE_TIE(9, a, b, c, d, e, f, g, h, i)
  HEADRACE_TIE(10, a, b, c, d, e, f, g, h, i, j)
  HEADRACE_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
  HEADRACE_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
  HEADRACE_TIE(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  HEADRACE_TIE(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  HEADRACE_TIE(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  HEADRACE_TIE(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  HEADRACE_TIE(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  HEADRACE_TIE(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  HEADRACE_TIE(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  HEADRACE_TIE(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  HEADRACE_TIE(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  HEADRACE_TIE(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  HEADRACE_TIE(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  HEADRACE_TIE(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  HEADRACE_TIE(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  HEADRACE_TIE(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z)
#undef HEADRACE_TIE
}

template <class T, template <class...> class Template>
constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

/// One walk serves both directions: `stream` either writes each item or overwrites it.
template <class Stream, class T>
void transfer(Stream& stream, T& item) {
  if constexpr (requires { stream.leaf(item); }) {
    stream.leaf(item);
  } else if constexpr (kIs<T, std::shared_ptr>) {
    // A body or a table.
  } else if constexpr (kIs<T, std::optional>) {
    bool present = item.has_value();
    stream.raw(present);
    if (present && !item) item = typename T::value_type{};
    if (present) transfer(stream, *item);
  } else if constexpr (kIs<T, std::vector>) {
    std::size_t size = item.size();
    stream.raw(size);
    item.resize(size);
    for (auto& each : item) transfer(stream, each);
  } else if constexpr (kIs<T, std::variant>) {
    std::size_t index = item.index();
    stream.raw(index);
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((Index == index && Index != item.index() ? void(item.template emplace<Index>()) : void()),
       ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
    std::visit([&](auto& held) { transfer(stream, held); }, item);
  } else if constexpr (kIs<T, std::pair>) {
    transfer(stream, item.first);
    transfer(stream, item.second);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    stream.raw(item);
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](auto&... field) { (transfer(stream, field), ...); }, tie_fields(item));
  }
}

using SharedText = std::shared_ptr<const SourceText>;

class GraphWriter {
 public:
  template <class T>
  void raw(const T& item) {
    out_.append_raw(item);
  }
  void leaf(std::string& text) { encode_text(text, out_); }
  void leaf(Value& value) { encode_value(value, out_); }
  /// Each text is written once, where it is first met. Number 0 is no text.
  void leaf(SharedText& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text.get(), numbers_.size());
    raw(entry->second);
    if (!is_new) return;
    SourceText copy = *text;
    transfer(*this, copy);
  }

  std::string bytes() const { return std::string(out_.view()); }

 private:
  ByteWriter out_;
  std::map<const SourceText*, std::size_t> numbers_{{nullptr, 0}};
};

class GraphReader {
 public:
  explicit GraphReader(std::string_view bytes) : in_(bytes.data()) {}

  template <class T>
  void raw(T& item) {
    std::memcpy(&item, std::exchange(in_, in_ + sizeof item), sizeof item);
  }
  void leaf(std::string& text) { text = decode_text(in_); }
  void leaf(Value& value) { value = decode_value(in_); }
  void leaf(SharedText& text) {
    std::size_t number = 0;
    raw(number);
    if (number == texts_.size()) {
      const auto read = std::make_shared<SourceText>();
      texts_.push_back(read);
      transfer(*this, *read);
    }
    text = texts_[number];
  }

 private:
  const char* in_;
  std::vector<SharedText> texts_{nullptr};
};

}  // namespace

std::string encode_graph(SentGraph sent) {
  GraphWriter writer;
  transfer(writer, sent);
  return writer.bytes();
}

SentGraph decode_graph(std::string_view bytes) {
  GraphReader reader(bytes);
  SentGraph sent;
  transfer(reader, sent);
  return sent;
}

}  // namespace headrace::cluster
