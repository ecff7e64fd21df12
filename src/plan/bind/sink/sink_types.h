#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/write.h"

namespace headrace {

/// Fixes the type that each written column has in a Parquet or Arrow file: what the Sink declares,
/// else what the Source had if the values pass through unchanged, else a default for its kind.
void choose_stored_types(const Binder& binder, const SinkSpec& spec, Write& write);

/// For each field whose values pass unchanged from a Source of a bound plan, its type there.
/// `with_lists` adds the arrays that are made of plain values of one kind.
std::vector<std::optional<StoredType>> types_at_source(const Plan& plan,
                                                       const std::vector<Field>& fields,
                                                       bool with_lists = false);
StoredType default_stored_type(Type type);

}  // namespace headrace
