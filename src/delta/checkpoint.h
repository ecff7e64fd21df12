// A checkpoint holds the actions of one version, so that a reader need not replay all commits.
#pragma once

#include "delta/log.h"
#include "delta/snapshot.h"
#include "format/writer.h"

namespace headrace::delta {

void read_checkpoint(const std::string& root, const InputFile& part, const OnAction& on_action);

/// Whether the commit of that version should be followed by one.
bool is_checkpoint_due(const Snapshot& table, std::int64_t version);

/// Passes on the bytes of the version's checkpoint, and returns the number of its actions.
std::uint64_t write_checkpoint(const Snapshot& table, const ByteSink& write);

}  // namespace headrace::delta
