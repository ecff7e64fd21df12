"""What SQL refuses, how it says so, and how large a query may be."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)
from sql_oracle import ours

import headrace as hr


@pytest.mark.parametrize(
    ("marked", "code", "words"),
    [
        ("SELECT «bigg» FROM t", "E203", "did you mean `big`"),
        ("SELECT i FROM «tt»", "E004", "did you mean `t`"),
        ("SELECT «uper»(s) FROM t", "E203", "did you mean `upper`"),
        ("SELECT i::«INTEGR» FROM t", "E203", "did you mean `integer`"),
        ("SELECT «st.aa» FROM t", "E203", "did you mean `a`"),
        ("SELECT «date_part('yeer', d)» FROM t", "E203", "did you mean `year`"),
        ("SELECT i FORM «t»", "E631", "did you mean `FROM`"),
        ("SELECT i FROM t WHER «i» > 1", "E631", "did you mean `WHERE`"),
        ("SELECT «E'»a\\", "E631", "never closed"),
        ("SELECT «$$»a", "E631", "never closed"),
        ("SELECT coalesce(xs, «lambda x: 1») FROM t", "E631", "take a lambda"),
        ("SELECT list_transform(xs, «1») FROM t", "E200", "must be a lambda"),
        ("SELECT «upper(i)» FROM t", "E200", "`upper` cannot take (BIGINT)"),
        ("SELECT «sum(s)» FROM t", "E200", "`sum` cannot take (VARCHAR)"),
        ("SELECT «sqrt(s)» FROM t", "E200", "needs a number, not VARCHAR"),
        ("SELECT «i[1]» FROM t", "E200", "BIGINT has no numbered elements"),
        ("SELECT «printf('%d', s)» FROM t", "E200", "cannot print VARCHAR"),
        ("SELECT «printf('%d %d', i)» FROM t", "E200", "more places than"),
        ("SELECT «TIMESTAMP '2024-13-01'»", "E200", "is not a TIMESTAMP"),
        ("SELECT «k» + sum(i) FROM t", "E634", "no single value"),
        ("SELECT sum(«sum(i)») FROM t", "E634", "cannot stand in"),
        ("«WITH RECURSIVE» a AS (SELECT 1) FROM a", "E632", "WITH RECURSIVE"),
        ("SELECT «MAP» {'a': 1}", "E632", "struct"),
        ("SELECT «to_char»(d, 'YYYY') FROM t", "E632", "`strftime`"),
        ("SELECT «xs::TEXT» FROM t", "E632", "`to_json`"),
        ("SELECT «ARRAY»(SELECT 1)", "E632", "list(x)"),
        ("SELECT s «~»* 'a' FROM t", "E632", "ILIKE"),
        ("SELECT «TRY_CAST(s AS INTERVAL)» FROM t", "E632", "INTERVAL"),
        ("SELECT list_filter(xs, «(»x, n) -> x) FROM t", "E632", "two parameters"),
    ],
)
def test_fault_is_marked(marked, code, words):
    with pytest.raises(hr.PlanError) as raised:
        ours(marked.replace("«", "").replace("»", ""))
    start, end = marked.index("«"), marked.index("»") - 1
    assert raised.value.code == code
    assert words in str(raised.value)
    assert f"| {' ' * start}{'^' * (end - start)}\n" in f"{raised.value}\n"


@pytest.mark.parametrize("value", ["f::INT", "big::INT", "s::TIMESTAMP", "big + big", "s::DOUBLE"])
def test_row_fails(value):
    with pytest.raises(hr.DataError):
        ours(f"SELECT {value} FROM t")


def nested(pattern, count, inner="i"):
    for _ in range(count):
        inner = pattern.replace("@", inner)
    return inner


def repeated(separator, pattern, count):
    return separator.join(pattern.format(number, number + 1) for number in range(count))


def on_thread(query):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(ours, query).result()


LARGE = {
    "calls": f"SELECT {nested('abs(@)', 240)} FROM t",
    "subqueries": nested("SELECT * FROM (@)", 120, "FROM t"),
    "and": f"FROM t WHERE {repeated(' AND ', 'i <> {}', 2000)}",
    "or": "FROM t WHERE " + " OR ".join(repeated(" AND ", f"{x} <> {{}}", 1000) for x in "ij"),
    "in": f"FROM t WHERE i IN ({repeated(',', '{}', 20_000)})",
    "values": f"VALUES {repeated(',', '({}, {})', 10_000)}",
    "union": repeated(" UNION ALL ", "SELECT {}", 500),
    "coalesce": f"SELECT coalesce({repeated(',', 'i + {}', 2000)}) FROM t",
    "columns": f"SELECT {repeated(',', 'i + {}', 2000)} FROM t",
    "with": "WITH c0 AS (SELECT i FROM t),"
    + repeated(",", "c{1} AS (FROM c{0} UNION FROM c{0})", 30)
    + "FROM c30",
}
TOO_LARGE = {
    "parentheses": f"SELECT {nested('(@)', 9000)} FROM t",
    "between": f"SELECT {nested('(@) BETWEEN false AND true', 60, 'b')} FROM t",
    "nullif": f"SELECT {nested('nullif(@, 1)', 60)} FROM t",
    "case": f"SELECT {nested('CASE @ WHEN 1 THEN 2 WHEN 2 THEN 1 END', 60)} FROM t",
    "aliases": f"SELECT i AS a0, {repeated(',', 'a{0} + a{0} AS a{1}', 60)} FROM t",
    "items": f"SELECT {repeated(',', '{}', 5001)}",
    "names": f"WITH {repeated(',', 'c{} AS (FROM t)', 5001)} FROM t",
    "bytes": "SELECT 1" + " " * 2**22,
}


@pytest.mark.parametrize("name", LARGE)
def test_large_query_runs(name):
    assert on_thread(LARGE[name])


def test_long_case_takes_the_first_arm_that_holds():
    arms = repeated(" ", "WHEN id * 50 <= {0} THEN {0}", 1050)
    wanted = [(row * 50 if row <= 20 else -1,) for row in range(26)]
    assert on_thread(f"SELECT CASE {arms} ELSE -1 END FROM t") == wanted


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_large_query_is_refused(name):
    with pytest.raises(hr.PlanError, match="E633"):
        on_thread(TOO_LARGE[name])
