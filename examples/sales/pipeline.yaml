# Revenue by department. The file is sorted by department, so the totals stream: one group is in
# memory at a time. `headrace explain pipeline.yaml` shows how the order reaches the Aggregate.
nodes:
  - type: source
    name: sales
    config:
      path: data/sales.csv
      sort_order: [department, day]
      schema:
        - { name: department, type: string }
        - { name: day, type: date }
        - { name: product, type: string }
        - { name: quantity, type: int }
        - { name: unit_price, type: decimal, scale: 2 }
        - { name: status, type: string }

  - type: transform
    name: paid
    input: sales
    config:
      cxl: |
        filter status == "paid"
        emit amount = unit_price * quantity

  - type: aggregate
    name: totals
    input: paid
    config:
      group_by: [department]
      strategy: streaming # Fail the check if an edit ever loses the order.
      cxl: |
        emit orders = count(*)
        emit revenue = sum(amount)
        emit last_sale = max(day)

  - type: sink
    name: report
    input: totals
    config:
      path: out/totals.csv
