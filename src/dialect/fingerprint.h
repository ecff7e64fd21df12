// A job that reads only new files must notice that it has changed. Tables store what comes of these
// hashes, so the same YAML must give the same one in every release.
#pragma once

#include <cstdint>

#include "dialect/readers.h"

namespace headrace::dialect {

/// Of what a node does to rows: not of its name, its inputs' names, its layout, or where its files
/// are.
std::uint64_t fingerprint_of(const Yaml& node, const Context& context);

}  // namespace headrace::dialect
