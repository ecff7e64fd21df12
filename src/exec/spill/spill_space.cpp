#include "exec/spill/spill_space.h"

#include "base/diagnostic.h"
#include "storage/input_file.h"
#include "storage/scratch.h"

namespace headrace {

LocalFile SpillSpace::create_file() const {
  auto file = create_scratch_file(folder_, "a spill file in " + folder_);
  if (file) return *std::move(file);
  Diagnostic::error("E405", formatted("cannot create a spill file in {}: {}",
                                      printable(folder_, 1000), file.error().message()))
      .help("choose another folder with `--spill-dir`, or raise `--memory-limit`")
      .exits(ExitCode::Io)
      .raise();
}

std::shared_ptr<const ReadFile> SpillSpace::spool(std::string_view head, const ReadFile& pipe,
                                                  const Checkpoint& waiting) {
  auto copy = std::make_shared<LocalFile>(create_file());
  copy->write(head);
  copy_rest(pipe, *copy, waiting);
  count_written(copy->size());
  return copy;
}

}  // namespace headrace
