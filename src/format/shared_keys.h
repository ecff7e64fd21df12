// The keys that several formats offer, and their checks.
#pragma once

#include "format/file_format.h"
#include "format/option_member.h"

namespace headrace {

// Of Sources.

std::string read_encoding(const config::Yaml::Entry& entry);
inline constexpr SourceKey kEncodingKey = {
    "encoding", config::kText, "a name that iconv knows, for a file with no byte order mark",
    Into<&ReadOptions::encoding, read_encoding>()};

inline constexpr config::Key kSplitValuesItem[] = {
    must("field", config::kText, "a `multiple` column, by its name in the file"),
    may("delimiter", config::kText, "the text between values, by default `;`"),
    may("escape", config::kText, "the character that protects a delimiter"),
    may("json", config::kFlag, "the cell holds a JSON array"),
};
std::vector<SplitValues> read_split_values(const config::Yaml::Entry& entry);
inline constexpr SourceKey kSplitValuesKey = {
    "split_values",
    config::kFieldList<"`split_values`", kSplitValuesItem>,
    "cells that hold several values",
    Into<&ReadOptions::split_values, read_split_values>(),
    KeyLevel::Config,
    "E358"};

inline constexpr config::Key kSplitToRowsItem[] = {
    must("field", config::kText, "the array, by its dotted name in the file"),
    may("keep_empty", config::kFlag, "keep a row whose array is empty or absent"),
    may("mode", config::kChoice<"extract split">,
        "lift an element's keys, or keep their dotted names"),
    may("position_column", config::kText, "a column for each element's position, from 1"),
};

std::vector<SplitToRows> read_split_to_rows(const config::Yaml::Entry& entry);
inline constexpr SourceKey kSplitToRowsKey = {
    "split_to_rows",
    config::kFieldList<"`split_to_rows`", kSplitToRowsItem>,
    "one row for each element of an array",
    Into<&ReadOptions::split_to_rows, read_split_to_rows>(),
    KeyLevel::Config,
    "E358"};

inline constexpr std::string_view kRecordPathDescription =
    "what leads to the rows: keys joined by dots, or elements joined by slashes";
inline constexpr SourceKey kMaxIndexBytesKey = {"max_index_bytes", config::kText,
                                                "a memory hint, with no effect"};

inline constexpr SourceKey kHasHeaderKey = {"has_header", config::kFlag,
                                            "the first line names the columns",
                                            Into<&ReadOptions::has_header>()};
inline constexpr SourceKey kSkipRowsKey = {"skip_rows", config::kCount,
                                           "the lines to pass over at the start of a file",
                                           Into<&ReadOptions::skip_rows>()};
inline constexpr SourceKey kSkipFooterKey = {"skip_footer", config::kInteger<0, 1000>,
                                             "the lines to pass over at the end of a file",
                                             Into<&ReadOptions::skip_footer>()};
inline constexpr SourceKey kNullValuesKey = {"null_values", config::kList<config::kText>,
                                             "unquoted cells that are null in a nullable column",
                                             Into<&ReadOptions::null_values>()};
inline constexpr const config::Shape& kDecimalSeparator = config::kChoice<". ,">;
inline constexpr SourceKey kDecimalSeparatorKey = {"decimal_separator", kDecimalSeparator,
                                                   "the mark before a number's fraction",
                                                   Into<&ReadOptions::decimal_separator>()};
inline constexpr SourceKey kThousandsSeparatorKey = {"thousands_separator", config::kText,
                                                     "the mark between groups of digits",
                                                     Into<&ReadOptions::thousands_separator>()};

/// Raises with that code unless `path` is keys joined by dots.
std::vector<std::string> dotted_path(const Name& path, std::string_view code);
void check_thousands_separator(const config::Yaml& mark, char point);
/// For a format whose cells hold one text each.
void check_cells_are_split(const ReadOptions& read);
/// Checks `split_to_rows` and `split_values` against the columns. A `list` that the second names
/// becomes `multiple`.
void settle_split_values(ReadOptions& options);
/// Whether the column that the file calls `field` is declared `multiple`.
bool is_multiple(const ReadOptions& options, const Name& field);
[[noreturn]] void raise_bad_split(const Name& field, std::string_view fault, std::string help);

// Of Sinks.

inline constexpr SinkKey kSinkEncodingKey = {"encoding", config::kText,
                                             "a name that iconv knows, by default UTF-8",
                                             Into<&WriteOptions::encoding, read_encoding>()};
inline constexpr const config::Shape& kLineSeparator = config::kChoice<"lf crlf none">;
inline constexpr SinkKey kLineSeparatorKey = {"line_separator", kLineSeparator, "what ends a row",
                                              Into<&WriteOptions::line_separator>()};
/// Both are accepted by the formats in which they have no effect, as in Clinker.
inline constexpr SinkKey kUnusedPreserveNullsKey = {
    "preserve_nulls", config::kFlag, "", {}, KeyLevel::Config};
inline constexpr SinkKey kUnusedIncludeHeaderKey = {
    "include_header", config::kFlag, "", {}, KeyLevel::Config};

inline constexpr config::Key kJoinValuesItem[] = {
    must("field", config::kText, "a column that holds arrays"),
    may("delimiter", config::kText, "CSV: the text between values, by default `;`"),
    may("on_conflict", config::kChoice<"error escape encode_json">,
        "CSV: if a value holds the delimiter"),
    may("escape", config::kText, "CSV: the character that protects a delimiter, by default `\\`"),
    may("repeat_as", config::kText, "XML: the element of each value"),
    may("wrap_in", config::kText, "XML: an element around all values"),
};
inline constexpr const config::Shape& kJoinValues =
    config::kFieldList<"`join_values`", kJoinValuesItem>;

/// Gives the `encoding` the name that iconv has for it, and the mark that it may need.
void settle_encoding(const config::Yaml& written, WriteOptions& options);

}  // namespace headrace
