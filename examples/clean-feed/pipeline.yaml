# Clean a daily feed of sign-ups. A row that cannot be used goes to out/rejected.csv with its file,
# row number and reason, and the run exits with 2.
pipeline:
  vars:
    default_seats: { type: int, default: 1 } # Change it with `--var default_seats=2`.

error_handling:
  strategy: continue
  dlq:
    path: out/rejected.csv
    max_rate: 0.25 # In a feed of real size, more than this means a broken export: stop.
    min_records: 100

nodes:
  - type: source
    name: signups
    config:
      glob: data/signups-*.csv
      schema:
        - { name: id, type: int }
        - { name: email, type: string }
        - { name: country, type: string }
        - { name: joined, type: date }
        - { name: seats, type: nullable(int) }

  - type: transform
    name: tidy
    input: signups
    config:
      validations:
        - { field: email, check: 'email.contains("@")', message: not an email address }
        - { field: seats, check: "seats == null or seats > 0", message: seats must be positive }
      cxl: |
        emit email = email.trim().lower()
        emit country = country.upper()
        emit seats = seats ?? $vars.default_seats

  - type: transform
    name: first_signup
    input: tidy
    config:
      cxl: distinct by email

  - type: sink
    name: customers
    input: first_signup
    config: { path: out/customers.ndjson }
