# Keep the latest state of each event in a Delta table, with a partition for each day.
#
# A run reads only the files that it has not loaded yet, so it may be killed or repeated.
pipeline:
  name: events # The table records the files under this name and the Source's.

nodes:
  - type: source
    name: changes
    config:
      glob: data/*.csv
      new_files_only: true
      schema: columns.yaml

  - type: sink
    name: latest
    input: changes
    config:
      type: delta
      path: out/events
      mode: merge
      key: [id]
      sequence_by: changed_at # A change that comes late does not undo a newer one.
      partition_by: [day]
