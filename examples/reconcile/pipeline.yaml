# Reconcile a ledger with a bank statement.
#
# An invoice can have several lines and be paid in parts, so each side is totalled before the join:
# joining the raw rows would multiply them. Rows with a blank key would all match each other, so
# they go to files of their own.
nodes:
  - type: source
    name: ledger
    config:
      path: data/ledger.csv
      schema:
        - { name: invoice, type: string }
        - { name: customer, type: string }
        - { name: amount, type: decimal, scale: 2 }

  - type: source
    name: bank
    config:
      path: data/bank.csv
      options: { delimiter: ";" }
      schema:
        - { name: booked, type: date, format: "%d.%m.%Y" }
        - { name: invoice, type: string, source_name: reference }
        - { name: amount, type: decimal, scale: 2 }

  - type: transform
    name: payments
    input: bank
    config:
      cxl: emit invoice = invoice.trim().upper()

  - type: route
    name: ledger_keys
    input: ledger
    config: &by_key
      conditions:
        blank: invoice == ""
      default: keyed

  - type: route
    name: bank_keys
    input: payments
    config: *by_key

  - type: aggregate
    name: billed
    input: ledger_keys.keyed
    config: &by_invoice
      group_by: [invoice]
      cxl: |
        emit total = sum(amount)
        emit entries = count(*)

  - type: aggregate
    name: paid
    input: bank_keys.keyed
    config: *by_invoice

  - type: combine
    name: compared
    input: { billed: billed, paid: paid }
    config:
      where: billed.invoice == paid.invoice
      match: one
      on_miss: null_fields
      on_miss_build: null_fields # Also keep the payments that match no invoice.
      cxl: |
        emit invoice = billed.invoice ?? paid.invoice
        emit billed = billed.total
        emit paid = paid.total
        emit payments = paid.entries ?? 0
        emit status = match {
          billed.total == null => "unknown invoice",
          paid.total == null => "unpaid",
          paid.total < billed.total => "underpaid",
          paid.total > billed.total => "overpaid",
          _ => "settled"
        }

  - type: sink
    name: report
    input: compared
    config: { path: out/reconciled.csv, sort_order: [invoice] }

  - type: sink
    name: ledger_without_key
    input: ledger_keys.blank
    config: { path: out/ledger_without_key.csv }

  - type: sink
    name: bank_without_key
    input: bank_keys.blank
    config: { path: out/bank_without_key.csv }
