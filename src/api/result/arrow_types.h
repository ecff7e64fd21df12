// The Arrow types of a result's columns.
#pragma once

#include "api/result/table_data.h"

namespace headrace::api {

/// For a table that has all its rows: the heading's type, or the narrowest that holds the values.
/// Values that no one type holds become text, arrays and maps as JSON.
StoredType type_for_values(const TableData& table, std::size_t column);

/// The column with its ints as floats where `type` says so, and its decimals rounded if the heading
/// allows that.
Column fitted_to(const StoredType& type, const TableData::Heading& heading, const Column& column);

}  // namespace headrace::api
