#include "exec/aggregate/bag.h"

namespace headrace {
namespace {

template <class T>
void unpack(const char* in, Column& values, std::span<std::int64_t> positions) {
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!positions.empty()) {
      const auto position = load<std::int64_t>(in);
      positions[row] = position < 0 ? ~position : position;
      if (position < 0) {
        values.set_null(row);
        continue;
      }
    }
    values.mutable_values<T>()[row] = load<T>(in);
  }
}

}  // namespace

Batch Bag::unpack_newest(const Layout& layout) const {
  Column values = Column::allocate(layout.kind, newest_count_);
  Column positions = layout.has_positions ? Column::allocate(Kind::Int, newest_count_) : Column();
  const Text packed = layout.kind == Kind::String ? values.arena().copy(newest_) : newest_;
  visit_kind(layout.kind, [&]<class T>(std::type_identity<T>) {
    unpack<T>(packed.data(), values, positions.mutable_values<std::int64_t>());
  });
  Batch chunk(newest_count_);
  chunk.set(kValue, std::move(values));
  if (layout.has_positions) chunk.set(kPosition, std::move(positions));
  return chunk;
}

Batch Bag::take_newest(const Layout& layout) {
  Batch chunk = unpack_newest(layout);
  std::string().swap(newest_);
  newest_count_ = 0;
  return chunk;
}

void Bag::store(const Batch& chunk, const Layout& layout) {
  chunks_.push_back(layout.space->store.put(chunk));
}

std::size_t Bag::size() const {
  std::size_t size = newest_count_;
  for (const BatchStore::Ticket chunk : chunks_) size += chunk.rows;
  return size;
}

std::size_t Bag::value_bytes() const {
  std::size_t bytes = newest_.size();
  for (const BatchStore::Ticket chunk : chunks_) bytes += chunk.bytes;
  return bytes;
}

void Bag::scan(const Layout& layout, const std::function<void(const Batch&)>& visit) const {
  for (const BatchStore::Ticket chunk : chunks_) visit(layout.space->store.get(chunk));
  if (newest_count_ > 0) visit(unpack_newest(layout));
}

void Bag::drain(const Layout& layout, const std::function<void(const Batch&)>& visit) {
  for (const BatchStore::Ticket chunk : std::exchange(chunks_, {})) {
    visit(layout.space->store.take(chunk));
  }
  if (newest_count_ > 0) visit(take_newest(layout));
}

void Bag::save(ByteWriter& out) const {
  out.commit(write_varint(out.reserve(kMaxVarintBytes), newest_count_));
  encode_text(newest_, out);
  save_items(chunks_, out);
}

void Bag::merge(const char* saved) {
  newest_count_ += read_varint(saved);
  newest_.append(decode_text(saved));
  load_items(saved, chunks_);
}

}  // namespace headrace
