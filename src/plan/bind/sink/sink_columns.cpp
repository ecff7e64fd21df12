#include "plan/bind/sink/sink.h"

#include <algorithm>

namespace headrace {
namespace {

using Mapping = SinkSpec::Mapping;

class ColumnChooser {
 public:
  ColumnChooser(const Binder& binder, const SinkSpec& spec, const Stream& input, Write& write)
      : binder_(binder), spec_(spec), input_(input), write_(write) {
    offered_.fields = input.schema.fields;
    for (const Field& field : input.schema.hidden) {
      if (spec.include_correlation_keys && is_correlation_key(field)) offered_.put(field);
    }
    const Field* extras = input.schema.find_hidden(hidden_name::kExtras);
    if (extras != nullptr && spec.include_unmapped) write.extras = extras->id;
  }

  void choose() {
    for (const Mapping& item : spec_.mapping) add_mapped(item);
    for (const Field& field : offered_.fields) {
      if (is_carried(field)) add(field.name, field.type, {field.id});
      if (!is_mapped_from(field.name)) write_.unmapped_fields.push_back(field.name);
    }
    for (const ColumnSpec& column : spec_.schema) add_declared(column.name);
    if (write_.sources.empty() && !write_.extras) {
      Diagnostic::error("E364", formatted("`{}` has no column left to write", binder_.name()))
          .at(binder_.node().span)
          .help("take a name out of `exclude`")
          .raise();
    }
    for (const Name& name : spec_.exclude) check_exclusion(name);
    list_skipped_extras();
  }

 private:
  static bool is_correlation_key(const Field& field) {
    return field.name.starts_with(hidden_name::kCorrelationPrefix);
  }
  bool is_excluded(std::string_view name) const {
    return std::ranges::contains(spec_.exclude, name, &Name::text);
  }
  bool is_mapped_from(std::string_view name) const {
    return std::ranges::any_of(spec_.mapping,
                               [&](const Mapping& item) { return item.input.text == name; });
  }

  /// Whether it is written though `mapping` does not list it.
  bool is_carried(const Field& field) const {
    if (is_excluded(field.name) || is_mapped_from(field.name)) return false;
    if (spec_.include_unmapped || is_correlation_key(field)) return true;
    if (!spec_.mapping.empty()) return false;
    return input_.emitted.empty() || std::ranges::contains(input_.emitted, field.name);
  }

  void add(const std::string& name, Type type, Write::Source source) {
    write_.request.names.push_back(name);
    write_.request.types.push_back(type);
    write_.sources.push_back(std::move(source));
  }

  Type undeclared_type() const {
    return {write_.request.extras_can_nest ? Kind::Any : Kind::String, true};
  }

  Diagnostic bad_mapping(std::string_view code, const Name& name, std::string_view verb,
                         std::string_view why) const {
    return Diagnostic::error(code, formatted("`mapping` of `{}` {} `{}`{}", binder_.name(), verb,
                                             printable(name.text), why))
        .at(name.span);
  }

  void check_mapped(const Mapping& item) const {
    if (std::ranges::contains(write_.request.names, item.output.text)) {
      bad_mapping("E364", item.output, "writes", " twice")
          .help("a file cannot have two columns of one name: rename or remove one")
          .raise();
    }
    if (is_excluded(item.input.text)) {
      bad_mapping("E364", item.input, "reads", ", which `exclude` has removed")
          .help("take it out of `exclude`: a renamed column is not also written under its old name")
          .raise();
    }
    if (const Field* same = offered_.find(item.output.text); same != nullptr && is_carried(*same)) {
      bad_mapping("E364", item.output, "writes",
                  ", but a column of that name is carried through too")
          .help("choose another name, `exclude` that column, or set `include_unmapped: false`")
          .raise();
    }
  }

  void add_mapped(const Mapping& item) {
    check_mapped(item);
    if (const Field* field = offered_.find(item.input.text)) {
      add(item.output.text, field->type, {field->id});
    } else if (write_.extras) {
      add(item.output.text, undeclared_type(), {std::nullopt, item.input});
      write_.request.mapped_extras.push_back(item.output.text);
    } else {
      Diagnostic error =
          bad_mapping("E365", item.input, "reads", ", which its input does not have");
      error.suggest(item.input.text, offered_.names());
      if (input_.schema.find_hidden(hidden_name::kExtras) != nullptr) {
        error.note("a column that the Source does not declare needs `include_unmapped: true`");
      }
      error.raise();
    }
    if (write_.extras && !is_excluded(item.output.text) && !is_mapped_from(item.output.text)) {
      write_.new_names.push_back(item.output);
    }
  }

  /// An entry of `schema` may name an undeclared column, which then has its place among the others.
  void add_declared(const Name& name) {
    const std::vector<std::string>& written = write_.request.names;
    if (std::ranges::contains(written, name.text) || is_excluded(name.text) ||
        std::ranges::contains(spec_.partition_by, name.text, &Name::text)) {
      return;
    }
    if (write_.extras && !is_mapped_from(name.text)) {
      return add(name.text, undeclared_type(), {.undeclared = name, .is_mapped = false});
    }
    Diagnostic::error("E540", formatted("`schema` of `{}` names `{}`, which it does not write",
                                        binder_.name(), printable(name.text)))
        .at(name.span)
        .suggest(name.text, written)
        .help("name the column as it is written, after `mapping`, or remove the entry")
        .raise();
  }

  /// A misspelt name would let through the very column that was to be kept out.
  void check_exclusion(const Name& name) {
    if (offered_.find(name.text) != nullptr) return;
    if (write_.extras) write_.undeclared_exclusions.push_back(name);
    // Each row of a CSV file shows whether the file has such a column, so the run can tell.
    if (write_.extras && !write_.request.extras_can_nest) return;
    if (const auto meant = closest(name.text, write_.request.names)) {
      misspelt_exclusion(binder_.name(), name, *meant).raise();
    }
    if (input_.schema.find_hidden(hidden_name::kExtras) != nullptr) return;
    binder_.plan().warnings.push_back(
        Diagnostic::warning("W541", formatted("`exclude` of `{}` names `{}`, which is not a column "
                                              "of its input",
                                              binder_.name(), printable(name.text)))
            .at(name.span));
  }

  void list_skipped_extras() {
    if (!write_.extras) return;
    std::vector<std::string>& skipped = write_.request.skipped_extras;
    skipped = write_.request.names;
    for (const Name& name : spec_.exclude) skipped.push_back(name.text);
    for (const Mapping& item : spec_.mapping) skipped.push_back(item.input.text);
  }

  const Binder& binder_;
  const SinkSpec& spec_;
  const Stream& input_;
  Write& write_;
  Schema offered_;
};

}  // namespace

Diagnostic misspelt_exclusion(std::string_view sink, const Name& name, std::string_view written) {
  return Diagnostic::error("E542", formatted("`exclude` of `{}` names `{}`, but the column `{}` "
                                             "would be written",
                                             sink, printable(name.text), printable(written)))
      .at(name.span)
      .help(formatted("did you mean `{}`?", printable(written)))
      .help(formatted("if not, take `{}` out of `exclude`, or declare it in the Source's `schema`",
                      printable(name.text)));
}

void choose_columns(const Binder& binder, const SinkSpec& spec, const Stream& input, Write& write) {
  ColumnChooser(binder, spec, input, write).choose();
}

}  // namespace headrace
