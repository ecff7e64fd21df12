// Writing archives. isa-l deflates faster than zlib, but to other bytes on each kind of CPU.
#include <isa-l/crc.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <new>

#include "base/diagnostic.h"
#include "base/paths.h"
#include "format/compression.h"

namespace headrace {
namespace {

/// A part of one deflate stream, which ends on a byte.
std::string deflate_block(std::string_view block, bool is_last) {
  constexpr int kLevel = 2;
  constexpr int kMemoryLevel = 8;
  constexpr std::size_t kFlushBytes = 16;
  std::string packed(::compressBound(block.size()) + kFlushBytes, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, -MAX_WBITS, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = reinterpret_cast<const Bytef*>(block.data());
  stream.avail_in = static_cast<uInt>(block.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int status = ::deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  HEADRACE_CHECK(status == (is_last ? Z_STREAM_END : Z_OK) && stream.avail_out > 0);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

std::string zstd_frame(std::string_view block) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(block.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), block.data(), block.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

}  // namespace

Compression compression_of(std::string_view path) {
  const std::string_view ending = compression_ending(path);
  if (ending.empty()) return Compression::None;
  return ending[1] == 'g' || ending[1] == 'G' ? Compression::Gzip : Compression::Zstd;
}

std::string_view ArchiveFrame::head() const {
  using namespace std::string_view_literals;
  // No name and no time.
  return compression_ == Compression::Gzip ? "\x1F\x8B\x08\0\0\0\0\0\0\x03"sv : ""sv;
}

std::string ArchiveFrame::compress(std::string_view block, bool is_last) const {
  return compression_ == Compression::Gzip ? deflate_block(block, is_last) : zstd_frame(block);
}

void ArchiveFrame::count(std::string_view block) {
  if (compression_ != Compression::Gzip) return;
  checksum_ = ::crc32_gzip_refl(checksum_, reinterpret_cast<const unsigned char*>(block.data()),
                                block.size());
  size_ += static_cast<std::uint32_t>(block.size());
}

std::string ArchiveFrame::tail() const {
  if (compression_ != Compression::Gzip) return {};
  ByteWriter tail;
  tail.append_raw(checksum_);
  tail.append_raw(size_);
  return std::string(tail.view());
}

}  // namespace headrace
