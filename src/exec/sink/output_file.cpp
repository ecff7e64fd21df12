#include "exec/sink/output_file.h"

#include "exec/worker.h"
#include "format/file_format.h"
#include "plan/steps/write.h"

namespace headrace {

void Extent::write() const {
  if (write_bytes().blocks != nullptr) blocks->work();
}

Extent Extent::write_bytes() const {
  if (staged != nullptr) write_staged(*staged, offset, bytes);
  return {.blocks = blocks};
}

OutputFile::OutputFile(Publisher& publisher, OutputTarget target, Writer& writer, bool with_header)
    : publisher_(publisher),
      target_(std::move(target)),
      writer_(writer),
      with_header_(with_header) {
  stage();
}

bool OutputFile::compresses_itself() const {
  return target_.sink->request.options.format->compresses_itself;
}

Compression OutputFile::compression() const {
  return compresses_itself() ? Compression::None : compression_of(target_.path);
}

void OutputFile::stage() {
  staged_ = publisher_.stage(target_);
  bytes_ = 0;
  // Between its two steps, a format's job holds a whole batch.
  constexpr std::size_t kMaxReadyBatches = 4;
  if (compresses_itself()) {
    format_blocks_ = std::make_unique<BlockWriter>(*staged_, kMaxReadyBatches);
  } else if (compression() != Compression::None) {
    archive_ = std::make_unique<ArchiveWriter>(compression(), *staged_);
  }
}

Extent OutputFile::place(std::string_view bytes) {
  // Opened here, as the extents of several threads may be written at once.
  staged_->file();
  if (format_blocks_) {
    if (!bytes.empty()) format_blocks_->add_bytes(std::string(bytes));
    for (BlockJob& job : format_->take_jobs()) format_blocks_->add(std::move(job));
    return {.blocks = format_blocks_.get()};
  }
  const std::uint64_t offset = std::exchange(bytes_, bytes_ + bytes.size());
  if (archive_) {
    archive_->add(bytes);
    return {.blocks = &archive_->blocks()};
  }
  if (staged_->try_send(bytes)) return {};
  return {staged_.get(), offset, bytes};
}

void OutputFile::begin() {
  if (format_) return;
  format_ = writer_.new_file(with_header_);
  place(format_->head()).write_bytes();
}

Extent OutputFile::place(RowBuffer& rows, std::size_t first, std::size_t end) {
  begin();
  rows_ += end - first;
  return place(format_->append(rows, first, end));
}

void OutputFile::set_aside() {
  if (format_blocks_) format_blocks_->flush();
  if (archive_) archive_->set_aside();
  staged_->set_aside();
}

void OutputFile::finish_blocks() {
  if (archive_) archive_->end();
  if (format_blocks_) format_blocks_->flush();
}

bool OutputFile::end() {
  begin();
  return place(format_->tail()).write_bytes().blocks != nullptr;
}

void OutputFile::finish() {
  finish_blocks();
  if (!staged_->shared_path().empty()) staged_->file().start_sync();
  set_aside();
}

/// The copy is never closed, and so never published.
std::unique_ptr<StagedFile> OutputFile::unpack(const StagedFile& packed,
                                               const Worker& worker) const {
  std::unique_ptr<StagedFile> plain = publisher_.stage(target_);
  const std::unique_ptr<ByteSource> bytes = decompressed(
      sequential_bytes([&, offset = std::uint64_t{0}](char* into, std::size_t wanted) mutable {
        return packed.file().read_at(std::exchange(offset, offset + wanted), into, wanted);
      }),
      {.name = "a staged output", .max_expansion = ~std::uint64_t{0}});
  for (bool last = false; !last;) {
    worker.check_cancelled();
    PendingChunk chunk = bytes->next_chunk(ArchiveFrame::kBlockBytes, /*headroom=*/0);
    plain->file().write(chunk.load().text());
    last = chunk.last;
  }
  return plain;
}

void OutputFile::close(const Worker& worker) {
  worker.check_cancelled();
  if (format_->is_outdated()) {
    HEADRACE_CHECK(target_.timing == StreamTiming::OnSuccess);
    std::unique_ptr<StagedFile> outdated = std::move(staged_);
    if (compression() != Compression::None) outdated = unpack(*outdated, worker);
    stage();
    format_->rewrite(outdated->file(), [&](std::string_view bytes) {
      worker.check_cancelled();
      place(bytes).write();
    });
    finish_blocks();
  }
  publisher_.close(std::move(staged_), rows_);
}

void EndingFiles::end(OutputFile& file) {
  constexpr std::size_t kMaxFiles = 4;
  if (file.end() && files_.size() < kMaxFiles) return files_.push_back(&file);
  file.finish();
}

}  // namespace headrace
