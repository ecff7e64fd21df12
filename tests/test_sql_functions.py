"""SQL's operators, casts and functions give DuckDB's values."""

import re

import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)
from sql_oracle import NULLABLE, SURE, lines, ours, theirs

CONDITIONS = lines(r"""
f = g; f = f; f <> f; f < g; f <= g; f > g; f >= g; f > 1; f < 1; 1 < f; f >= 0; f = 0; f <> 0
f = 'nan'; f < 'nan'; f >= 'nan'; f > i; f = i; i <> f; f < m; m = n; m = i; m < g; m = 0.05
g = 0.1; g = 0.285; big = big::DOUBLE; big > 9007199254740992e0; i = '1'; i = 1.0; i < 1.5; b = i
b < true
s < u; s = u; d = ts; d < ts; d = '2024-01-31'; d < '2024-01-31 12:00:00'
d = TIMESTAMP '2024-01-31'; ts > '2024-01-31'; ts = tz; tz > d; tz < '2024-03-31 03:00:00+02'
ts < '2024-03-31 03:00:00+02'; tm > '12:00'; xs = [1]; xs = xs; xs <> [2, NULL, 2]
st = {a: 1, w: 'q'}; st < {a: 3, w: 'a'}
i IS DISTINCT FROM j; f IS NOT DISTINCT FROM f; i IS DISTINCT FROM NULL; i = NULL; i ISNULL
s NOT NULL; b IS TRUE; b IS NOT FALSE; b IS UNKNOWN; i IS TRUE; NOT b; NOT i; b AND i > 0
b OR i > 0; b AND NULL; b OR NULL; NOT i = j; NOT (b AND i <> 1); NOT (f = 2.5); NOT (f > 1)
NOT (s = 'a' OR i = 2)
i IN (1, 2); i NOT IN (1, NULL); i IN (j, 2); i IN (1.5, 2); i IN (NULL, NULL); f IN (0, 2.5)
f IN ('nan', 1); m IN (1.5, 7); s IN ('a', ''); d IN ('2024-01-31', '2000-01-01')
ts IN (DATE '2024-01-31', DATE '2000-01-01'); i IN xs; i IN [1, NULL]; i = ANY (xs)
i = ANY ([1, NULL]); i <> ALL (xs); u IN s; (i, j) = (1, 0); (i, j) <> (1, 0)
(i, j) IN ((1, 0), (0, 3)); (i, j) < (1, 1); (i, j) >= (1, 0); i BETWEEN j AND 7
f NOT BETWEEN 0 AND 3; d BETWEEN '2000-01-01' AND ts
""")

