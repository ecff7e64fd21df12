// The codes with which Headrace refuses to guess, or to lose data unasked.
#include "plan/explain/codes.h"

namespace headrace {
namespace {

// clang-format off
constexpr CodeEntry kAmbiguityCodes[] = {
    // CSV.
    {"E500", "a CSV header has a stray quote",
     "A name starts with a quote, and text follows the quote that closes it. Rows may have been taken into the name.",
     "id,\"note\n1,\"a\"",
     "Close the quote. If quotes are plain text in the file, set `quote_char: none`; if a sign protects them, set `escape_char`."},
    {"E501", "a file lacks a column that the job computes with",
     "A declared column is not in a CSV, Parquet or Arrow file, and a filter, key, total, sort or expression reads it. "
     "It would be null in every row, as happens when a column is renamed. "
     "The same holds for a key that only some files have a `key=value` folder for.",
     "schema: [{name: amount, type: nullable(int)}]   # the header has `total`",
     "Give its name in the file as `source_name`. If a file may lack it, set `optional: true` or a `default`."},
    {"E502", "a CSV row does not end",
     "The file ends inside a quote or with the escape character, or a row is longer than 16 MB.",
     "id,note\n1,\"open",
     "Close the quote. If quotes are plain text in the file, set `quote_char: none`; if a sign protects them, set `escape_char`."},
    {"E503", "a line above a CSV header could be data",
     "The declared columns are not in the first line. The lines above them are passed over only if none could be a row.",
     "1,Ada\nid,name\n2,Bo",
     "Set `skip_rows` to the number of lines above the header."},
    {"E504", "`optional` or `null_values` cannot apply to a column",
     "Both give nulls, so the column must be nullable or have a `default`. `null_values` are only for CSV.",
     "schema: [{name: qty, type: int, optional: true}]",
     "Use `nullable(int)`, or add a `default`."},
    {"E505", "the escape character is the delimiter",
     "One character cannot both part cells and protect the next character.",
     "options: {delimiter: \";\", escape_char: \";\"}",
     "Choose another `escape_char`, or leave it out."},
    {"W500", "a file lacks a declared column",
     "The job does not compute with the column, or it has a `default` and the file has a name close to its own.",
     "schema: [{name: note, type: nullable(string)}]   # the header has `notes`",
     "Give its name in the file as `source_name`. If a file may lack it, set `optional: true`."},

    // Encodings and inference.
    {"W520", "`init` guessed an encoding",
     "The file has no byte order mark and is not UTF-8. uchardet guessed its encoding, which is "
     "often wrong for a short file.",
     "headrace init export.csv",
     "Check the line that the message shows. If it is garbled, change the pipeline's `encoding`."},
    {"E521", "no such encoding",
     "`encoding` takes a name that GNU libiconv knows, without a suffix such as `//IGNORE`.",
     "options: {encoding: ansi}",
     "Use a name such as `windows-1252`, `utf-16le` or `shift_jis`."},
    {"E522", "the order of bytes is not known",
     "A file without a byte order mark starts with a zero byte, as UTF-16 does, or its `encoding` "
     "does not say which byte comes first.",
     "options: {encoding: utf-16}   # but the file has no mark",
     "Set `encoding: utf-16le` or `utf-16be`. For UTF-8 that starts with a zero byte, set `utf-8`."},
    {"E524", "a title cannot be told from rows",
     "The first lines of a file are narrower than the rest. They may be a title, or the header and "
     "some rows, so a scan without `schema` does not pass over them. The file may also have one "
     "column, whose later cells hold `;`, `|` or a tab.",
     "name,city\nAda,Oslo\nCy,Bern,post\nDi,Riga,web\nEd,Linz,shop",
     "Set `skip_rows` to the number of lines above the header, which may be 0."},
    {"E525", "files cannot be matched by column name",
     "Columns are read by position where a header is absent, lacks a name or repeats one. The files "
     "of such a scan start differently, so their columns could be mixed up.",
     "hr.scan_csv(\"*.csv\")   # with the headers `,a,b` and `,b,a`",
     "Scan the files apart and `concat` them, or declare the columns with `schema=`."},

    // JSON, Parquet, Arrow, and a Sink's columns.
    {"E540", "a Sink's `schema` names a column that it does not write",
     "The entry would have no effect. It names a column as it is written, after `mapping`.",
     "mapping: [{cents: amount}]\nschema: [{name: amount, type: decimal, scale: 2}]",
     "Correct the name, or remove the entry."},
    {"E541", "a key has no meaning where it stands",
     "The file's format has no use for the key, or no value of the column could be written as the Sink's `schema` declares.",
     "path: out.csv\nschema: [{name: at, type: date_time, unit: ms}]",
     "Remove the key, or convert the column in a Transform."},
    {"E542", "a name in `exclude` seems to be misspelt",
     "No column has that name, and one with a like name would be written.",
     "exclude: [salery]",
     "Correct the name. If it is right, take it out of `exclude`, or declare it in the Source's `schema`."},
    {"E544", "a zstd window does not fit the memory limit",
     "An archive made with `--long` needs its window in memory, which may take a quarter of the limit.",
     "zstd --long=31 orders.csv",
     "Raise `--memory-limit` to what the message says, or compress the file without `--long`."},
    {"E545", "a name could mean two columns of a Parquet or Arrow file",
     "The file has no column of just that name, and two that differ from it only in letter case or spaces.",
     "schema: [{name: id, type: int}]   # the file has `ID` and `Id`",
     "Name one of them in the column's `source_name`."},
    {"W540", "no JSON record had a declared key",
     "The column is null in every row. The key may be misspelt, or renamed in the input.",
     "schema: [{name: amuont, type: nullable(int)}]",
     "Correct the name or `source_name`, or give the column `optional: true` or a `default`."},
    {"W541", "`exclude` names no column",
     "The Sink's input has no column of that name, or of a like one.",
     "exclude: [password]",
     "Take the name out of `exclude`."},

    // Paths, folders and partitions.
    {"E560", "a path is a URL",
     "Headrace reads and writes only local files, and never takes `s3://` for a folder called `s3:`.",
     "- {type: sink, name: out, input: totals, config: {path: \"s3://bucket/totals.csv\"}}",
     "Give a local path, and copy the file with the store's own tool."},
    {"E561", "a path holds a CXL variable",
     "`$vars`, `$config` and `$pipeline` have values only in CXL. A path can hold a variable of the environment.",
     "- {type: sink, name: out, input: totals, config: {path: out/$vars.day.csv}}",
     "Write `out/${DAY}.csv`, and set `DAY` for the run."},
    {"E562", "a folder is a Delta, Iceberg or Hudi table",
     "Such a table keeps replaced files on disk, and only its log tells which are live. Reading them all "
     "would count rows twice, and writing among them would damage the table.",
     "- {type: source, name: orders, config: {path: lake/orders}}   # it has a _delta_log",
     "List the live files in `paths`, or export the table. Write to another folder."},
    {"E563", "a partition already has data",
     "A few late rows could replace a whole day's. So with no `if_exists`, a partition may only get the "
     "bytes that it has.",
     "- {type: sink, name: out, input: sales, config: {path: out, type: csv, partition_by: [day]}}",
     "Set `if_exists` to `overwrite`, `replace_all` or `unique_suffix`."},
    {"E564", "a partitioned folder has another layout of keys",
     "It has data files under other keys, or beside its `key=value` folders. A reader would get both layouts.",
     "partition_by: [year, month]   # but there is out/year=2024/data.parquet",
     "Write to another folder, or set `if_exists: replace_all`."},
    {"E565", "a partition's data is behind a link",
     "The run would have to replace or remove files that lie outside the Sink's folder.",
     "if_exists: overwrite   # and out/year=2020 is a link to /archive/2020",
     "Remove the link, or the files that it leads to."},
    {"E566", "a file would be taken for a part of a split output",
     "The run writes fewer parts than there are. It removes a surplus one only if that is still as "
     "Headrace wrote it.",
     "split: {max_records: 1000}   # it writes two parts, and someone has edited rows_0003.csv",
     "Remove the file, or set `if_exists: replace_all`."},
    {"E567", "dead letters would replace another kind of file",
     "The file at `dlq.path` does not start as a dead-letter file does, so it may be someone's data.",
     "error_handling: {strategy: continue, dlq: {path: customers.csv}}",
     "Move the file, or choose another `dlq.path`."},
    {"E568", "a folder's key differs from the file's own column",
     "A `key=value` folder gives a column, and a file in it has other values under that name.",
     "path: events   # day=2025-08-28/part.parquet has a column `day` with times",
     "Set `partitioned: false` to read the file's column. If only the spelling differs, declare its type."},
    {"E569", "a `key=value` folder cannot be read",
     "Its value does not fit the column's type or is not UTF-8, or a file's folders give one key twice.",
     "schema: [{name: year, type: int}]   # but there is a folder year=unknown",
     "Declare a type that holds every value, or set `partitioned: false`."},
    {"E570", "a link leads nowhere",
     "It stands where the Source looks for files, so rows may be missing, as when a disk is not mounted.",
     "path: sales   # sales/year=2020 is a link to a folder that is gone",
     "Mend or remove the link, or list it in `exclude`."},
    {"E571", "`replace_all` has nothing more to replace",
     "It also removes the partitions or parts that a run does not write, and this Sink has neither.",
     "- {type: sink, name: out, input: totals, config: {path: totals.csv, if_exists: replace_all}}",
     "Use `overwrite`, which is the default."},

    // Aggregates and windows.
    {"E580", "an Aggregate cannot give a result for each file",
     "It has `across_files: false`, but an earlier node has joined the files into one stream.",
     "- {type: aggregate, name: t, input: merged, config: {across_files: false, ...}}",
     "Remove `across_files` for one result. For one for each file, emit `$source.file` as a field after the Source, and group by it too."},
    {"E581", "a rank has no order",
     "Without `sort_by` all rows of a partition tie, so each would have rank 1.",
     "analytic_window: {group_by: [team]}\ncxl: emit place = $window.rank()",
     "Add `sort_by` to `analytic_window`, or number the rows as they come with `$window.row_number()`."},
    {"W580", "a window's `sort_by` has no effect",
     "`$window.sum` covers the whole partition, and no other function of the Transform uses the order.",
     "analytic_window: {group_by: [account], sort_by: [day]}\ncxl: emit total = $window.sum(amount)",
     "Remove `sort_by`, or write `$window.cumulative_sum` for a running total."},

    // CXL.
    {"E600", "a variable has no value",
     "It would be null in every row, so that a filter on it dropped them all. This holds for `$vars`, "
     "for an optional parameter that a call leaves out, and for a `$record` variable not yet written.",
     "vars: {least: {type: int}}   # run without --var least=...",
     "Give it a `default` or a value. For an optional parameter, write `$config.least ?? 0`."},
    {"E601", "an argument makes a call useless",
     "With this argument the call could only give null, or would ignore it: a group that the pattern "
     "lacks, a format that fits no value, a malformed path, or a negative position.",
     "emit last = items[-1]",
     "Correct the argument as the message shows: `items[items.length() - 1]`."},
    {"E602", "a field is read after it was overwritten",
     "Its name could mean the input's value or the emitted one. A bare `distinct` reads every field.",
     "emit v = v * 100\nfilter v > 50",
     "Name the value that is meant with `let`, above the `emit`, and read that name."},
    {"E603", "an `emit` follows `emit each`",
     "The block has already given its rows, so a later `emit` would reach none of them.",
     "emit each item in items { emit sku = item.sku }\nemit order = id",
     "Move the `emit` above the block."},
    {"E604", "a setting cannot be acted on here",
     "Headrace refuses what it would otherwise ignore: a key of a `log` directive that its `when` has "
     "no use for, `args` of a named check, `coerce: false`, or `debug()` in a Combine's `where`.",
     "log: [{when: before_transform, fields: [id], ...}]",
     "Remove it, or move it to where the message says."},
    {"W600", "nothing reads a node or one of its ports",
     "A node that nothing reads is not run. The rows at an unread port of a Route or a Cull, which "
     "the job's own conditions chose, count as filtered.",
     "- {type: transform, name: unused, input: sales, ...}",
     "Read it in another node, or remove it."},

    // Frames.
    {"E620", "an expression or a keyword of a frame has no one meaning",
     "A call of the Python or C++ interface could be read in two ways, asks for a type that Headrace "
     "lacks, or has a keyword that would have no effect.",
     "frame.select(hr.lit(1).sum())",
     "Write what the message's help shows. The Python guide lists the differences from Polars."},

    // Frames of windows, and SQL.
    {"E630", "a window's frame is not well written",
     "Its distances must be constants that fit its unit, and a range with a distance needs just one sort key.",
     "frame: {unit: rows, preceding: 7d}",
     "Count rows with a whole number, or write `unit: range` and sort by the date."},
    {"E631", "this is not valid SQL",
     "The query departs from the grammar at the caret, or just before it.",
     "SELECT region FORM sales",
     "Correct the word. A keyword can be a name if it stands in double quotes."},
    {"E632", "a query uses SQL that Headrace lacks",
     "Headrace runs one SELECT, and refuses by name what it cannot do.",
     "WITH RECURSIVE parts AS (...) SELECT * FROM parts",
     "The message names the nearest way, if there is one."},
    {"E633", "a query is too large",
     "Its length, its nesting, an expression or its plan passes a limit.",
     "SELECT ((((( ... 1 ... )))))",
     "Split it into several queries, and keep long lists of values in a file."},
    {"E634", "a part of a query has no one meaning",
     "A name fits two columns, a column is neither grouped nor totalled, or a total or a window stands where it cannot.",
     "SELECT region, amount FROM sales GROUP BY region",
     "Write the table before the name, or put the column in GROUP BY or in a total."},

    // Samples.
    {"W640", "a sample cannot tell whether a node fails",
     "A row failed that a whole run may not have: a total or a window of part of a group, the top of a "
     "partial sort, or a miss in a lookup table of which only part was read.",
     "headrace run pipeline.yaml -n 1000   # a later node divides by `count(*) - 1`",
     "Take a larger sample, or run on all rows without writing: `headrace explain --analyze`."},
    {"W641", "a node saw only the sample",
     "It groups, sorts or joins, and got only the first rows of a Source. A run may give other rows.",
     "headrace peek pipeline.yaml --at totals",
     "Read more of each Source with `--sample N`."},
};
// clang-format on

}  // namespace

std::span<const CodeEntry> ambiguity_codes() { return kAmbiguityCodes; }

}  // namespace headrace
