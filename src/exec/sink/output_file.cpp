#include "exec/sink/output_file.h"

#include "exec/sink/file_system.h"
#include "exec/worker.h"

namespace headrace {

void Extent::write() const {
  if (bytes.empty()) return;
  staged->file().write_at(offset, bytes);
  constexpr std::uint64_t kSyncInterval = std::uint64_t{8} << 20;
  if ((offset + bytes.size()) / kSyncInterval > offset / kSyncInterval) staged->sync_soon();
}

OutputFile::OutputFile(Publisher& publisher, OutputTarget target, Writer& writer, bool with_header)
    : publisher_(publisher),
      target_(std::move(target)),
      writer_(writer),
      with_header_(with_header),
      staged_(publisher.stage(target_)) {}

Extent OutputFile::place(std::string_view bytes) {
  // Opened here, as the extents of several threads may be written at once.
  staged_->file();
  return {staged_.get(), std::exchange(bytes_, bytes_ + bytes.size()), bytes};
}

void OutputFile::begin() {
  if (format_) return;
  format_ = writer_.new_file(with_header_);
  place(format_->head()).write();
}

Extent OutputFile::place(RowBuffer& rows, std::size_t first, std::size_t end) {
  begin();
  rows_ += end - first;
  return place(format_->append(rows, first, end));
}

void OutputFile::end() {
  begin();
  place(format_->tail()).write();
  file_system::start_write_back(staged_->file());
  set_aside();
}

void OutputFile::close(const Worker& worker) {
  worker.check_cancelled();
  if (format_->is_outdated()) {
    const std::unique_ptr<StagedFile> outdated = std::exchange(staged_, publisher_.stage(target_));
    bytes_ = 0;
    format_->rewrite(outdated->file(), [&](std::string_view bytes) {
      worker.check_cancelled();
      place(bytes).write();
    });
  }
  staged_->close(rows_);
}

}  // namespace headrace
