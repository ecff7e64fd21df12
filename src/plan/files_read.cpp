#include "plan/files_read.h"

#include <algorithm>

#include "plan/plan.h"
#include "storage/file_system.h"

namespace headrace {

FilesRead::FilesRead(const Plan& plan)
    : has_bodies_(std::ranges::contains(plan.nodes, NodeKind::Function, &PlannedNode::kind)) {
  for (const PlannedFile& file : plan.files) {
    const InputFile& input = file.input;
    const std::string& path = input.found_as.empty() ? input.path : input.found_as;
    if (!path.empty()) add({formatted("`{}`", plan.nodes[file.source].name), path});
  }
  for (const std::string& path : plan.settings.definition_files) add({"the job", path});
}

void FilesRead::add(const Reading& reading) {
  const std::optional<std::string> real = existing_real_path(reading.path);
  if (!real) return;
  files_.emplace(*real, reading);
  if (name_of(*real) == name_of(reading.path)) return;
  files_.emplace(path_in(real_path(folder_of(reading.path)), name_of(reading.path)), reading);
}

void FilesRead::check_spared(const std::string& path, std::string_view writer,
                             const Span& span) const {
  if (const auto file = files_.find(path); file != files_.end()) {
    raise_overwrites(writer, file->second, span);
  }
  // Only running a body would tell which modules it imports.
  if (has_bodies_ && path.ends_with(".py") && file_status(path, Access::Unchecked)) {
    raise_overwrites(writer, {"a function body perhaps", path}, span);
  }
}

void raise_overwrites(std::string_view writer, const FilesRead::Reading& input, const Span& span) {
  Diagnostic::error("E322", formatted("{} would overwrite {}, which {} reads", writer,
                                      printable(input.path, 1000), input.reader))
      .at(span)
      .help("write to another path")
      .raise();
}

}  // namespace headrace