SCALARS = lines(r"""
i + j; i - j; i * j; i / j; i // j; i % j; -i; +i; i ^ 2; 2 ** j; -i ^ 2; i & j; i | j; xor(i, j)
~i; abs(i) << abs(j); big / 3; big // j; big % j
f + g; f * g; f / g; f // g; f % g; g % 2; g / 0; -f; m + n; m * n; m / n; m // n; m % n; m % 2
m + i; m * g; m / 3; big + m; big * 1.0e0; divide(i, j); mod(i, j)
CASE WHEN b THEN i END; CASE WHEN i > 0 THEN m WHEN i < 0 THEN n ELSE j END
CASE i WHEN 1 THEN 'a' WHEN NULL THEN 'b' ELSE s END; CASE WHEN b THEN d ELSE ts END
CASE WHEN b THEN ts ELSE tz END; CASE WHEN b THEN xs ELSE [] END; CASE WHEN b THEN xs ELSE [1.5] END
CASE WHEN false THEN 1 // 0 ELSE i END; if(b, f, m); coalesce(i, m, g); coalesce(NULL, s, 'x')
ifnull(d, '2020-01-01'); nullif(i, j); nullif(f, f); nullif(s, ''); nullif(m, 0); least(i, j)
greatest(f, g); least(f, g, 1); greatest(s, u); greatest(d, ts); least(m, i, NULL)
greatest(NULL, NULL); least(b, true)
(CASE WHEN b THEN m ELSE n END)::TEXT; coalesce(m, 0)::TEXT; greatest(m, 1)::TEXT; (m * n)::TEXT
(m + 1)::TEXT; (m % 2)::TEXT; round(m, 1)::TEXT; round(m, -1)::TEXT; trunc(m, 1)::TEXT
round(g)::TEXT; floor(g)::TEXT; ceil(g)::TEXT; floor(i)::TEXT; trunc(g)::TEXT; sign(g)::TEXT
abs(i); abs(f); abs(m); sign(f); sign(m); round(f); round(g); round(g, 2); round(g, -2)
round(g, j::INT); round(m); round(m, 1); round(i, -1); round(big, 2); round_even(g, 0)
round_even(m, 1); round_even(i, -1); trunc(f); trunc(g, 2); trunc(m); trunc(i, -1); floor(f)
floor(m); floor(i); ceil(f); ceil(m); ceil(g); ceil(big)
cbrt(f); exp(f); exp(g); pow(f, g); pow(i, j); pow(m, 0.5); cos(g); tan(m); atan(f); atan2(f, g)
isnan(f); isinf(f); isfinite(f); isnan(i); pi() * i; radians(m); degrees(f); sqrt(NULL); abs(NULL)
round(NULL, 1); sqrt('4')
i::TEXT; f::TEXT; g::TEXT; (g * 1e7)::TEXT; (g / 1e5)::TEXT; m::TEXT; b::TEXT; d::TEXT; ts::TEXT
tz::TEXT; tm::TEXT; g::FLOAT::TEXT; g::FLOAT; g::FLOAT::DOUBLE; s || ts; concat(f, ts, m, b)
xs::TEXT[]; xs::DOUBLE[]
g::BIGINT; m::INT; b::INT; TRY_CAST(f AS INT); TRY_CAST(big AS SMALLINT); TRY_CAST(i AS UBIGINT)
big::DOUBLE; m::DOUBLE; b::DOUBLE; g::DECIMAL(20, 2); g::DECIMAL(20, 0)
TRY_CAST(f AS DECIMAL(4, 1)); TRY_CAST(m AS DECIMAL(3, 1)); m::DECIMAL; n::NUMERIC(6)
i::DECIMAL(5, 2)::TEXT; b::DECIMAL(3, 1); i::BOOL; f::BOOL; m::BOOL; ts::DATE; tz::DATE; ts::TIME
d::TIMESTAMP; d::TIMESTAMPTZ; ts::TIMESTAMPTZ; tz::TIMESTAMP; ts::TIMESTAMP(0); ts::TIMESTAMP(3)
s::VARCHAR(2); NULL::INT + i; f::TEXT::DOUBLE; ts::TEXT::TIMESTAMP; tz::TEXT::TIMESTAMPTZ
s || u; s || i; s || NULL; concat(s, NULL, i); concat_ws(u, s, NULL, i); length(s); strlen(s)
len(xs); reverse(s); repeat(u, j); ascii(s); unicode(s); chr((i + 100)::INT); strip_accents(s)
translate(s, 'abl', 'X'); replace(s, u, '-'); replace(s, '', u); replace(s, 'a', '')
substring(s, i); substring(s, i, j); substring(s, j, i); substring(s, 0, 2); substring(s, -20, 18)
substring(s FROM 2 FOR j); substring(s FOR 2); substr(s, -2); substr(s, 2, NULL); s[i]; s[j:i]
s[2:]; s[:-2]; s[i:j]; left(s, i); right(s, i); left(s, NULL); lpad(s, i::INT, 'xy')
rpad(s, i::INT, u); trim(s); ltrim(s); rtrim(s, 'c '); trim(s, u); trim(BOTH 'a' FROM s)
trim(LEADING FROM s); trim(s || chr(160)); strpos(s, u); position(u IN s); contains(s, u)
starts_with(s, u); ends_with(s, u)
split_part(s, ',', j); split_part(s, u, 2); split_part(s, u, -1); split(s, ','); s LIKE u
s LIKE '%' || u || '%'; s LIKE '_'; s LIKE 'x_y'; s NOT LIKE 'a%'; s ILIKE 'hello%'; s ILIKE '%É%'
s LIKE 'a!%%' ESCAPE '!'; s LIKE 'a\%%'; s SIMILAR TO 'a.*'; s ~ 'a'; s !~ 'a.*'; s LIKE NULL
regexp_matches(s, 'L+', 'i'); regexp_matches(s, u); regexp_matches(s, 'x.y')
regexp_matches(s, 'x.y', 's'); regexp_full_match(s, '\w+'); regexp_replace(s, '[ab]', '<\0>')
regexp_replace(s, '(a)(b)?', '\2\1$1', 'g'); regexp_replace(s, 'x*', '-', 'g')
regexp_replace(s, '\s+', u, 'g'); regexp_extract(s, '[a-c]+'); regexp_extract(s, '(a)(b)?', 2)
regexp_extract(s, '(A)', 1, 'i'); regexp_extract_all(s, '\w'); regexp_extract_all(s, '(a)(b)?', 2)
regexp_split_to_array(s, ',+'); regexp_split_to_array(s, '')
md5(s); sha1(s); sha256(s); md5(encode(s)); hex(s); hex(i); hex(big); unhex(hex(s))
to_base64(encode(s)); decode(from_base64(base64(encode(s)))); octet_length(encode(s))
encode(s) || encode(u); md5(NULL); upper(NULL); length(NULL)
to_json(st); to_json(ws); to_json(s); to_json(g); to_json(m); to_json(ts); to_json(st) ->> 'w'
to_json(st) -> 'w'; to_json(xs) -> 0; to_json(xs) ->> -1; to_json(xs) ->> '$[#-1]'
json_extract_string(to_json(st), '$.a'); json_extract(to_json(xs), '/0'); json_valid(s)
(to_json(st) -> 'a')::INT; (to_json(st) ->> 'a')::INT; json_array_length(to_json(xs))
xs[i]; xs[1]; xs[-1]; xs[0]; xs[j:i]; xs[2:]; xs[:-2]; st.a; st['w']; t.st.w; (st).a; {x: i, y: s}
struct_pack(x := i).x; [i, j, NULL]; [i, m]; []; list_contains(xs, i); list_contains(ws, u)
list_contains([f], f); list_contains(xs, 1.0); list_position(xs, i); list_position(xs, NULL)
xs || xs; xs || NULL; list_concat(xs, [i]); list_append(xs, i); list_prepend(i, xs)
list_append(xs, 1.5); list_sort(xs); list_sort(ws, 'DESC'); list_reverse_sort(xs); list_reverse(xs)
list_sort(list_distinct(xs)); list_unique(xs); flatten([xs, [i]]); list_sum(xs); list_avg(xs)
list_min(xs); list_max(ws); list_max([f, g]); list_transform(xs, x -> x + i)
list_filter(xs, lambda x: x > 1); list_filter(xs, x -> x); array_to_string(ws, '-'); range(j)
range(j, i); range(i, j, -2); generate_series(j, i, 3); array_length(xs, 1)
generate_series(d, d + 2, INTERVAL 1 DAY)
d + i::INT; d - 1; 1 + d; d - DATE '2024-01-01'; ts - d; ts - TIMESTAMP '2024-01-01'; tz - ts
d + tm; d + INTERVAL 1 MONTH; d - INTERVAL '1 year 2 days'; ts + INTERVAL (i) DAY
ts + INTERVAL (i) MONTH; ts + INTERVAL (m) DAY; ts + INTERVAL (m) SECOND; ts + INTERVAL (m) HOUR
ts + INTERVAL (m) MONTH; ts - i * INTERVAL '90 minutes'; ts + INTERVAL '1.5 hours'
ts + INTERVAL '1.5' HOUR; ts + INTERVAL '1 day 02:03:04'; ts + INTERVAL '2 weeks ago'
ts + INTERVAL '-1 mon 3d'; ts + (i || ' days')::INTERVAL; ts + (i || ' month')::INTERVAL
ts + '1 day'; tz + INTERVAL 1 QUARTER; tm + INTERVAL 13 HOUR; tm - INTERVAL 1 DAY
ts + INTERVAL 1 DAY / 3; ts + INTERVAL 1 HOUR * m; ts + -INTERVAL 1 MONTH
ts + to_days(i::INT) + to_hours(j); ts + to_seconds(m); ts + to_weeks(i::INT)
date_add(d, INTERVAL 2 YEAR); date_add(d, 2); ts - d > INTERVAL 1 DAY; ts - d > '1 day'
ts - d > INTERVAL 1 MONTH; INTERVAL (i) MONTH = INTERVAL 1 YEAR
INTERVAL (i) MONTH > INTERVAL '0 month 40 days'; ts + INTERVAL 1 DECADE; d + NULL
year(d); quarter(ts); month(tz); week(d); day(ts); dayofyear(d); dayofweek(d); isodow(ts)
isoyear(d); yearweek(d); hour(ts); hour(d); hour(tm); minute(tz); second(ts); millisecond(ts)
microsecond(tm); epoch(ts); epoch(d); epoch(tm); epoch(ts - d); epoch_ms(ts); epoch_us(ts)
epoch_ms(i * 1001); to_timestamp(m); to_timestamp(i); monthname(d); dayname(ts); last_day(d)
last_day(ts); date(ts); extract(YEAR FROM d); extract('dow' FROM ts); extract(decade FROM d)
extract(century FROM d); extract(day FROM ts - d); extract(hour FROM ts - d)
date_part('minutes', ts - d); date_part('ms', ts); date_part('y', d); date_part('weekday', d)
year('2024-01-01'::DATE)
date_trunc('year', d); date_trunc('quarter', ts); date_trunc('MONTH', tz); date_trunc('week', ts)
date_trunc('day', ts); date_trunc('hour', ts); date_trunc('minute', ts); date_trunc('second', ts)
date_trunc('milliseconds', ts); date_trunc('month', d)::TEXT
date_diff('year', d, ts); date_diff('quarter', d, ts); date_diff('month', d, ts)
date_diff('week', d, ts); date_diff('day', d, ts); date_diff('hour', d, ts)
datediff('minute', ts, d); date_diff('second', d, ts); date_diff('millisecond', d, ts)
date_diff('day', tz, d); date_diff('hour', tm, TIME '12:30'); date_diff('day', '2024-01-01', d)
time_bucket(INTERVAL 15 MINUTE, ts); time_bucket(INTERVAL 1 WEEK, d)
time_bucket(INTERVAL 5 MONTH, ts); time_bucket(INTERVAL 2 DAY, tz); time_bucket('7 hours', ts)
time_bucket(INTERVAL 3 DAY, d, DATE '2024-01-02'); time_bucket(INTERVAL 1 DAY, ts, INTERVAL 6 HOUR)
time_bucket(INTERVAL 1 MONTH, ts, INTERVAL 2 DAY)
time_bucket(INTERVAL 2 MONTH, d, DATE '2024-02-15')
strftime(ts, '%Y-%m-%d %H:%M:%S.%f'); strftime(d, '%a %A %b %B %j %y %-d %-m %u %w')
strftime(d, '%U %W %V %G'); strftime(ts, '%c|%x|%X'); strftime(d, '%H:%M'); strftime('%Y', d)
strptime(strftime(ts, '%d/%m/%Y %H:%M:%S.%f'), '%d/%m/%Y %H:%M:%S.%f')
strptime(d::TEXT, '%Y-%m-%d'); try_strptime(s, '%Y'); strptime(year(d)::TEXT, '%Y')
strptime(d || ' +0200', '%Y-%m-%d %z'); strptime(d || ' 1.5', '%Y-%m-%d %S.%f')
make_timestamp(2024, 1, 31, abs(j), 2, 3.5); make_timestamp(i); ts AT TIME ZONE 'Europe/Berlin'
tz AT TIME ZONE 'America/New_York'; timezone('UTC', tz); hour(tz AT TIME ZONE 'Asia/Kolkata')
d AT TIME ZONE 'Asia/Tokyo'
printf('%s|%5s|%03d|%.2f|%e %%', s, 'x', i, m, g); printf('%d', NULL::INT); (i, j) <= (1, 0)
(s, f) > ('a', 0); (i, j) IS DISTINCT FROM (1, 0)
strptime(strftime(ts, '%Y-%m-%d %H'), '%Y-%m-%d %H'); strptime(strftime(d, '%Y%m'), '%Y%m')
strptime(strftime(ts, '%H:%M'), '%H:%M'); (ts || '+05:30')::TIMESTAMPTZ; (ts || '-08')::TIMESTAMP
strftime(d, '%Y/%m/%d')::TIMESTAMP; strftime(d, '%Y/%m/%d')::DATE; d::TEXT::TIMESTAMPTZ
ts::TEXT::TIME; []::INT[]; (g / 1e4)::TEXT; (j * 1e-5)::TEXT; list_transform(xs, x -> x * 2)[1]
TRY_CAST(ws AS INT[])
""")

