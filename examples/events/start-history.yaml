# Make the empty table that history.yaml reads and writes. Run it once.
nodes:
  - type: source
    name: changes
    config: { glob: data/*.csv, schema: columns.yaml }

  - type: transform
    name: no_rows
    input: changes
    config:
      cxl: |
        filter false
        emit valid_to = changed_at
      select: [id, { valid_from: changed_at }, day, amount, valid_to]

  - type: sink
    name: history
    input: no_rows
    config: { type: delta, path: out/history, mode: create }
