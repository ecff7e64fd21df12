#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/buffer.h"
#include "base/diagnostic.h"
#include "storage/local/posix.h"
#include "storage/output_transaction.h"

namespace headrace {
namespace {

LocalFile open_standard_output() {
  const std::string path(kStandardOutput);
  // Opened anew, a pipe can be made not to block without its other writers noticing. A file must
  // share its offset with them.
  struct stat status{};
  const bool is_pipe = ::fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  int descriptor = is_pipe ? ::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
  if (descriptor < 0) descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) raise_io_error("write", path, errno);
  return {descriptor, path};
}

LocalFile open_output_stream(const std::string& path, const std::atomic<bool>* interrupted) {
  if (path == kStandardOutput) return open_standard_output();
  while (true) {
    const int descriptor =
        ::open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor >= 0) return {descriptor, path};
    const int cause = errno;
    struct stat status{};
    const bool has_no_reader =
        cause == ENXIO && ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
    if (!has_no_reader) raise_io_error("write", path, cause);
    local::pause(interrupted);
  }
}

/// Returns false if the stream's reader has gone.
bool send_all(const LocalFile& stream, std::string_view bytes,
              const std::atomic<bool>* interrupted) {
  constexpr int kPollMilliseconds = 50;
  while (!bytes.empty()) {
    check_interrupted(interrupted);
    ssize_t written = ::send(stream.descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (written < 0 && errno == ENOTSOCK)
      written = ::write(stream.descriptor(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      continue;
    }
    if (errno == EPIPE || errno == ECONNRESET) return false;
    if (errno != EAGAIN && errno != EINTR) raise_io_error("write", stream.name(), errno);
    pollfd room{.fd = stream.descriptor(), .events = POLLOUT};
    ::poll(&room, 1, kPollMilliseconds);
  }
  return true;
}

class UnpublishedFile final : public StagedFile {
 public:
  explicit UnpublishedFile(std::shared_ptr<const WriteFile> file) : file_(std::move(file)) {}
  const WriteFile& file() const override { return *file_; }

 private:
  std::shared_ptr<const WriteFile> file_;
};

class StandardOutput final : public StagedFile {
 public:
  StandardOutput(bool ends_run, const std::atomic<bool>* interrupted)
      : ends_run_(ends_run), interrupted_(interrupted) {}

  const WriteFile& file() const override { return stream_; }
  bool try_send(std::string_view bytes) override {
    if (!send_all(stream_, bytes, interrupted_) && ends_run_)
      Diagnostic::error("E401", "standard output was closed").exits(ExitCode::Ok).raise();
    return true;
  }

 private:
  LocalFile stream_ = open_standard_output();
  bool ends_run_;
  const std::atomic<bool>* interrupted_;
};

}  // namespace

void local::pause(const std::atomic<bool>* interrupted) {
  constexpr useconds_t kMicroseconds = 2000;
  check_interrupted(interrupted);
  ::usleep(kMicroseconds);
}

std::unique_ptr<StagedFile> stage_in(std::shared_ptr<const WriteFile> file) {
  return std::make_unique<UnpublishedFile>(std::move(file));
}

void copy_into_stream(const ReadFile& file, const std::string& path,
                      const std::atomic<bool>* interrupted) {
  const LocalFile stream = open_output_stream(path, interrupted);
  const Buffer block(std::size_t{64} << 10);
  std::uint64_t offset = 0;
  while (const std::size_t bytes = file.read_at(offset, block.data(), block.size())) {
    const bool taken = send_all(stream, {block.data(), bytes}, interrupted);
    // Whoever reads standard output may stop early, as `head` does.
    if (!taken && real_path(path).ends_with("/fd/1")) return;
    if (!taken) raise_io_error("write", path, EPIPE);
    offset += bytes;
  }
}

std::unique_ptr<StagedFile> stage_standard_output(bool ends_run,
                                                  const std::atomic<bool>* interrupted) {
  return std::make_unique<StandardOutput>(ends_run, interrupted);
}

}  // namespace headrace
