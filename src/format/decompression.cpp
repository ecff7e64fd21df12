// Reading archives. One thread at a time decompresses a chunk, while the others parse theirs.
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/diagnostic.h"
#include "base/paths.h"
#include "format/adaptation.h"
#include "format/compression.h"
#include "format/isal.h"
#include "storage/zip_archive.h"

namespace headrace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGzipMagic = "\x1F\x8B";

[[noreturn]] void raise_cut_short(std::string_view file_name, std::string_view kind) {
  file_error(file_name, formatted("is cut short: its {} archive does not end", kind))
      .help("copy the file again, or wait for the program that writes it")
      .raise();
}

class Gunzip final : public Converter {
 public:
  explicit Gunzip(std::string file_name) : file_name_(std::move(file_name)) { start_member(); }

  void convert(std::string_view& input, std::span<char>& output) override {
    if (section_ == Section::Between) {
      // Tapes and some uploads pad an archive with zeros.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return;
      if (input.front() != kGzipMagic.front()) raise_corrupt("other bytes follow its end");
      start_member();
    }
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): isa-l only reads it.
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_.avail_out = static_cast<std::uint32_t>(output.size());
    if (section_ == Section::Header) read_header();
    if (section_ == Section::Body) read_body();
    input.remove_prefix(input.size() - state_.avail_in);
    output = output.last(state_.avail_out);
  }

  void check_end() const override {
    if (section_ != Section::Between) raise_cut_short(file_name_, "gzip");
  }

 private:
  enum class Section : std::uint8_t { Header, Body, Between };

  void start_member() {
    ::isal_inflate_init(&state_);
    ::isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    section_ = Section::Header;
  }

  void read_header() {
    const int status = ::isal_read_gzip_header(&state_, &header_);
    if (status == ISAL_END_INPUT) return;
    if (status != ISAL_DECOMP_OK) raise_corrupt("a header is not valid");
    section_ = Section::Body;
  }

  void read_body() {
    const int status = ::isal_inflate(&state_);
    after_isal();
    if (status == ISAL_INCORRECT_CHECKSUM) raise_corrupt("its checksum does not match");
    if (status != ISAL_DECOMP_OK) raise_corrupt("its data cannot be decoded");
    if (state_.block_state == ISAL_BLOCK_FINISH) section_ = Section::Between;
  }

  [[noreturn]] void raise_corrupt(std::string_view why) const {
    file_error(file_name_, formatted("is a corrupt gzip archive: {}", why)).raise();
  }

  std::string file_name_;
  Section section_ = Section::Header;
  isal_gzip_header header_{};
  inflate_state state_{};
};

using ZstdContext = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

/// It takes any window, as only the part that a frame has filled is resident.
ZstdContext new_zstd_context() {
  ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax,
                         ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  return context;
}

/// In whole megabytes, which leaves out the context's small buffers.
std::uint64_t window_of(const ZstdContext& context) {
  return ZSTD_sizeof_DStream(context.get()) >> 20 << 20;
}

/// Only the part of a window that has been `filled` is resident.
void check_window(std::string_view file_name, Compression kind, std::uint64_t window,
                  std::uint64_t filled, std::optional<std::uint64_t> most) {
  if (!most || std::min(window, filled) <= *most) return;
  const bool is_zstd = kind == Compression::Zstd;
  file_error(file_name,
             formatted("is {} archive with a window of {}, which does not fit the memory limit",
                       is_zstd ? "a zstd" : "an xz", byte_size(window)),
             "E544")
      .help(formatted("raise `--memory-limit` to {}M, or compress the file {}",
                      window * kLimitPerWindowByte >> 20,
                      is_zstd ? "without `--long`" : "at a lower level"))
      .raise();
}

class Unzstd final : public Converter {
 public:
  Unzstd(std::string file_name, std::optional<std::uint64_t> max_window_bytes)
      : file_name_(std::move(file_name)), max_window_bytes_(max_window_bytes) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (input.empty() && !in_frame_) return;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) {
      file_error(file_name_, formatted("is a zstd archive that is corrupt or cannot be read: {}",
                                       ZSTD_getErrorName(status)))
          .raise();
    }
    frame_bytes_ = (in_frame_ ? frame_bytes_ : 0) + to.pos;
    check_window(file_name_, Compression::Zstd, window_of(context_), frame_bytes_,
                 max_window_bytes_);
    in_frame_ = status != 0;
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
  }

  void check_end() const override {
    if (in_frame_) raise_cut_short(file_name_, "zstd");
  }

 private:
  std::string file_name_;
  std::optional<std::uint64_t> max_window_bytes_;
  ZstdContext context_ = new_zstd_context();
  std::uint64_t frame_bytes_ = 0;
  bool in_frame_ = false;
};

bool starts_zstd(std::string_view start) {
  const bool skippable =
      start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18";
  return skippable || start.starts_with("\x28\xB5\x2F\xFD");
}

class Bunzip2 final : public Converter {
 public:
  explicit Bunzip2(const InputFile& file)
      : file_name_(file.name), max_expansion_(file.max_expansion) {}
  Bunzip2(const Bunzip2&) = delete;
  ~Bunzip2() override { BZ2_bzDecompressEnd(&stream_); }

