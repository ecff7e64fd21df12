#include "cluster/wire.h"

#include <algorithm>

namespace headrace::cluster {

void WireWriter::put(const Batch& batch) {
  ByteWriter encoded;
  encode_batch(batch, encoded);
  encode_text(encoded.view(), out_);
}

void WireReader::get(Batch& batch) {
  const std::string_view encoded = decode_text(in_);
  Buffer bytes(encoded.size());
  encoded.copy(bytes.data(), encoded.size());
  batch = decode_batch(std::move(bytes));
}

void WireWriter::put(const Span& span) {
  put(static_cast<bool>(span));
  if (!span) return;
  const Span outer = span.in_file();
  const auto index =
      static_cast<std::size_t>(std::ranges::find(texts_, outer.source) - texts_.begin());
  put(index);
  if (index == texts_.size()) {
    texts_.push_back(outer.source);
    put(outer.source->name);
    put(outer.source->text);
  }
  put(outer.begin);
  put(outer.end);
}

void WireReader::get(Span& span) {
  if (!take<bool>()) return;
  const auto index = take<std::size_t>();
  if (index == texts_.size()) {
    auto name = take<std::string>();
    texts_.push_back(Span::of_file(std::move(name), take<std::string>()).source);
  }
  span.source = texts_[index];
  get(span.begin);
  get(span.end);
}

}  // namespace headrace::cluster