AGGREGATES = lines(r"""
count(*); count(); count(i); count(NULL); count(DISTINCT f); count(DISTINCT (i, j))
count(*) FILTER (WHERE b); count_if(b); countif(i > 100); sum(i); sum(m); sum(f); sum(b); sum(NULL)
sum(DISTINCT j); avg(i); avg(m); avg(f); avg(d); sum(i) FILTER (i > 99); weighted_avg(i, id); min(f)
max(f); min(s); max(d); max(b); bool_and(b); bool_or(b); list(i ORDER BY id)
array_agg(DISTINCT j ORDER BY j DESC); list(s ORDER BY id) FILTER (WHERE b)
string_agg(s ORDER BY id); string_agg(i, '-' ORDER BY id DESC)
string_agg(DISTINCT u, '' ORDER BY u); stddev(i); stddev_pop(m); variance(j); var_pop(i)
covar_samp(i, j); covar_pop(i, m); corr(i, j); corr(i, 1); median(i); median(g); median(f)
median(to_seconds(id * id)) FILTER (id < 4); median(ts - TIMESTAMP '2020-01-01')
median(d); median(ts); quantile_cont(i, 0.3); quantile_cont(i, [0.25, 1]); quantile_disc(i, 0.5)
quantile(i, [0, 0.75]); percentile_cont(0.2) WITHIN GROUP (ORDER BY i DESC)
percentile_disc(0.5) WITHIN GROUP (ORDER BY i); mode(id // 20)
mode() WITHIN GROUP (ORDER BY id // 20); arg_min(s, id); arg_max(s, id); max_by(i, id)
first(i ORDER BY id DESC); last(i ORDER BY id); any_value(i ORDER BY id DESC); sum(m)::TEXT
round(avg(m), 2); min(NULL); first(i ORDER BY j NULLS FIRST, id)
""")