  void convert(std::string_view& input, std::span<char>& output) override {
    if (!in_stream_) {
      if (input.empty()) return;
      BZ2_bzDecompressEnd(&stream_);
      if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): bzip2 only reads it.
    stream_.next_in = const_cast<char*>(input.data());
    stream_.avail_in = static_cast<unsigned>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK && status != BZ_STREAM_END)
      file_error(file_name_, "is a corrupt bzip2 archive, or other bytes follow its end").raise();
    in_stream_ = status == BZ_OK;
    stored_ += input.size() - stream_.avail_in;
    unpacked_ += output.size() - stream_.avail_out;
    check_expansion(file_name_, max_expansion_, stored_, unpacked_);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
  }

  void check_end() const override {
    if (in_stream_) raise_cut_short(file_name_, "bzip2");
  }

 private:
  std::string file_name_;
  std::uint64_t max_expansion_;
  bz_stream stream_{};
  bool in_stream_ = false;
  std::uint64_t stored_ = 0;
  std::uint64_t unpacked_ = 0;
};

constexpr std::string_view kXzMagic = "\xFD\x37zXZ\0"sv;

class XzDecoder {
 public:
  explicit XzDecoder(std::uint64_t memory_limit = ~std::uint64_t{0}) {
    if (lzma_stream_decoder(&stream_, memory_limit, LZMA_CONCATENATED) != LZMA_OK)
      throw std::bad_alloc();
  }
  XzDecoder(const XzDecoder&) = delete;
  ~XzDecoder() { lzma_end(&stream_); }

  lzma_ret decode(std::string_view& input, std::span<char>& output) {
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    stream_.avail_out = output.size();
    const lzma_ret status = lzma_code(&stream_, input.empty() ? LZMA_FINISH : LZMA_RUN);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    return status;
  }

  /// In whole megabytes, as for zstd.
  std::uint64_t window() const { return lzma_memusage(&stream_) >> 20 << 20; }
  std::uint64_t stored() const { return stream_.total_in; }
  std::uint64_t unpacked() const { return stream_.total_out; }

 private:
  lzma_stream stream_{};
};

class Unxz final : public Converter {
 public:
  Unxz(const InputFile& file, std::optional<std::uint64_t> max_window_bytes)
      : file_name_(file.name),
        max_expansion_(file.max_expansion),
        max_window_bytes_(max_window_bytes) {}

  void convert(std::string_view& input, std::span<char>& output) override {
    if (has_ended_) return;
    const lzma_ret status = decoder_.decode(input, output);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    has_ended_ = status == LZMA_STREAM_END;
    if (status != LZMA_OK && status != LZMA_BUF_ERROR && !has_ended_)
      file_error(file_name_, "is a corrupt xz archive, or other bytes follow its end").raise();
    check_window(file_name_, Compression::Xz, decoder_.window(), decoder_.unpacked(),
                 max_window_bytes_);
    check_expansion(file_name_, max_expansion_, decoder_.stored(), decoder_.unpacked());
  }

  void check_end() const override {
    if (!has_ended_) raise_cut_short(file_name_, "xz");
  }

 private:
  std::string file_name_;
  std::uint64_t max_expansion_;
  std::optional<std::uint64_t> max_window_bytes_;
  XzDecoder decoder_;
  bool has_ended_ = false;
};

bool starts_bzip2(std::string_view start) {
  // The first block follows the level, or in an archive of nothing, the end.
  return start.starts_with("BZh") && (start.find("1AY&SY") == 4 || start.find("\x17rE8P\x90") == 4);
}

}  // namespace

bool is_empty_archive(const InputFile& file) {
  return file.size == 0 && file.version && compression_of(file.name) != Compression::None;
}

std::uint64_t first_window_bytes(std::string_view start) {
  if (start.starts_with(kXzMagic)) {
    // With no memory, it stops once it has read how much it needs.
    XzDecoder decoder(1);
    char byte = 0;
    std::span<char> room(&byte, 1);
    decoder.decode(start, room);
    return decoder.window();
  }
  const ZstdContext context = new_zstd_context();
  ZSTD_inBuffer from{start.data(), start.size(), 0};
  // With no room for output, it stops once it has read the header and set the window aside.
  for (std::size_t before = 1; from.pos != before && window_of(context) == 0;) {
    before = from.pos;
    ZSTD_outBuffer nowhere{nullptr, 0, 0};
    if (ZSTD_isError(ZSTD_decompressStream(context.get(), &nowhere, &from)) != 0) break;
  }
  return window_of(context);
}

std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                         std::optional<std::uint64_t> max_window_bytes) {
  const std::string& file_name = file.name;
  const std::string_view start = bytes->peek(kFirstLook);
  if (start.starts_with(kGzipMagic)) {
    return converted(std::move(bytes), std::make_unique<Gunzip>(file_name));
  }
  if (starts_zstd(start))
    return converted(std::move(bytes), std::make_unique<Unzstd>(file_name, max_window_bytes));
  if (starts_bzip2(start)) return converted(std::move(bytes), std::make_unique<Bunzip2>(file));
  if (start.starts_with(kXzMagic))
    return converted(std::move(bytes), std::make_unique<Unxz>(file, max_window_bytes));
  if (start.starts_with(kZipMagic)) {
    file_error(file_name, "is a zip archive or a spreadsheet's workbook")
        .help(file.member || file.path == kStandardInput
                  ? "save it as a file of its own"
                  : "for an archive, name its files in the Source's `member`")
        .help("for a workbook, set `type: xlsx`")
        .raise();
  }
  if (compression_of(file_name) != Compression::None) {
    file_error(file_name, "is named as an archive, but does not start as one")
        .help("if it holds plain text, rename it")
        .raise();
  }
  return bytes;
}

}  // namespace headrace
