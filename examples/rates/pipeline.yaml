# Convert expense claims to euros, each at the rate that held on its day.
#
# A rate holds from `valid_from` up to, but not on, `valid_until`. The current one has no end.
nodes:
  - type: source
    name: expenses
    config:
      path: data/expenses.csv
      schema:
        - { name: claim, type: string }
        - { name: spent, type: date }
        - { name: currency, type: string }
        - { name: amount, type: decimal, scale: 2 }

  - type: source
    name: rates
    config:
      path: data/rates.csv
      schema:
        - { name: currency, type: string }
        - { name: valid_from, type: date }
        - { name: valid_until, type: date, default: "9999-12-31" }
        - { name: euros, type: decimal, scale: 4 }

  - type: combine
    name: converted
    input: { expense: expenses, rate: rates }
    config:
      where: |
        expense.currency == rate.currency
        and expense.spent >= rate.valid_from
        and expense.spent < rate.valid_until
      match: one # Overlapping periods stop the run, rather than one of them being chosen.
      on_miss: null_fields
      cxl: |
        emit expense.*
        emit rate = rate.euros
        emit euros = (expense.amount * rate.euros).round_to(2)

  - type: route
    name: rated
    input: converted
    config:
      conditions:
        missing: rate == null
      default: found

  - type: sink
    name: in_euros
    input: rated.found
    config: { path: out/in_euros.csv }

  - type: sink
    name: without_rate
    input: rated.missing
    config: { path: out/without_rate.csv, exclude: [rate, euros] }
