// All that passes between the program and the module that links Apache Arrow: plain data, the
// structures of the C data interface, and no exception.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/arrow/c_data.h"

namespace headrace::arrow_module {

/// Raise it with any change to this file.
inline constexpr int kVersion = 6;

/// Some columns of a file.
class Cursor;
/// Makes a file's bytes in memory.
class Output;

/// Null for success. Otherwise the cause, valid until this thread's next call.
using Fault = const char*;

/// How the module reads a file, as it opens none itself.
struct HostFile {
  const void* file;
  std::uint64_t size;
  /// Thread-safe. It lowers `bytes` only at the end of the file.
  Fault (*read)(const void* file, std::uint64_t offset, char* into, std::size_t* bytes);
};

/// Schemas and batches are structs of columns. Whoever receives one releases it.
struct Table {
  int version;

  /// The file must outlast every call that reads it. No batch points into it, so a change to it
  /// can spoil only a call that is under way.
  Fault (*read_schema)(HostFile file, ArrowSchema* schema);
  /// `columns` ascend.
  Fault (*open_cursor)(HostFile file, const std::size_t* columns, std::size_t count,
                       Cursor** cursor);
  /// A few megabytes at most, but for a single large row. At the end, it fills in neither.
  Fault (*next_batch)(Cursor* cursor, ArrowSchema* schema, ArrowArray* batch);
  /// About how many of the file's bytes the batches so far take up. After the last, all of them.
  std::uint64_t (*position)(const Cursor* cursor);
  void (*close_cursor)(Cursor* cursor);

  /// An IPC file. `codec` is empty for none.
  Fault (*open_output)(const char* codec, ArrowSchema* schema, Output** output);
  Fault (*write_batch)(Output* output, ArrowArray* batch);
  Fault (*finish_output)(Output* output);
  /// The bytes made since the last call, valid until the next call on this output.
  const char* (*take_bytes)(Output* output, std::size_t* size);
  void (*close_output)(Output* output);
};

/// The one symbol that the module exports: a function that returns the address of its Table.
inline constexpr const char* kEntryPoint = "headrace_arrow_table";

}  // namespace headrace::arrow_module
