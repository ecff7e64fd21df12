#include "format/parquet/read/thrift.h"

#include <algorithm>
#include <utility>

namespace headrace::parquet {

std::string_view FileWindow::view(std::uint64_t offset, std::size_t bytes, std::size_t ahead) {
  need(offset <= file_.size() && bytes <= file_.size() - offset,
       "it lies past the end of the file");
  if (offset < start_ || offset + bytes > start_ + size_ || buffer_.data() == nullptr) {
    const std::size_t size = std::min<std::uint64_t>(bytes + ahead, file_.size() - offset);
    size_ = 0;
    if (buffer_.size() < size || buffer_.data() == nullptr) {
      release();
      buffer_ = Buffer(size + (size / 8));
    }
    file_.read(offset, buffer_.data(), size);
    start_ = offset;
    size_ = size;
  }
  return {buffer_.data() + (offset - start_), size_ - (offset - start_)};
}

void ThriftReader::refill() {
  need(view_end_ < end_, "it is cut short");
  const std::uint64_t left = end_ - view_end_;
  const std::string_view view =
      window_.view(view_end_, 1, std::min<std::uint64_t>(step_, left) - 1).substr(0, left);
  next_ = view.data();
  last_ = next_ + view.size();
  view_end_ += view.size();
}

std::uint64_t ThriftReader::varint() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint8_t next = byte();
    number |= std::uint64_t{next & 0x7FU} << shift;
    if (next < 0x80) return number;
  }
  damaged("a number is too long");
}

void ThriftReader::advance(std::uint64_t bytes) {
  need(bytes <= end_ - offset(), "it is cut short");
  if (std::cmp_less_equal(bytes, last_ - next_)) {
    next_ += bytes;
    return;
  }
  view_end_ = offset() + bytes;
  next_ = last_;
}

void ThriftReader::expect(Wire wire) {
  need(std::exchange(unread_, Wire::Stop) == wire, "a field has the wrong type");
}

void ThriftReader::enter(Wire wire) {
  constexpr int kMaxDepth = 32;
  expect(wire);
  need(++depth_ <= kMaxDepth, "it nests too deeply");
}

bool ThriftReader::flag() {
  const bool is_true = unread_ == Wire::True;
  expect(is_true ? Wire::True : Wire::False);
  return is_true;
}

std::int64_t ThriftReader::integer() {
  if (unread_ == Wire::Byte) {
    unread_ = Wire::Stop;
    return static_cast<std::int64_t>(byte() ^ 0x80U) - 0x80;
  }
  expect(std::clamp(unread_, Wire::I16, Wire::I64));
  const std::uint64_t zigzag = varint();
  return static_cast<std::int64_t>((zigzag >> 1) ^ -(zigzag & 1));
}

std::uint64_t ThriftReader::count() {
  const std::int64_t number = integer();
  need(number >= 0, "a size or a count is negative");
  return static_cast<std::uint64_t>(number);
}

std::string ThriftReader::bytes() {
  expect(Wire::Binary);
  const std::uint64_t size = varint();
  need(size <= end_ - offset(), "it is cut short");
  std::string text;
  while (text.size() < size) {
    if (next_ == last_) refill();
    const auto part = std::min<std::size_t>(size - text.size(), last_ - next_);
    text.append(std::exchange(next_, next_ + part), part);
  }
  return text;
}

std::uint64_t ThriftReader::skip_bytes() {
  expect(Wire::Binary);
  const std::uint64_t size = varint();
  advance(size);
  return size;
}

bool ThriftReader::next_field(int& id) {
  const std::uint8_t header = byte();
  unread_ = static_cast<Wire>(header & 0xF);
  if (unread_ == Wire::Stop) return false;
  const std::uint64_t next = header >> 4 != 0 ? id + (header >> 4) : varint() >> 1;
  id = static_cast<std::uint16_t>(next);
  return true;
}

std::pair<std::uint64_t, Wire> ThriftReader::list_header() {
  const std::uint8_t header = byte();
  const std::uint64_t size = header >> 4 == 0xF ? varint() : header >> 4;
  // Each item takes a byte.
  need(size <= end_ - offset(), "a list has more items than there are bytes");
  return {size, static_cast<Wire>(header & 0xF)};
}

/// A field holds a flag in its type, and an item in a byte of its own.
void ThriftReader::next_item(Wire wire) {
  need(wire != Wire::Stop, "a list's items have no type");
  const bool is_flag = wire == Wire::True || wire == Wire::False;
  unread_ = !is_flag ? wire : byte() == 1 ? Wire::True : Wire::False;
}

void ThriftReader::skip_unread() {
  switch (unread_) {
    case Wire::Stop:
    case Wire::True:
    case Wire::False: break;
    case Wire::Byte: advance(1); break;
    case Wire::I16:
    case Wire::I32:
    case Wire::I64: varint(); break;
    case Wire::Double: advance(8); break;
    case Wire::Uuid: advance(16); break;
    case Wire::Binary: skip_bytes(); break;
    case Wire::Set: unread_ = Wire::List; [[fallthrough]];
    case Wire::List: items([] {}); break;
    case Wire::Map: skip_map(); break;
    case Wire::Struct: skip_struct(); break;
    default: damaged("a field has an unknown type");
  }
  unread_ = Wire::Stop;
}

/// Most of a footer is passed over, and most of that is numbers.
void ThriftReader::skip_struct() {
  enter(Wire::Struct);
  for (std::uint8_t header = byte(); (header & 0xF) != 0; header = byte()) {
    if (header >> 4 == 0) varint();
    unread_ = static_cast<Wire>(header & 0xF);
    if (unread_ < Wire::I16 || unread_ > Wire::I64) {
      skip_unread();
      continue;
    }
    while (byte() >= 0x80) {
    }
  }
  --depth_;
}

void ThriftReader::skip_map() {
  enter(Wire::Map);
  const std::uint64_t size = varint();
  const int wires = size > 0 ? byte() : 0;
  for (std::uint64_t i = 0; i < size; ++i) {
    for (const int wire : {wires >> 4, wires & 0xF}) {
      next_item(static_cast<Wire>(wire));
      skip_unread();
    }
  }
  --depth_;
}

}  // namespace headrace::parquet
