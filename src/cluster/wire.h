// The serialiser as the cluster uses it: with the fields that are left behind.
#pragma once

#include <memory>

#include "column/serialiser.h"
#include "cxl/syntax/tree.h"

namespace headrace {

class FunctionBody;
class MemoryTable;
class ReadFile;
struct Write;
namespace database {
struct Login;
}

/// A worker attaches bodies of its own, and only the caller reads its tables.
template <>
inline constexpr bool kStaysInProcess<std::shared_ptr<const FunctionBody>> = true;
template <>
inline constexpr bool kStaysInProcess<std::shared_ptr<const MemoryTable>> = true;
/// Only the caller connects to a database.
template <>
inline constexpr bool kStaysInProcess<std::shared_ptr<const database::Login>> = true;
/// No file of a job has a `copy`.
template <>
inline constexpr bool kStaysInProcess<std::shared_ptr<const ReadFile>> = true;
/// A task's output names its Sink by StepId as well.
template <>
inline constexpr bool kStaysInProcess<const Write*> = true;

}  // namespace headrace
