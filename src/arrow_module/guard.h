// Inside the module a failure is an exception. At its border it becomes a Fault.
#pragma once

#include <arrow/result.h>

#include <stdexcept>
#include <string>

#include "format/columnar/module_table.h"

namespace headrace::arrow_module {

inline void must(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T must(arrow::Result<T> result) {
  must(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Work>
Fault guarded(Work work) {
  thread_local std::string cause;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    cause = error.what();
    return cause.c_str();
  }
}

void add_reading(Table& table);
void add_writing(Table& table);

}  // namespace headrace::arrow_module
