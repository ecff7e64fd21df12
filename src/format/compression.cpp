// Writing archives. Deflate is zlib's: isa-l is faster, but gives other bytes on each kind of CPU.
#define ZLIB_CONST

#include "format/compression.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "base/diagnostic.h"
#include "base/paths.h"
#include "format/isal.h"

namespace headrace {
namespace {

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

std::string bzip2_stream(std::string_view block) {
  constexpr int kLevel = 6;
  std::string plain(block);
  // The bound is that of bzip2's manual.
  std::string packed(block.size() + (block.size() / 100) + 600, '\0');
  auto size = static_cast<unsigned>(packed.size());
  if (BZ2_bzBuffToBuffCompress(packed.data(), &size, plain.data(),
                               static_cast<unsigned>(plain.size()), kLevel, 0, 0) != BZ_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

std::string xz_stream(std::string_view block) {
  constexpr std::uint32_t kLevel = 0;
  std::string packed(lzma_stream_buffer_bound(block.size()), '\0');
  std::size_t size = 0;
  if (lzma_easy_buffer_encode(kLevel, LZMA_CHECK_CRC64, nullptr,
                              reinterpret_cast<const std::uint8_t*>(block.data()), block.size(),
                              reinterpret_cast<std::uint8_t*>(packed.data()), &size,
                              packed.size()) != LZMA_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

}  // namespace

Compression compression_of(std::string_view path) {
  const std::string ending = lower_case(compression_ending(path));
  if (ending.empty()) return Compression::None;
  if (ending == ".bz2") return Compression::Bzip2;
  if (ending == ".xz") return Compression::Xz;
  return ending.starts_with(".gz") ? Compression::Gzip : Compression::Zstd;
}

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

std::string_view ArchiveFrame::head() const {
  using namespace std::string_view_literals;
  // No name and no time.
  return compression_ == Compression::Gzip ? "\x1F\x8B\x08\0\0\0\0\0\0\x03"sv : ""sv;
}

std::string ArchiveFrame::compress(std::string_view block, bool is_last) const {
  switch (compression_) {
    case Compression::Gzip: return deflate_block(block, is_last);
    case Compression::Bzip2: return bzip2_stream(block);
    case Compression::Xz: return xz_stream(block);
    default: return zstd_frame(block);
  }
}

void ArchiveFrame::count(std::string_view block) {
  if (compression_ != Compression::Gzip) return;
  checksum_ = crc32_of(block, checksum_);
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
