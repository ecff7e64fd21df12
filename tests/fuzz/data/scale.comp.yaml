_compose:
  name: scale
  inputs: {rows: {schema: [{name: n, type: int}]}}
  outputs: {out: scaled}
  config_schema: {factor: {type: int, default: 2, range: [1, 10]}}
nodes:
  - {type: transform, name: scaled, input: rows, config: {cxl: emit n = n * $config.factor}}
