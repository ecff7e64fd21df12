# Find the seven days in which each customer spent the most, if that was at least `least`.
#
# The file is sorted by customer and day, so the windows hold one customer at a time.
nodes:
  - type: source
    name: payments
    config:
      path: data/payments.csv
      sort_order: [customer, day]
      schema:
        - { name: customer, type: string }
        - { name: day, type: date }
        - { name: amount, type: decimal, scale: 2 }

  - type: sql
    name: peaks
    input: payments
    config:
      params: { least: 50 }
      query: |
        WITH weeks AS (
          SELECT customer, day, sum(amount) OVER week AS spent
          FROM payments
          WINDOW week AS (PARTITION BY customer ORDER BY day RANGE INTERVAL 6 DAYS PRECEDING)
        )
        SELECT customer, arg_max(day, spent) AS last_day, max(spent) AS most
        FROM weeks
        GROUP BY customer
        HAVING most >= $least

  - type: sink
    name: report
    input: peaks
    config: { path: out/peaks.csv }
