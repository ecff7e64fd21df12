"""The job of pipeline.yaml, in Python. It prints its plan, as `text` or `json`, and runs."""

import sys
from pathlib import Path

import headrace as hr

here = Path(__file__).parent

sales = hr.scan_csv(
    here / "data" / "sales.csv",
    sort_order=["department", "day"],
    schema={
        "department": "string",
        "day": "date",
        "product": "string",
        "quantity": "int",
        "unit_price": {"type": "decimal", "scale": 2},
        "status": "string",
    },
).named("sales")

paid = sales.transform("""
    filter status == "paid"
    emit amount = unit_price * quantity
""").named("paid")

totals = (
    paid.group_by("department", strategy="streaming")
    .agg(orders=hr.len(), revenue=hr.col("amount").sum(), last_sale=hr.col("day").max())
    .named("totals")
)

report = totals.write_csv(here / "out" / "totals.csv", lazy=True).named("report")
print(report.explain("json" if "json" in sys.argv else "text"))
report.run()
