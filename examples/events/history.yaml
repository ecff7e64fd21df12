# Keep every version of each event. One holds from `valid_from` up to, but not at, `valid_to`.
#
# The job takes the known versions of tonight's events from its own table, and works out their ends
# again. So a change that comes late finds its place between two others.
pipeline:
  name: history

nodes:
  - type: source
    name: changes
    config:
      glob: data/*.csv
      schema: columns.yaml
      new_files_only:
        # These see all versions of an event, as the table gives those of earlier nights.
        per_run: [touched, versions, ended]

  - type: source
    name: known
    config: { type: delta, path: out/history }

  - type: combine
    name: touched
    input: { old: known, new: changes }
    config:
      kind: semi
      where: old.id == new.id
      cxl: |
        emit id = old.id
        emit valid_from = old.valid_from
        emit day = old.day
        emit amount = old.amount

  - type: transform
    name: arrived
    input: changes
    config:
      select: [id, { valid_from: changed_at }, day, amount]

  - type: merge
    name: versions
    inputs: [touched, arrived]
    config: { operation: union } # A change that is sent twice counts once.

  - type: transform
    name: ended
    input: versions
    config:
      analytic_window:
        group_by: [id]
        sort_by: [{ field: valid_from }]
      cxl: emit valid_to = $window.lead(1).valid_from

  - type: sink
    name: history
    input: ended
    config: { type: delta, path: out/history, mode: merge, key: [id, valid_from] }
