#include "exec/sink/output_file.h"

#include "exec/sink/file_system.h"

namespace headrace {

void Extent::write() const {
  if (bytes.empty()) return;
  file->write_at(offset, bytes);
  // The disk works while the run computes. It stays a window behind, where other workers are done.
  constexpr std::uint64_t kWindow = std::uint64_t{4} << 20;
  const std::uint64_t first = std::max<std::uint64_t>(offset / kWindow, 1);
  const std::uint64_t last = (offset + bytes.size()) / kWindow;
  if (last > first) {
    file_system::start_write_back(*file, (first - 1) * kWindow, (last - first) * kWindow);
  }
}

OutputFile::OutputFile(Publisher& publisher, OutputTarget target, Writer& writer, bool with_header)
    : publisher_(publisher),
      target_(std::move(target)),
      writer_(writer),
      with_header_(with_header),
      staged_(publisher.stage(target_)) {}

Extent OutputFile::place(std::string_view bytes) {
  return {&staged_->file(), std::exchange(bytes_, bytes_ + bytes.size()), bytes};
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
  file_system::start_write_back(staged_->file(), 0, bytes_);
  set_aside();
}

void OutputFile::close() {
  if (format_->is_outdated()) {
    std::unique_ptr<StagedFile> fresh = publisher_.stage(target_);
    format_->rewrite(staged_->file(), fresh->file());
    staged_ = std::move(fresh);
  }
  staged_->close(rows_);
}

}  // namespace headrace
