// Questions and answers as bytes: texts that each end in a zero byte, and then the JSON.

#include "base/strings.h"
#include "explore/answer.h"
#include "storage/file_system.h"

namespace headrace::explore {
namespace {

std::string take_text(std::string_view& bytes) {
  std::string text(bytes.substr(0, bytes.find('\0')));
  bytes.remove_prefix(text.size() + 1);
  return text;
}

}  // namespace

bool Question::is_verb(std::string_view word) {
  return word == "play" || word == "plan" || word == "measure" || word == "peek";
}

std::string Question::packed() const { return verb + '\0' + sample_folder + '\0' + body; }

Question Question::unpack(std::string_view bytes) {
  return {take_text(bytes), take_text(bytes), std::string(bytes)};
}

std::string Answer::packed() const {
  std::string bytes;
  for (const auto& [path, stamp] : definitions)
    bytes += formatted("{}{}{}{}", path.c_str(), '\0', stamp, '\0');
  return bytes + json;
}

Answer Answer::unpack(std::string_view bytes) {
  Answer answer;
  while (bytes.contains('\0')) {
    const std::string path = take_text(bytes);
    answer.definitions[path] = take_text(bytes);
  }
  answer.json = bytes;
  return answer;
}

std::string stamp_of(const std::string& path) {
  const StatusOrError status = file_status(path, Access::Unchecked);
  if (!status) return {};
  return formatted("{} {} {} {}", status->identity.second, status->size, status->changed.seconds,
                   status->changed.nanos);
}

}  // namespace headrace::explore
