#include "format/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/buffer.h"

namespace headrace {

File open_input(const std::string& path) {
  // Opened anew, standard input would lose its offset, and a socket could not be opened at all.
  const int descriptor = path == kStandardInput
                             ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) raise_io_error("open", path, errno);
  return {descriptor, path};
}

std::size_t read_patiently(const File& file, char* into, std::size_t bytes,
                           const WhileWaiting& while_waiting) {
  constexpr int kMomentMilliseconds = 100;
  std::size_t done = 0;
  while (done < bytes) {
    if (while_waiting) while_waiting();
    // Until a named pipe has had a writer, only `poll` tells that it has not ended.
    pollfd ready{.fd = file.descriptor(), .events = POLLIN};
    if (::poll(&ready, 1, kMomentMilliseconds) <= 0) continue;
    const ssize_t moved = ::read(file.descriptor(), into + done, bytes - done);
    if (moved == 0) break;
    if (moved > 0) {
      done += static_cast<std::size_t>(moved);
    } else if (errno != EINTR && errno != EAGAIN) {
      raise_io_error("read", file.name(), errno);
    }
  }
  return done;
}

void copy_patiently(const File& from, const File& to, const WhileWaiting& while_waiting) {
  const Buffer block(std::size_t{256} << 10);
  for (std::size_t bytes = block.size(); bytes == block.size();) {
    bytes = read_patiently(from, block.data(), block.size(), while_waiting);
    to.write({block.data(), bytes});
  }
}

}  // namespace headrace
