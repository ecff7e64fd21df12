"""The jobs in `examples/` give the results that their comments promise."""

import csv
import io
import json
import shutil
from datetime import datetime

from harness import ROOT, headrace, run_every_way
from workbooks import opened, values


def run_example(name, folder, exit_code=0):
    """The text of each output, by its name in `out/`."""
    ignore = shutil.ignore_patterns("out")
    shutil.copytree(ROOT / "examples" / name, folder, ignore=ignore, dirs_exist_ok=True)
    assert "warning" not in headrace("check", "pipeline.yaml", cwd=folder).stderr
    outputs = run_every_way(folder, exit_code=exit_code)
    return {path.removeprefix("out/"): data.decode() for path, data in outputs.items()}


def test_sales(tmp_path):
    assert run_example("sales", tmp_path) == {
        "totals.csv": "department,orders,revenue,last_sale\n"
        "books,4,137.49,2024-03-04\n"
        "garden,3,86.70,2024-03-04\n"
        "kitchen,4,200.10,2024-03-04\n"
        "toys,2,68.60,2024-03-03\n"
    }


def test_reconcile(tmp_path):
    assert run_example("reconcile", tmp_path) == {
        "reconciled.csv": "invoice,billed,paid,payments,status\n"
        "INV-101,1200.00,1200.00,2,settled\n"
        "INV-102,348.20,348.00,1,underpaid\n"
        "INV-103,95.00,,0,unpaid\n"
        "INV-104,450.00,450.00,1,settled\n"
        "INV-106,780.00,1560.00,2,overpaid\n"
        "INV-207,,150.00,1,unknown invoice\n",
        "ledger_without_key.csv": "invoice,customer,amount\n,Walk-in sale,18.00\n",
        "bank_without_key.csv": "booked,invoice,amount\n2024-03-07,,62.35\n",
    }


def test_rates(tmp_path):
    assert run_example("rates", tmp_path) == {
        "in_euros.csv": "claim,spent,currency,amount,rate,euros\n"
        "C-1,2024-01-15,USD,120.00,0.9100,109.20\n"
        "C-2,2024-01-31,GBP,45.50,1.1500,52.32\n"
        "C-3,2024-02-01,GBP,45.50,1.1700,53.24\n"
        "C-4,2024-02-20,USD,999.99,0.9250,924.99\n"
        "C-5,2024-03-09,USD,18.25,0.9200,16.79\n",
        "without_rate.csv": "claim,spent,currency,amount\n"
        "C-6,2023-12-28,USD,60.00\n"
        "C-7,2024-02-11,CHF,210.00\n",
    }


def test_month_end(tmp_path):
    shutil.copytree(
        ROOT / "examples" / "month-end",
        tmp_path,
        ignore=shutil.ignore_patterns("out"),
        dirs_exist_ok=True,
    )
    book = opened(run_every_way(tmp_path)["out/march.xlsx"])
    assert values(book["Mismatches"]) == [
        ["invoice", "customer", "booked", "last_paid", "received", "difference"],
        ["00103", "Moor & Dale", 416.5, datetime(2024, 3, 19), 409.45, -7.05],
        ["00104", "Café Süd", 154.58, None, None, -154.58],
        ["00230", None, None, datetime(2024, 3, 27), 75, 75],
    ]
    assert values(book["Payments"])[2] == [datetime(2024, 3, 9), "00102", 500, "USD", 0.914, 457]


def test_clean_feed(tmp_path):
    outputs = run_example("clean-feed", tmp_path, exit_code=2)
    assert [list(json.loads(line).values()) for line in outputs["customers.ndjson"].split()] == [
        [1, "mara@example.com", "DE", "2024-03-01", 3],
        [3, "ines@example.net", "PT", "2024-03-01", 1],
        [7, "yuki@example.org", "JP", "2024-03-02", 8],
    ]
    rejected = csv.DictReader(io.StringIO(outputs["rejected.csv"]))
    assert [(row["id"], row["_cxl_dlq_triggering_field"]) for row in rejected] == [
        ("2", "joined"),
        ("6", "seats"),
        ("4", "email"),
        ("8", "seats"),
    ]
