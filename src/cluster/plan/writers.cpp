#include "cluster/plan/writers.h"

#include <algorithm>

#include "format/compression.h"
#include "format/file_format.h"
#include "plan/steps/write.h"

namespace headrace::cluster {
namespace {

std::string_view obstacle_to_joining(const Step& step) {
  const Write& write = *step.as<Write>();
  if (write.split) return "is split, and where a part ends depends on all rows before it";
  const auto joiner = write.request.options.format->join_parts(write.request);
  if (!joiner) return "writes a typed file, which cannot be joined from parts";
  if (compression_of(write.path.text) != Compression::None)
    return "is compressed, in blocks that depend on all rows before them";
  return joiner->obstacle(may_widen(step));
}

}  // namespace

bool joins_from_parts(const Step& step) {
  return step.as<Write>()->partition_keys.empty() && obstacle_to_joining(step).empty();
}

std::string_view why_one_writer(const Step& step) {
  const Write& write = *step.as<Write>();
  if (!std::ranges::all_of(write.sources, [](const auto& each) { return each.id.has_value(); }))
    return "maps a column that is not declared, and must see all rows to tell if one has it";
  if (write.partition_keys.empty()) return obstacle_to_joining(step);
  return may_widen(step) ? "writes undeclared columns, which all its files share" : "";
}

}  // namespace headrace::cluster
