// The keys of a Sink of `type: delta`, and of the Source that feeds it only new files.
#include "dialect/readers.h"

namespace headrace::dialect {

DeltaTarget read_delta_target(const Yaml& config) {
  using OnSchemaChange = DeltaTarget::OnSchemaChange;
  using OnDuplicate = DeltaTarget::OnDuplicate;
  DeltaTarget target{
      .on_schema_change = read_word<OnSchemaChange>(config["on_schema_change"],
                                                    {{"error", OnSchemaChange::Error},
                                                     {"add_columns", OnSchemaChange::AddColumns},
                                                     {"replace", OnSchemaChange::Replace}}),
      .on_duplicate = read_word<OnDuplicate>(config["on_duplicate"], {{"error", OnDuplicate::Error},
                                                                      {"first", OnDuplicate::First},
                                                                      {"last", OnDuplicate::Last}}),
      .sequence_by = read_name(config["sequence_by"])};
  std::tie(target.mode, target.key) = read_mode_and_key(config);
  if (target.sequence_by) {
    refuse_key(config, "on_duplicate", "cannot stand beside `sequence_by`", "remove one of them");
    target.on_duplicate = OnDuplicate::Last;
  }
  if (target.mode == DeltaTarget::Mode::Create) {
    refuse_key(config, "on_schema_change", "has no meaning for a new table",
               "remove it, or set `mode`");
  } else if (target.mode != DeltaTarget::Mode::Replace &&
             target.on_schema_change == OnSchemaChange::Replace) {
    refuse_key(config, "on_schema_change", "can be `replace` only with `mode: replace`",
               "use `add_columns`");
  }
  for (const std::string_view key : {"group_key", "naming", "repeat_header", "oversize_group"})
    refuse_key(config["split"], key, "has no meaning for a Delta table", "remove it");
  return target;
}

std::optional<NewFilesOnly> read_new_files_only(const Yaml& config) {
  using enum NewFilesOnly::OnChangedFile;
  const Yaml& block = config["new_files_only"];
  if (block.form != Yaml::Form::Map && !read_flag(block, false)) return std::nullopt;
  const Yaml& per_run = block["per_run"];
  NewFilesOnly settings{
      .span = config.find("new_files_only")->key.span,
      .job = read_name(block["job"]),
      .per_run = per_run.is_scalar() ? std::vector<Name>() : read_names(per_run),
      .is_all_per_run = per_run.is_scalar() && read_flag(per_run, false),
      .on_changed_file = read_word<NewFilesOnly::OnChangedFile>(
          block["on_changed_file"], {{"error", Error}, {"read", Read}, {"skip", Skip}}),
      .continues_changed_job = block["on_changed_job"].text == "continue"};
  if (settings.job && settings.job->text.empty())
    Diagnostic::error("E443", "`job` is empty").at(settings.job->span).raise();
  return settings;
}

}  // namespace headrace::dialect
