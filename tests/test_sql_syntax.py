"""SQL's clauses, names and literals mean what they do in DuckDB."""

import datetime as dt
import re
from collections import Counter
from decimal import Decimal

import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)
from sql_oracle import lines, ours, theirs

QUERIES = lines(r"""
SELECT i AS j, j AS i FROM t ORDER BY i, id
SELECT -i AS i FROM t ORDER BY i + 0, id
SELECT -i AS i FROM t ORDER BY t.i DESC, id
SELECT i FROM t ORDER BY 1 DESC NULLS FIRST
SELECT f, id FROM t ORDER BY f, id
SELECT s, i FROM t ORDER BY ALL DESC
SELECT st FROM t ORDER BY st
SELECT i + 1 AS x, x * 2 AS y FROM t WHERE y > 2 ORDER BY -y
SELECT t.i FROM t ORDER BY i
SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 3
SELECT id FROM t ORDER BY id OFFSET 3 ROWS FETCH FIRST 2 ROWS ONLY
SELECT id FROM t ORDER BY id LIMIT NULL
SELECT id FROM t ORDER BY id LIMIT 1 + 1
SELECT id FROM t LIMIT 0
SELECT abs(i) AS i, count(*) FROM t GROUP BY i
SELECT abs(i) AS x, count(*) FROM t GROUP BY x
SELECT k, sum(i) AS i FROM t GROUP BY k HAVING i > 0
SELECT k, sum(i) AS i FROM t GROUP BY k ORDER BY sum(i), k
SELECT k + 1, (k + 1) * 2, max(s) FROM t GROUP BY k + 1
SELECT k, b, sum(m) FROM t GROUP BY ALL
SELECT 1, count(*) FROM t WHERE false GROUP BY ALL
SELECT 'a' AS c, count(*) FROM t WHERE false GROUP BY 1
SELECT count(*) FROM t GROUP BY f
SELECT count(*) FROM t GROUP BY xs
SELECT k, b, grouping(k, b), count(*) FROM t GROUP BY CUBE (k, b)
SELECT k, b, sum(k) FROM t GROUP BY ROLLUP (k, b)
SELECT k, count(*) FROM t GROUP BY GROUPING SETS ((k), (), (k))
SELECT count(*) FROM t GROUP BY ()
SELECT 1 FROM t HAVING count(*) > 0
SELECT year(d) AS y, y + 1, count(*) FROM t GROUP BY y
SELECT k, sum(i) AS x, x / count(*) FROM t GROUP BY k
SELECT st.w, count(*) FROM t GROUP BY st.w
SELECT CASE WHEN i > 0 THEN 'p' ELSE 'n' END, count(*) FROM t GROUP BY CASE WHEN i > 0 THEN 'p'
    ELSE 'n' END
SELECT i * 1.0, i * 1.00, count(*) FROM t GROUP BY i * 1.0, i * 1.00
SELECT DISTINCT k, b FROM t
SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, id DESC
SELECT DISTINCT k FROM t ORDER BY k + 1
SELECT * EXCLUDE (xs, st) REPLACE (i + 1 AS i) FROM t
SELECT * RENAME (i AS z) FROM t
SELECT st.* FROM t
SELECT unnest(st) FROM t
SELECT id, unnest(xs) FROM t
SELECT 1 FROM t GROUP BY ALL
SELECT a.id, b.id FROM t a JOIN t b ON a.f >= b.i AND a.f < b.j + 5
SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.m < b.f AND NOT a.i < b.j
SELECT typeof(unnest(CASE WHEN b THEN [i, j] END)), typeof((CASE WHEN b THEN {x: s} END).x) FROM t
SELECT id, x FROM t, unnest(xs) AS e(x)
SELECT id, x FROM t LEFT JOIN unnest(xs) e(x) ON true
FROM t SELECT x: i
FROM range(3)
SELECT * FROM generate_series(1, 10, 4) g(x)
SELECT sum(range) FROM range(10000, 0, -3)
SELECT I, "S", T.Id FROM T
SELECT 1_000, .5, 1., 1e3, 1.5E-2, 9223372036854775808, -9223372036854775808, 0.1 + 0.2, 2 *
    -3, 1--2
SELECT 'it''s' /* a /* b */ */
SELECT E'a\nb'
SELECT $$a'b$$
SELECT TIMESTAMP WITH TIME ZONE '2024-01-01 00:00:00+02'
SELECT 1 WHERE NULL
SELECT i AS left, j AS "end" FROM t
SELECT -2 ^ 2, 2 ^ 3 ^ 2, 1 + 2 || 3, NOT 1 IS NULL, 1 < 2 IS TRUE, -1::TEXT::INT
SELECT 1 AS semi, 2 AS anti
SELECT 123456789012345678901234567890 + 1
SELECT 9223372036854775808 // 10
SELECT 0.1::FLOAT = 0.1, 1.005::DOUBLE::DECIMAL(4, 2), 2.5::INT, 2.5::DOUBLE::INT
SELECT * FROM (SELECT id, i FROM t) a JOIN (SELECT j AS i, s FROM t) b USING (i)
SELECT *, a.i, b.i FROM (SELECT id, i FROM t) a FULL JOIN (SELECT j AS i, s FROM t) b USING (i)
SELECT *, a.*, b.* FROM (SELECT id, i FROM t) a RIGHT JOIN (SELECT s, j AS i FROM t) b USING (i)
SELECT * FROM (SELECT k, i FROM t) a NATURAL LEFT JOIN (SELECT j AS i, k, s FROM t) b
SELECT i FROM (SELECT i FROM t) a FULL JOIN (SELECT j AS i FROM t) b USING (i) FULL JOIN
    (SELECT m AS i FROM t) c USING (i)
SELECT a.id, b.id FROM t a JOIN t b USING (f)
SELECT a.id, b.id FROM t a JOIN t b ON a.i = b.g
SELECT a.id FROM t a ANTI JOIN t b ON a.i = b.j
SELECT a.i FROM t a JOIN t b USING (id) ORDER BY i
SELECT a.i, b.i FROM t a JOIN t b USING (id, id)
SELECT * EXCLUDE (i) FROM (SELECT id, i FROM t) a JOIN (SELECT j AS i FROM t) b USING (i)
VALUES (1, 'a'), (2.5, NULL), (NULL, 'c')
VALUES (1), (1e0)
VALUES (1), ('2')
VALUES (DATE '2024-01-01'), (TIMESTAMP '2024-01-01 10:00:00')
VALUES (NULL), (NULL)
VALUES ([1]), ([]), (NULL)
VALUES ({a: 1}), ({a: 2.5})
VALUES (true), (2)
SELECT x::TEXT FROM (VALUES (1.5), (2.25), (3)) v(x)
SELECT i FROM t UNION SELECT m FROM t
SELECT i FROM t UNION ALL SELECT s FROM t
SELECT d FROM t UNION ALL SELECT '2020-01-01'
SELECT i FROM t EXCEPT ALL SELECT j FROM t
SELECT i FROM t INTERSECT SELECT j FROM t UNION SELECT 99
SELECT i, s FROM t UNION ALL BY NAME SELECT u AS s, b FROM t
(SELECT i FROM t ORDER BY id LIMIT 2) UNION ALL SELECT 5 ORDER BY i DESC LIMIT 2
WITH a(x) AS (SELECT i FROM t), t AS (SELECT x + 1 AS x FROM a) SELECT * FROM t
SELECT NULL UNION ALL SELECT 1
PIVOT (SELECT k, b, i FROM t) ON k IN (0, 1, 5) USING sum(i)
PIVOT t ON u IN ('a', 'o') USING count(*), max(i) AS x GROUP BY k
FROM (SELECT k, b, i FROM t) PIVOT (avg(i) FOR b IN (true, NULL))
PIVOT (SELECT k, b FROM t) ON k IN (0, 7)
UNPIVOT (SELECT id, i, j FROM t) ON i, j INTO NAME a VALUE v
FROM (SELECT id, i, m FROM t) UNPIVOT INCLUDE NULLS (v FOR a IN (i AS x, m))
UNPIVOT (SELECT id, i, j FROM t) ON * EXCLUDE (id)
UNPIVOT (SELECT id, i, j FROM t) ON COLUMNS(* EXCLUDE (id))
SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY id DESC) = 1
SELECT id, rank() OVER w AS r FROM t WINDOW w AS (ORDER BY i) QUALIFY r < 4
SELECT k, sum(sum(i)) OVER (ORDER BY k) FROM t GROUP BY k
SELECT id, row_number() OVER (ORDER BY id DESC) AS i FROM t QUALIFY i = 1
SELECT id, -id AS x, rank() OVER (ORDER BY x) FROM t
""")


@pytest.mark.parametrize("query", QUERIES)
def test_query(query):
    arranged = list if re.search(r"ORDER BY [^)]*$", query) else Counter
    assert arranged(ours(query)) == arranged(theirs(query))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("s = $x", "a' OR true --"),
        ("i + $x", None),
        ("m * $x", Decimal("1.25")),
        ("g < $x", 0.1),
        ("d >= $x", "2024-01-31"),
        ("ts < $x", dt.date(2024, 1, 1)),
        ("ts + $x", dt.timedelta(hours=36)),
        ("i IN $x", [1, 7]),
        ("s = ANY ($x)", ["a", None]),
    ],
)
def test_parameter(expression, value):
    query = f"SELECT {expression} FROM t"
    assert ours(query, x=value) == theirs(query, x=value)