WINDOWS = lines(r"""
row_number() OVER w; rank() OVER v; dense_rank() OVER v; percent_rank() OVER v; cume_dist() OVER v
rank() OVER (); ntile(4) OVER w; lag(i) OVER w; lag(i, 2, 0) OVER w; lag(i, -1) OVER w
lag(i, 0) OVER w; lag(i, 1, j) OVER w; lag(i, 1, 1.5) OVER w; lag(m, 1, 0) OVER w
lag(d, 1, '2020-01-01') OVER w; lead(s) OVER w; lead(g, 2, 0) OVER w; lag(i IGNORE NULLS) OVER w
lead(i IGNORE NULLS) OVER w; lag(i, 1 IGNORE NULLS) OVER w; first_value(i) OVER w
last_value(i) OVER w; last_value(i IGNORE NULLS) OVER w; nth_value(i, 2) OVER w; sum(i) OVER v
sum(i) OVER (); count(*) OVER v; count(DISTINCT j) OVER w; avg(m) OVER (w ROWS 2 PRECEDING)
min(f) OVER (w ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING); max(f) OVER w
sum(j) OVER (ORDER BY i DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING)
count(*) OVER (ORDER BY m RANGE 1.5 PRECEDING); count(*) OVER (ORDER BY f RANGE 1 PRECEDING)
count(*) OVER (ORDER BY d RANGE INTERVAL 1 MONTH PRECEDING)
count(*) OVER (ORDER BY d RANGE 30 PRECEDING)
list(i) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING); string_agg(u, '') OVER w
median(i) OVER w; stddev(i) OVER w; count_if(b) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)
sum(i) FILTER (WHERE b) OVER w; bool_or(b) OVER w; arg_max(s, id) OVER w; first(i) OVER w
any_value(i) OVER w
""")

