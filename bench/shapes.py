"""Data and jobs unlike the main workloads', so that speed does not rest on one kind of file."""

from collections.abc import Iterator
from dataclasses import replace

from bench import data, peers, workloads
from bench.contest import Contest, against_peers, spelled
from bench.data import Table, below, one_of, shuffled
from bench.jobs import Job, Settings, node, sink
from bench.report import Report

WORDS = ["the", "parcel", "arrived", "late,", "and", "wet", '"fragile"', "café", "refund", "again."]
TOWNS = ["Москва", "東京都", "São Paulo", "Αθήνα", "Kraków", "서울특별시", "القاهرة", "Reykjavík"]


def with_columns(table: Table, **columns: tuple[str, str]) -> Table:
    return replace(table, columns=table.columns | columns)


def over(contest: Contest, table: Table) -> Contest:
    """The same job, with another first table."""
    return replace(contest, job=replace(contest.job, tables=[table, *contest.job.tables[1:]]))


def totals_by(table: Table, key: str, value: str) -> Contest:
    cxl = f"emit total = sum({value})\nemit n = count({value})"
    return Contest(
        Job([table], [workloads.totals([key], table.name, cxl)]),
        f"SELECT {key}, sum({value}) total, count({value}) n FROM {table.name} GROUP BY ALL",
        f"{table.name}.group_by('{key}').agg(total=col('{value}').sum(), n=col('{value}').count())",
    )


def rows_above(table: Table, column: str, bound: int) -> Contest:
    """Copies every column of some rows."""
    return Contest(
        Job([table], [node("transform", "kept", table.name, cxl=f"filter {column} > {bound}")]),
        f"FROM {table.name} WHERE {column} > {bound}",
        f"{table.name}.filter(col('{column}') > {bound})",
        ordered=True,
    )


def computed(table: Table, **results: tuple[str, str, str]) -> Contest:
    cxl, sql, polars = spelled(results)
    nodes = [node("transform", "new", table.name, cxl=cxl), sink("new", include_unmapped=False)]
    return Contest(
        Job([table], nodes),
        f"SELECT {sql} FROM {table.name}",
        f"{table.name}.select({polars})",
        ordered=True,
    )


def reviews(rows: int) -> Table:
    """About 2 KB of prose a row. It has no line breaks, as many make DuckDB's reader fail."""
    sentence = " || ' ' || ".join(one_of(WORDS, salt) for salt in range(12))
    text = f"repeat({sentence} || ' ', 1 + {below(50, 20)})"
    columns = {"review": ("int", "i"), "stars": ("int", below(5, 21)), "text": ("string", text)}
    return Table("reviews", rows, columns)


def sparse(rows: int) -> Table:
    """Twenty columns, of which nine cells in ten are empty."""
    values = [
        ("int", below(1000, 1)),
        ("float", f"{below(10**5, 2)} / 100"),
        ("string", one_of(data.DEPOTS, 3)),
        ("date", f"DATE '2021-01-01' + {below(1461, 4)}::INT"),
    ]
    columns = {
        f"c{n}": (f"nullable({kind})", f"if({below(10, 10 + n)} = 0, {sql}, NULL)")
        for n, (kind, sql) in enumerate(values * 5)
    }
    return Table("sparse", rows, {"line": ("int", "i"), **columns})


def visits(rows: int) -> Table:
    page = f"'/shop/' || {one_of(data.DEPOTS, 1)} || '/item-' || {below(10**5, 2)} || '?ref=mail'"
    mail = f"' User.' || {below(10**6, 3)} || '@' || {one_of(data.DEPOTS, 4)} || '.example '"
    return Table("visits", rows, {"page": ("string", page), "mail": ("string", mail)})


