# Month end: compare the ledger with the bank's statement, and send finance what does not agree.
#
# The ledger is a workbook, in euros. The statement is a European CSV, in the currency of each
# payment, which is converted at the last rate before its day.
nodes:
  - type: source
    name: ledger
    config:
      path: data/ledger.xlsx
      options: { sheet: March, skip_rows: 2, skip_footer: 1 } # A title, and a row of totals.
      schema:
        - { name: invoice, type: string, source_name: Invoice }
        - { name: customer, type: string, source_name: Customer }
        - { name: booked, type: decimal, scale: 2, source_name: Gross (EUR) }
      on_unmapped: { mode: drop }

  - type: source
    name: bank
    config:
      path: data/bank.csv
      options: { delimiter: ";", decimal_separator: ",", thousands_separator: ".", skip_footer: 1 }
      schema:
        - { name: day, type: date, format: "%d.%m.%Y", source_name: Buchungstag }
        - { name: invoice, type: string, source_name: Verwendungszweck }
        - { name: amount, type: decimal, scale: 2, source_name: Betrag }
        - { name: currency, type: string, source_name: Währung }

  - type: source
    name: rates
    config:
      path: data/rates.csv
      schema:
        - { name: currency, type: string }
        - { name: day, type: date }
        - { name: euros, type: decimal, scale: 4 }

  - type: combine
    name: payments
    input: { payment: bank, rate: rates }
    config:
      where: payment.currency == rate.currency
      as_of: { driver: payment.day, build: rate.day }
      on_miss: error # A payment without a rate stops the run.
      cxl: |
        emit payment.*
        emit rate = rate.euros
        emit euros = (payment.amount * rate.euros).round_to(2)

  - type: sql
    name: mismatches
    inputs: { ledger: ledger, payments: payments }
    config:
      query: |
        SELECT invoice, customer, booked, last_paid, received,
               coalesce(received, 0) - coalesce(booked, 0) AS difference
        FROM ledger
        FULL JOIN (SELECT invoice, max(day) AS last_paid, sum(euros) AS received
                   FROM payments GROUP BY invoice) USING (invoice)
        WHERE booked IS DISTINCT FROM received
        ORDER BY invoice

  # Two Sinks with one path are the sheets of one workbook.
  - type: sink
    name: mismatch_sheet
    input: mismatches
    config: { path: out/march.xlsx, options: { sheet: Mismatches } }

  - type: sink
    name: payment_sheet
    input: payments
    config: { path: out/march.xlsx, options: { sheet: Payments } }