TYPES = {
    "i": "BIGINT",
    "j": "BIGINT",
    "big": "BIGINT",
    "f": "DOUBLE",
    "g": "DOUBLE",
    "m": "DECIMAL(9, 2)",
    "n": "DECIMAL(12, 4)",
    "s": "TEXT",
    "u": "TEXT",
    "b": "BOOL",
    "d": "DATE",
    "ts": "TIMESTAMP",
    "tz": "TIMESTAMPTZ",
    "tm": "TIME",
}
WORD = re.compile(r"'[^']*'|\w+")


def with_literals(expression, row):
    def literal(word):
        if word[0] not in TYPES:
            return word[0]
        value = NULLABLE[word[0]][row].as_py()
        return f"({'NULL' if value is None else f"'{value}'"}::{TYPES[word[0]]})"

    return WORD.sub(literal, expression)


@pytest.mark.parametrize("expression", CONDITIONS + SCALARS)
def test_scalar(expression):
    constants = ", ".join(with_literals(expression, row) for row in (2, 4, -1))
    query = f"SELECT {expression}, {constants} FROM t"
    wanted = theirs(query)
    assert ours(query) == wanted
    assert ours(query, SURE) == wanted[: len(SURE)]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_filter(condition):
    for test in (condition, f"NOT ({condition})"):
        query = f"SELECT id FROM t WHERE {test}"
        assert ours(query) == theirs(query)


@pytest.mark.parametrize("call", AGGREGATES)
def test_aggregate(call):
    for rest in ("GROUP BY k ORDER BY k", "WHERE id < 0", "WHERE id > 22 GROUP BY id ORDER BY id"):
        query = f"SELECT {call} FROM t {rest}"
        assert ours(query) == theirs(query)


@pytest.mark.parametrize("call", WINDOWS)
def test_window(call):
    windows = "w AS (PARTITION BY k ORDER BY id), v AS (ORDER BY i)"
    query = f"SELECT {call} FROM t WINDOW {windows} ORDER BY id"
    assert ours(query) == theirs(query)