def text_work(rows: int) -> dict[str, Contest]:
    prose = reviews(max(rows // 50, 1))
    item, address = r"item-(\d+)", r" ?[\w.]+@[A-F]\w+\.example ?"
    return {
        "long_text": computed(
            prose,
            size=("text.length()", "length(text)", "col('text').str.len_chars()"),
            wants=(
                'text.contains("wet refund")',
                "contains(text, 'wet refund')",
                "col('text').str.contains('wet refund', literal=True)",
            ),
        ),
        "long_text_copy": rows_above(prose, "stars", 1),
        "regex": computed(
            visits(rows // 2),
            item=(
                f"page.capture({item!r}, 1)",
                f"regexp_extract(page, '{item}', 1)",
                f"col('page').str.extract({item!r}, 1)",
            ),
            early=(
                f"mail.matches({address!r})",
                f"regexp_full_match(mail, '{address}')",
                f"col('mail').str.contains({'^' + address + '$'!r})",
            ),
        ),
        "strings": computed(
            visits(rows // 2),
            address=(
                "mail.trim().lower()",
                "lower(trim(mail))",
                "col('mail').str.strip_chars().str.to_lowercase()",
            ),
            route=(
                'page.replace("/shop/", "").left(12).upper() + "*"',
                "upper(left(replace(page, '/shop/', ''), 12)) || '*'",
                "col('page').str.replace_all('/shop/', '', literal=True)"
                ".str.head(12).str.to_uppercase() + '*'",
            ),
            town=(
                'page.split("/")[2]',
                "split_part(page, '/', 3)",
                "col('page').str.split('/').list.get(2)",
            ),
        ),
    }


def dead_letters(rows: int) -> Contest:
    """A tenth of the rows hold no number where one is wanted, and go to a file of their own."""
    table = with_columns(
        data.parcels(rows), units=("string", f"if({below(10, 30)} = 0, 'n/a', (i % 60)::VARCHAR)")
    )
    cxl = "emit mass = units.to_int() * weight"
    number = "col('units').cast(pl.Int64, strict=False)"
    return Contest(
        Job([table], [node("transform", "weighed", "parcels", cxl=cxl)], dead_letters=True),
        "SELECT *, try_cast(units AS BIGINT) * weight mass FROM parcels WHERE mass IS NOT NULL",
        f"parcels.with_columns(mass={number} * col('weight')).filter(col('mass').is_not_null())",
        ordered=True,
        rejects=(
            "FROM parcels WHERE try_cast(units AS BIGINT) IS NULL",
            f"parcels.filter({number}.is_null())",
        ),
    )


def five_way_join(rows: int) -> Contest:
    def lookup(name: str, count: int, key: str, kind: str, sql: str) -> Table:
        label = ("string", f"'{name} ' || {below(1000, 1)}")
        return Table(name, count, {key: (kind, sql), f"of_{name}": label})

    people = rows // 10 + 1
    customer = f"'C' || lpad({shuffled(people, 1000000007)}::VARCHAR, 9, '0')"
    lookups = [
        lookup("items", data.ITEMS, "item", "int", "i"),
        lookup("customers", people, "customer", "string", customer),
        lookup("days", 1461, "sent", "date", "DATE '2021-01-01' + i::INT"),
        lookup("depots", len(data.DEPOTS), "depot", "string", f"{data.DEPOTS}[i + 1]"),
    ]
    keys = {table.name: next(iter(table.columns)) for table in lookups}
    labels = [f"of_{name}" for name in keys]
    combine = node(
        "combine",
        "joined",
        {name: name for name in ("parcels", *keys)},
        where=" and ".join(f"parcels.{key} == {name}.{key}" for name, key in keys.items()),
        match="all",
        on_miss="skip",
        cxl="emit parcel = parcels.parcel" + "".join(f"\nemit of_{n} = {n}.of_{n}" for n in keys),
    )
    sql = " ".join(f"JOIN {name} USING ({key})" for name, key in keys.items())
    polars = "".join(f".join({name}, on='{key}')" for name, key in keys.items())
    return Contest(
        Job([data.parcels(rows), *lookups], [combine]),
        f"SELECT parcel, {', '.join(labels)} FROM parcels {sql}",
        f"parcels{polars}.select('parcel', *{labels})",
    )


def contests(rows: int) -> dict[str, Contest]:
    main = peers.contests(rows)
    parcels = data.parcels(rows)
    quoted = replace(parcels, quote_all=True)
    survey = data.survey(max(rows // 20, 1))
    priced = with_columns(parcels, weight=("decimal", f"({below(80_000, 5)} / 100)::DECIMAL(9, 2)"))
    town = ("string", f"{one_of(TOWNS, 40)} || ' ' || {one_of(TOWNS, 41)} || {below(1000, 42)}")
    lopsided = with_columns(parcels, item=("int", f"i % 2 * {below(data.ITEMS, 3)}"))
    scattered = totals_by(data.readings(rows // 2, files=min(5000, rows // 100)), "site", "value")
    return {
        "wide_totals": totals_by(survey, "q0", "q101"),
        "wide_copy": rows_above(survey, "q1", 4),
        "quoted_totals": over(main["few_groups"], quoted),
        "quoted_enrich": over(main["enrich"], quoted),
        "nulls_totals": totals_by(sparse(rows), "c2", "c5"),
        "nulls_copy": rows_above(sparse(rows), "line", rows // 2),
        "decimal_totals": over(main["few_groups"], priced),
        "decimal_enrich": over(main["enrich"], priced),
        "non_ascii_keys": totals_by(with_columns(parcels, depot=town), "depot", "weight"),
        "skew_totals": totals_by(data.readings(rows), "sensor", "value"),
        "skew_join": over(main["join"], lopsided),
        "small_files": scattered,
        **text_work(rows),
        "dead_letters": dead_letters(rows),
        "five_way_join": five_way_join(rows),
    }


def shapes(settings: Settings) -> Iterator[Report]:
    """Other shapes of data and of jobs, beside DuckDB and Polars."""
    yield against_peers(contests(settings.rows), settings)
